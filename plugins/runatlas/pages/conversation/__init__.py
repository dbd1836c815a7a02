"""The conversation of a session's agents: its rows, the turns that hold them, and the pages that hold those."""
