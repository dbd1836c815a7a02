"""Sessions of OMP (oh-my-pi) and of plain pi, which it grew from. Files name no release, so shapes are detected."""

from collections.abc import Sequence
from pathlib import Path

from runatlas.model.files import SessionFiles, SourceFile
from runatlas.readers.drafts import SessionDraft
from runatlas.readers.omp import layout
from runatlas.readers.omp.tools import BUILT_IN_TOOLS
from runatlas.readers.protocol import Reader, ReadOptions


class OmpReader(Reader):
    """Reads OMP and pi. Their files have one format, and what only OMP writes tells them apart."""

    name = layout.FORMAT
    endings = layout.ENDINGS
    built_in_tools = BUILT_IN_TOOLS

    def claim(self, files: Sequence[SourceFile]) -> list[SessionFiles]:
        return layout.claim_sessions(files)

    def read(self, session: SessionFiles, options: ReadOptions) -> SessionDraft:
        # Imported here, so that a run with none of these sessions to read does not wait for it.
        from runatlas.readers.omp.session import draft_session

        return draft_session(session, options)

    def default_folders(self) -> list[Path]:
        return layout.default_folders()

    def read_cwd(self, session: SessionFiles) -> str | None:
        return layout.read_cwd(session)
