"""The one pipeline, which the plugin and the commands both call: store, gate, analysis, pages."""
