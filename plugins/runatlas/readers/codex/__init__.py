"""Sessions of Codex. Newer releases resume and migrate older files, so shapes are detected, never versions."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from runatlas.model.files import SessionFiles, SourceFile
from runatlas.readers.codex import layout
from runatlas.readers.codex.tool_names import ACTIONS
from runatlas.readers.drafts import SessionDraft
from runatlas.readers.protocol import Reader, ReadOptions


class CodexReader(Reader):
    """Reads rollouts. A session is a root thread with all of its descendants, each in files of its own."""

    name = layout.FORMAT
    endings = (".jsonl", ".jsonl.zst")
    built_in_tools = frozenset(ACTIONS)

    def claim(self, files: Sequence[SourceFile]) -> list[SessionFiles]:
        return layout.claim_sessions([file for file in files if not layout.has_foreign_name(file)])

    def claim_named(self, file: SourceFile) -> list[SessionFiles]:
        return layout.claim_sessions([file])

    def passed_over(self, folder: str, names: Collection[str]) -> Iterable[str]:
        return layout.beside_rollouts(folder, names)

    def read(self, session: SessionFiles, options: ReadOptions) -> SessionDraft:
        # Whoever has no rollouts does not pay for loading the rest.
        from runatlas.readers.codex.session import draft_session

        return draft_session(session, options)

    def default_folders(self) -> list[Path]:
        return layout.default_folders()

    def read_cwd(self, session: SessionFiles) -> str | None:
        return layout.read_cwd(session)

    def companions(self, path: Path) -> Iterable[Path]:
        return layout.companions(path)

    def joined(self, first: SessionFiles, second: SessionFiles) -> SessionFiles:
        return layout.session_of(first.session_id, first.files + second.files, first.consulted + second.consulted)
