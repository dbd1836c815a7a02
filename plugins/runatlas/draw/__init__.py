"""Pictures: values in, SVG out."""
