"""Finds the sessions under a path, whatever their format, and reads one. It only ever reads."""

import os
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import groupby
from pathlib import Path

from runatlas.errors import RunatlasError
from runatlas.formats import trace_file
from runatlas.model import Notice, Trace
from runatlas.model.files import SessionFiles, SourceFile
from runatlas.model.merge import merge
from runatlas.model.values import one_line
from runatlas.readers import claude_code, omp
from runatlas.readers.checkpoints import Checkpoints
from runatlas.readers.claude_code.layout import role_of

_ENDINGS = (".jsonl", ".json", ".jsonl.record", ".jsonl.gz", ".jsonl.tombstone")
_NEVER_TRANSCRIPTS = frozenset({".git", ".venv", "node_modules", "tool-results", "file-history", "__pycache__"})


def read(path: str | os.PathLike[str]) -> Iterator[Trace]:
    """Yields each session under `path`. The traces have not passed the privacy gate, and no store is touched."""
    sessions = sorted(find_sessions(Path(path)), key=lambda session: (session.session_id, session.format == "trace"))
    places = (map(read_session, same) for _, same in groupby(sessions, key=lambda session: session.session_id))
    return (trace for traces in places if (trace := reduce(lambda best, next_: merge(next_, best), traces)).agents)


def default_folders() -> list[Path]:
    """Where `auto` looks."""
    return list(dict.fromkeys([*claude_code.default_folders(), *omp.default_folders()]))


def find_sessions(path: Path, *, traces_only: bool = False) -> list[SessionFiles]:
    """`path` is any folder above transcripts or trace files, one of those files, or a `wf_*` folder."""
    path = Path(os.path.abspath(path))
    if not path.exists():
        raise RunatlasError(f"{path}: no such file or folder.")
    if path.is_dir():
        return _claim([*walk(path), *_run_record_of(path)], traces_only)
    if path.suffix == ".json" and role_of(path.name) is None:
        return trace_file.claim_sessions(_stat([path]), in_traces_folder=True)
    # A transcript brings its agents: those in the folder of its name, and 2.0's beside it.
    beside = [other for other in path.parent.glob("agent-*") if other != path] if role_of(path.name) == "main" else []
    files = [*_stat([path, *beside]), *walk(path.with_name(path.name.removesuffix(".gz")).with_suffix(""))]
    return [found for found in _claim(files, False) if any(file.path == str(path) for file in found.files)]


def walk(folder: Path) -> Iterator[SourceFile]:
    pending, linked = [str(folder)], {os.path.realpath(folder)}
    while pending:
        try:
            with os.scandir(pending.pop()) as listing:
                entries = list(listing)
        except OSError:
            continue
        for entry in entries:
            try:
                if entry.is_dir():
                    if entry.name not in _NEVER_TRANSCRIPTS and not (
                        entry.is_symlink() and _is_loop(entry.path, linked)
                    ):
                        pending.append(entry.path)
                elif entry.name.endswith(_ENDINGS) and entry.is_file():
                    stat = entry.stat()
                    yield SourceFile(entry.path, stat.st_size, stat.st_mtime_ns)
            except OSError:
                continue  # Claude Code deletes files while we look.


def read_cwd(session: SessionFiles) -> str | None:
    return omp.read_cwd(session) if session.format == "omp" else claude_code.read_cwd(session)


def read_session(session: SessionFiles, checkpoints: Checkpoints | None = None) -> Trace:
    """A pure function of the files. A transcript never raises: one unreadable session must not stop a build."""
    if session.format == "trace":
        path = Path(session.files[0].path)
        trace = trace_file.read_trace_file(path)
        if trace.id != session.session_id:
            raise RunatlasError(f"{path}: it holds session {trace.id}, so it must be named {trace.id}.json.")
        return trace
    try:
        return omp.read_session(session) if session.format == "omp" else claude_code.read_session(session, checkpoints)
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        notice = Notice("unreadable", one_line(session.files[0].name) or "")
        return Trace(session.session_id, session.format, notices=(notice,))


def _claim(files: list[SourceFile], traces_only: bool) -> list[SessionFiles]:
    if traces_only:
        return trace_file.claim_sessions(files, in_traces_folder=True)
    sessions = omp.claim_sessions(files)
    if taken := {file.path for session in sessions for file in session.files}:
        files = [file for file in files if file.path not in taken]
    sessions += claude_code.claim_sessions(files)
    # A built site holds a `trace.json` beside each page, and is no source.
    others = (file for file in files if role_of(file.basename) is None and not _is_in_site(file))
    return sessions + trace_file.claim_sessions(others, in_traces_folder=False)


def _is_in_site(file: SourceFile) -> bool:
    return file.basename == "trace.json" and os.path.exists(os.path.join(os.path.dirname(file.path), "graph.svg"))


def _run_record_of(folder: Path) -> list[SourceFile]:
    """A run's record lies outside its folder."""
    if folder.parent.name != "workflows" or folder.parent.parent.name != "subagents":
        return []
    return _stat([folder.parents[2] / "workflows" / f"{folder.name}.json"])


def _is_loop(link: str, followed: set[str]) -> bool:
    target = os.path.realpath(link)
    if any(Path(target).is_relative_to(seen) or Path(seen).is_relative_to(target) for seen in followed):
        return True
    followed.add(target)
    return False


def _stat(paths: Iterable[Path]) -> list[SourceFile]:
    return [SourceFile(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.is_file()]
