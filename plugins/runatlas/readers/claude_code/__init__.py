"""Claude Code's transcripts, in every layout. The format is undocumented, so readers go by shape, never by version."""

from runatlas.readers.claude_code.layout import claim_sessions, default_folders, read_cwd
from runatlas.readers.claude_code.session import read_session

__all__ = ["claim_sessions", "default_folders", "read_cwd", "read_session"]
