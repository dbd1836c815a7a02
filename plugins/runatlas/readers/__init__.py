"""Turns the files of coding agents into traces.

A reader knows one harness: it finds sessions, turns records into events, and joins agents. The builder does the rest.
"""
