"""The gate that every trace passes before it is shown, with scrubbing and the audit."""
