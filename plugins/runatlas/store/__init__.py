"""The SQLite archive. A session outlives its files here, and only `forget` deletes."""
