"""The Files section: which parts of a repo agents change, and who changed each file."""
