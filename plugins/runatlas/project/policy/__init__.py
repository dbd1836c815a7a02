"""The one gate that the command line, the MCP server and the CI check all go through."""
