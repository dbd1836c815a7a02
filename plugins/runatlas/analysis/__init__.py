"""Pure functions from a gated trace or a scene to plain values."""
