"""Sessions of OMP (oh-my-pi) and of plain pi, which it grew from. Files name no release, so shapes are detected."""

from runatlas.readers.omp.layout import claim_sessions, default_folders, read_cwd
from runatlas.readers.omp.session import read_session

__all__ = ["claim_sessions", "default_folders", "read_cwd", "read_session"]
