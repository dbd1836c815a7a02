"""Search over the archive. Only text that has passed the gate is indexed."""
