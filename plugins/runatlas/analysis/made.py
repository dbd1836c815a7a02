"""What came of a session: its pull requests, its commits and the files that it changed."""

from msgspec import Struct

from runatlas.model import Record, Reference, Trace


class ChangedFile(Struct):
    """All edits of one file, added up."""

    path: str | None
    """None stands for all files whose paths the privacy level hides."""
    first_step: str | None
    edits: int = 0
    lines_added: int = 0
    lines_removed: int = 0
    uncounted: int = 0
    """Edits whose lines are not all on record."""
    has_added: bool = False
    has_removed: bool = False
    outside: bool = False
    """It is not known to lie inside the repo, and so has no entry among the repo's files."""

    def count(self, lines_added: int | None, lines_removed: int | None) -> None:
        """Add one edit, in place."""
        self.edits += 1
        self.lines_added += lines_added or 0
        self.lines_removed += lines_removed or 0
        self.has_added |= lines_added is not None
        self.has_removed |= lines_removed is not None
        self.uncounted += lines_added is None or lines_removed is None

    def add(self, other: "ChangedFile") -> None:
        """Add further edits, in place."""
        self.edits += other.edits
        self.lines_added += other.lines_added
        self.lines_removed += other.lines_removed
        self.uncounted += other.uncounted
        self.has_added |= other.has_added
        self.has_removed |= other.has_removed

    @property
    def lines(self) -> str:
        """The lines added and removed. A count that no edit has on record is left out."""
        counts = []
        if self.has_added:
            counts.append(f"+{self.lines_added:,}")
        if self.has_removed:
            counts.append(f"−{self.lines_removed:,}")
        if not counts:
            return "unknown"
        return ("≥" if self.uncounted else "") + " ".join(counts)


class Made(Record, frozen=True):
    """What a session left behind."""

    pulls: list[Reference]
    commits: list[Reference]
    files: list[ChangedFile]
    """The most changed first."""
    unnamed: ChangedFile | None
    """The edits of files whose paths are not shown."""


def made_by(trace: Trace) -> Made:
    """Gather what all of a session's agents made."""
    files: dict[str | None, ChangedFile] = {}
    for span in trace.spans:
        for change in span.changes:
            file = files.setdefault(change.path, ChangedFile(change.path, span.id, outside=change.outside))
            file.count(change.lines_added, change.lines_removed)
    unnamed = files.pop(None, None)
    return Made(
        pulls=[made for made in trace.references if made.kind == "pr"],
        commits=[made for made in trace.references if made.kind == "commit"],
        files=sorted(files.values(), key=lambda file: -file.lines_added - file.lines_removed),
        unnamed=unnamed,
    )
