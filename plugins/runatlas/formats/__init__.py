"""Our own files: trace files and scenes, and the YAML that people write by hand."""
