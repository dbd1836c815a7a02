"""The files of a session, as discovery hands them to a reader."""

import os
from typing import Literal

from runatlas.model import Record

Format = Literal["claude-code", "omp", "trace"]


class SourceFile(Record, frozen=True):
    path: str
    """Absolute."""
    size: int
    mtime_ns: int
    name: str = ""
    """Its path below the project's folder, with `/`, so that it is the same after a move. Set by the layout."""

    @property
    def basename(self) -> str:
        return self.path.rpartition(os.sep)[2]


class SessionFiles(Record, frozen=True):
    session_id: str
    format: Format
    files: tuple[SourceFile, ...]
    """The main transcript first, where there is one."""
