"""Makes a repository ready to publish, and archives its sessions as they end."""
