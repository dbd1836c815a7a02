"""The graph of all sessions, in levels: an overview, periods, a day's sessions, and sheets that show every agent."""
