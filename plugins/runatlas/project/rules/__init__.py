"""The rule language of `rules.txt`."""
