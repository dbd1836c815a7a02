"""The project graph: why things were decided, kept as records in git behind a gate that can say no."""
