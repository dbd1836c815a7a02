"""Readers: each turns files of one format into the records of `runatlas.model`."""
