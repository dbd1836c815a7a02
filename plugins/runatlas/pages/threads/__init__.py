"""Threads of work: their list, a page for each, and their pictures."""
