"""Where rollouts lie, and which of them make one session."""

import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runatlas.model.files import SessionFiles, SourceFile
from runatlas.model.ids import UUID
from runatlas.readers.codex.headers import Header, read_header
from runatlas.readers.codex.records import peek
from runatlas.readers.jsonl import NoticeLog, Reader

FORMAT = "codex"
_FOLDERS = ("sessions", "archived_sessions")
_INDEX = "session_index.jsonl"
_SIGNS_OF_A_HOME = ("archived_sessions", _INDEX, "config.toml", "auth.json", "history.jsonl")
_NOT_ROLLOUTS = frozenset(
    {*_SIGNS_OF_A_HOME, "models_cache.json", "version.json", "cache", "log", "plugins", "skills", "tmp", "worktrees"}
) - set(_FOLDERS)
# Other programs write thousands of files so named, which are not opened to find out.
_FOREIGN_NAME = re.compile(rf"(?:agent-.*|journal|session-\d{{4}}-.*|\d{{4}}-[\dT-]+Z_.*|{UUID})\.jsonl")
_MOST_THREADS_SEARCHED = 50


class _Naming(Struct):
    id: str | None = None
    thread_name: str | None = None


_NAMINGS = Reader(_Naming)


def default_folders() -> list[Path]:
    """The rest of Codex's home holds credentials and whole worktrees, and is never walked."""
    home = Path(os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex"))
    return [home / folder for folder in _FOLDERS]


def beside_rollouts(folder: str, names: Collection[str]) -> list[str]:
    """If the folder is Codex's home, all in it that holds no rollouts."""
    if not any(name in names for name in _FOLDERS) or not any(sign in names for sign in _SIGNS_OF_A_HOME):
        return []
    # Other programs' homes have such names too.
    patterns = ("sessions/[0-9]*/*/*/rollout-*", "archived_sessions/rollout-*")
    if not any(any(Path(folder).glob(pattern)) for pattern in patterns):
        return []
    # Someone's own collection may hold other harnesses' files as well, so only what Codex keeps there is left out.
    return [name for name in names if name in _NOT_ROLLOUTS or name.startswith(".")]


def has_foreign_name(file: SourceFile) -> bool:
    """Whether it is named as another harness names its files."""
    return bool(_FOREIGN_NAME.fullmatch(file.basename))


def companions(path: Path) -> list[Path]:
    """Where the other threads of a rollout's session may lie: a child's file is under the day on which it began."""
    if not path.name.startswith("rollout-") or not path.is_file():
        return []
    if home := _home_of(str(path.parent)):
        return [home / folder for folder in _FOLDERS]
    return sorted(path.parent.glob("rollout-*"))


def claim_sessions(files: Sequence[SourceFile]) -> list[SessionFiles]:
    """Groups the rollouts among these files by the root of their thread."""
    headers = headers_of(file for file in files if file.size)
    threads = {header.thread_id: header for header in headers.values()}
    parents = {thread_id: header.parent_id for thread_id, header in threads.items() if header.parent_id}
    parents |= parents_of_reviews(headers)
    roots = _roots(threads, parents)
    by_rollout = {header.rollout_id: file for file, header in headers.items()}
    members = defaultdict(list)
    for file, header in headers.items():
        members[roots[header.thread_id]].append(file)
    return [session_of(root, own, _sources(own, headers, by_rollout)) for root, own in sorted(members.items())]


def session_of(root_id: str, files: Iterable[SourceFile], consulted: Iterable[SourceFile]) -> SessionFiles:
    """The root's files come first, and each thread's in the order in which they were begun."""
    headers = headers_of(files)

    def place(file: SourceFile) -> tuple[bool, int, str]:
        return headers[file].thread_id != root_id, headers[file].t_ms or 0, file.path

    named = tuple(replace(file, name=file.basename) for file in sorted(headers, key=place))
    others = dict.fromkeys((*consulted, *_index_beside(named[0])))
    session = SessionFiles(root_id, FORMAT, tuple(dict.fromkeys(named)), consulted=tuple(others))
    # Every session's name is in one file, so that file's size and time say nothing about this one.
    return replace(session, revision=ascii((session.state, title_of(session), len(others))))


def header_of(file: SourceFile) -> Header | None:
    """A file's header, whether or not it has been given a name yet."""
    return read_header(replace(file, name=""))


def headers_of(files: Iterable[SourceFile]) -> dict[SourceFile, Header]:
    """Each of these files that is a rollout, with its header."""
    return {file: header for file in files if file.basename != _INDEX and (header := header_of(file))}


def read_cwd(session: SessionFiles) -> str | None:
    """The folder in which a session ran, from the first header that names one."""
    return next((header.cwd for header in headers_of(session.files).values() if header.cwd), None)


def title_of(session: SessionFiles) -> str | None:
    """The last name that its root thread was given."""
    names = (_thread_names(file).get(session.session_id) for file in session.consulted if file.basename == _INDEX)
    return next(filter(None, names), None)


def parents_of_reviews(headers: Mapping[SourceFile, Header]) -> dict[str, str]:
    """An older review names no parent, but its parent repeats the start of its turn."""
    by_folder: dict[str | None, list[SourceFile]] = defaultdict(list)
    for file in sorted(headers, key=lambda file: headers[file].t_ms or 0):
        if not headers[file].purpose:
            by_folder[headers[file].cwd].append(file)
    parents = {}
    for file, review in headers.items():
        if review.purpose != "review" or review.parent_id:
            continue
        others = by_folder[review.cwd]
        earlier = bisect_right(others, review.t_ms or 0, key=lambda other: headers[other].t_ms or 0)
        for other in reversed(others[max(earlier - _MOST_THREADS_SEARCHED, 0) : earlier]):
            if _turn_ids(file) & _turn_ids(other):
                parents[review.thread_id] = headers[other].thread_id
                break
    return parents


def _roots(threads: Mapping[str, Header], parents: Mapping[str, str]) -> dict[str, str]:
    """Where an ancestor's file is absent, a newer header still names the root."""
    roots: dict[str, str] = {}
    for thread_id in sorted(threads):
        way: dict[str, None] = {}
        while thread_id in parents and thread_id not in roots and thread_id not in way:
            way[thread_id] = None
            stated_root = threads[thread_id].root_id
            thread_id = parents[thread_id]
            if thread_id not in threads:
                thread_id = stated_root or thread_id
        root = roots.get(thread_id, thread_id)
        roots |= dict.fromkeys((*way, thread_id), root)
    return roots


def _sources(
    own: list[SourceFile], headers: Mapping[SourceFile, Header], by_rollout: Mapping[str, SourceFile]
) -> list[SourceFile]:
    """The rollouts of other sessions whose history these files copy or continue."""
    found = dict.fromkeys(own)
    waiting = list(own)
    while waiting:
        header = headers[waiting.pop()]
        source_id = header.base.thread_id if header.base else header.forked_from
        source = by_rollout.get(source_id or "")
        if source and source not in found:
            found[source] = None
            waiting.append(source)
    return list(found)[len(set(own)) :]


def _home_of(folder: str) -> Path | None:
    """A rollout lies at most three folders, for the date, below one of Codex's own."""
    above = (Path(folder), *Path(folder).parents[:3])
    return next((place.parent for place in above if place.name in _FOLDERS), None)


def _index_beside(file: SourceFile) -> list[SourceFile]:
    home = _home_of(os.path.dirname(file.path))
    if home is None:
        return []
    try:
        stat = (home / _INDEX).stat()
    except OSError:
        return []
    return [SourceFile(str(home / _INDEX), stat.st_size, stat.st_mtime_ns)]


@lru_cache(maxsize=8)
def _thread_names(index: SourceFile) -> dict[str | None, str | None]:
    return {naming.id: naming.thread_name for naming in _NAMINGS.records(index, NoticeLog())}


@lru_cache(maxsize=4096)
def _turn_ids(file: SourceFile) -> frozenset[str]:
    """Only those that are unique: early releases numbered each thread's turns."""
    stated = (line.body.turn_id or "" for line in peek(file) if line.body.type == "task_started")
    return frozenset(turn_id for turn_id in stated if re.fullmatch(UUID, turn_id))
