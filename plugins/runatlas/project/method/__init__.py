"""The method: the files in which a project says what may be recorded, and by whom."""
