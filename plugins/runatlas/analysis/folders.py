"""All sessions' edits, arranged as each repo's tree of folders."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from runatlas.analysis.edits import Edit
from runatlas.analysis.made import ChangedFile
from runatlas.analysis.summary import SessionSummary
from runatlas.model import MAIN, Record


class Visit(Record, frozen=True, array_like=True):
    """What one agent of one session did to one file."""

    session_id: str
    title: str
    agent_id: str
    agent_name: str
    epoch_ms: int | None
    """When its last edit of the file began."""
    sample: bool
    edits: list[Edit]

    @property
    def changed(self) -> ChangedFile:
        """Its edits, added up."""
        changed = ChangedFile(self.edits[0].path, self.edits[0].step_id)
        for edit in self.edits:
            changed.count(edit.lines_added, edit.lines_removed)
        return changed


class Tally(Struct):
    """How much a file was changed, or a folder with all that lies below it."""

    path: str
    changed: ChangedFile = field(default_factory=lambda: ChangedFile(None, None))
    files: int = 0
    sessions: int = 0
    last_epoch_ms: int | None = None
    sample: bool = False
    """Some of it is mock data."""
    last_session_id: str = ""

    def add(self, visit: Visit, changed: ChangedFile) -> None:
        """Count a visit, in place. One session's visits must come together, for it to count once."""
        self.changed.add(changed)
        self.sessions += visit.session_id != self.last_session_id
        self.last_session_id = visit.session_id
        self.sample |= visit.sample
        if visit.epoch_ms is not None:
            self.last_epoch_ms = max(visit.epoch_ms, self.last_epoch_ms or 0)


class FileHistory(Struct):
    """One file, and all who changed it."""

    tally: Tally
    visits: list[Visit] = []


class Folder(Struct):
    """A repo's root, a folder that holds a changed file, or one where the ways to such folders part."""

    tally: Tally
    files: list[FileHistory] = []
    """Those directly in it. Like `folders`, the most edited first."""
    folders: list["Folder"] = []

    def walk(self) -> Iterator["Folder"]:
        """Itself and each folder below it, a parent before its children."""
        waiting = [self]
        while waiting:
            folder = waiting.pop()
            yield folder
            waiting.extend(reversed(folder.folders))


def repo_trees(summaries: Iterable[SessionSummary]) -> dict[str | None, Folder]:
    """By repo, the most edited first, the root of its changed files. A path outside the repo is in none."""
    by_repo: dict[str | None, list[SessionSummary]] = defaultdict(list)
    for summary in summaries:
        if summary.agents and any(map(is_named, summary.edits)):
            by_repo[summary.repo].append(summary)
    trees = [(repo, _tree(sessions)) for repo, sessions in by_repo.items()]
    return dict(sorted(trees, key=lambda tree: (-tree[1].tally.changed.edits, tree[0] or "")))


def is_named(edit: Edit) -> bool:
    """Whether an edit is of a file inside the repo, and the privacy level shows which."""
    return bool(edit.path) and not edit.outside


def folders_above(path: str) -> list[str]:
    """The folders that a path lies in, from the root, which is the empty one, inwards."""
    if not path:
        return []
    return ["", *(path[:index] for index, character in enumerate(path) if character == "/")]


def most_edited(tally: Tally) -> tuple[int, str]:
    """A key that sorts by edits, which are always on record, as lines are not."""
    return -tally.changed.edits, tally.path


def _tree(sessions: list[SessionSummary]) -> Folder:
    folders: dict[str, Folder] = {}
    files: dict[str, FileHistory] = {}
    counted_in: dict[str, list[Tally]] = {}
    for session in sessions:
        for path, visit in _visits(session):
            if path not in files:
                files[path] = FileHistory(Tally(path))
                above = _enter(files[path], folders)
                counted_in[path] = [files[path].tally, *(folder.tally for folder in above)]
                for tally in counted_in[path]:
                    tally.files += 1
            files[path].visits.append(visit)
            changed = visit.changed
            for tally in counted_in[path]:
                tally.add(visit, changed)
    for folder in folders[""].walk():
        folder.folders = sorted(map(_past_passages, folder.folders), key=lambda child: most_edited(child.tally))
        folder.files.sort(key=lambda file: most_edited(file.tally))
    return folders[""]


def _enter(file: FileHistory, folders: dict[str, Folder]) -> list[Folder]:
    """Puts a file into its folder, and returns all that it lies in, from the root inwards."""
    above: list[Folder] = []
    for path in folders_above(file.tally.path):
        if path not in folders:
            folders[path] = Folder(Tally(path))
            if above:
                above[-1].folders.append(folders[path])
        above.append(folders[path])
    above[-1].files.append(file)
    return above


def _past_passages(folder: Folder) -> Folder:
    """A folder that only leads to one other has the same figures, so that one stands for it."""
    while not folder.files and len(folder.folders) == 1:
        folder = folder.folders[0]
    return folder


def _visits(session: SessionSummary) -> Iterator[tuple[str, Visit]]:
    names = {agent.id: agent.name for agent in session.agents if agent.id != MAIN}
    edits: dict[tuple[str, str], list[Edit]] = defaultdict(list)
    for edit in filter(is_named, session.edits):
        edits[edit.path or "", edit.agent_id].append(edit)
    for (path, agent_id), own in edits.items():
        epoch_ms = None
        if session.start_epoch_ms is not None:
            epoch_ms = session.start_epoch_ms + own[-1].t_ms
        name = names.get(agent_id, agent_id)
        yield path, Visit(session.id, session.title, agent_id, name, epoch_ms, session.sample, own)
