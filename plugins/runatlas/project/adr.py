"""Reads ADR and MADR files in place as decisions."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath

import webencodings

from runatlas.model.values import bounded, one_line
from runatlas.project.dates import iso_date
from runatlas.project.folder import MAX_FILE_BYTES
from runatlas.project.method.parts import TITLE, Names
from runatlas.project.record import ADR, FORMAT, Context, Effects, Link, MoveRecord, Value, make_id
from runatlas.times import iso_time

UNDATED = iso_time(0)
_NUMBERED = re.compile(r"(adr[-_ ]?\d+|\d+[-_ ]).*\.md", re.IGNORECASE)
_FOLDER = re.compile(r"(^|[-_ ])(adrs?|decisions?|decision[-_ ]records)$", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"---\n(.*?)\n---\n", re.DOTALL)
_FENCED = re.compile(r"^(```|~~~).*?^\1|<!--.*?-->", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"^(#{1,6}) +(.+)$", re.MULTILINE)
_NUMBER = re.compile(r"^(adr[-_ ]?\d+[.:]?|\d+[.:])[-– ]*", re.IGNORECASE)
_SUPERSEDED = re.compile(r"super[sc]eded", re.IGNORECASE)
_MARKDOWN_LINK = re.compile(r"\[([^\[\]]*)\]\(([^()#\s]*)[^()]*\)")


def might_be_adr(path: str) -> bool:
    """Whether the file is numbered like an ADR, and is no template."""
    return bool(_NUMBERED.fullmatch(PurePosixPath(path).name)) and "template" not in PurePosixPath(path).name.lower()


def list_adrs(docs_dir: Path | None) -> dict[str, str]:
    """The paths below `docs_dir` that may be ADRs, each with a stamp that changes when the file does."""
    stamps = {}
    for place, folders, files in os.walk(docs_dir) if docs_dir else ():
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        for file in (Path(place, name) for name in files if name[-3:].lower() == ".md" and might_be_adr(name)):
            if docs_dir and file.is_file() and str(file).isprintable():
                status = file.stat()
                stamps[file.relative_to(docs_dir).as_posix()] = f"{status.st_size} {status.st_mtime_ns}"
    return stamps


def read_adr(docs_dir: Path, path: str, names: Names) -> MoveRecord | None:
    """The stand-in record for a file below `docs_dir`, or None if it is no ADR."""
    with (docs_dir / path).open("rb") as stream:
        return parse_adr(stream.read(MAX_FILE_BYTES), path, names)


def parse_adr(data: bytes, path: str, names: Names) -> MoveRecord | None:
    """A stand-in record that sorts before all written ones, or None if this is some other numbered page."""
    text, _ = webencodings.decode(data, "utf-8", errors="replace")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    front = _FRONT_MATTER.match(text)
    lead, *parts = _HEADING.split(_FENCED.sub("", text[front.end() if front else 0 :]))
    headings = [heading.strip("#*: ") for heading in parts[1::3]]
    sections = {heading.lower(): body.strip() for heading, body in zip(headings, parts[2::3], strict=True)}
    top = "\n".join([front[1] if front else "", lead, *parts[2:3]])
    status = _labelled("status", top) or sections.get("status", "")
    outcome = sections.get("decision outcome") or sections.get("decision")
    file = PurePosixPath(path)
    if not (outcome and status) and not (_FOLDER.search(file.parent.name) and (outcome or status)):
        return None
    name = f"{names.decision}:{file.stem}"
    title = _labelled("title", top) or (headings[0] if parts[:1] == ["#"] else file.stem)
    properties: dict[str, Value] = {TITLE: one_line(_NUMBER.sub("", title)) or file.stem}
    decided = _plain(outcome)
    if decided:
        properties["description"] = decided
    background = next((body for heading, body in sections.items() if heading.startswith("context")), None)
    successors = [
        Link(f"{names.decision}:{PurePosixPath(target).stem}", names.supersedes, name)
        for line in status.splitlines()
        if _SUPERSEDED.search(line)
        for _, target in _MARKDOWN_LINK.findall(line)
        if might_be_adr(target)
    ]
    at = UNDATED
    with suppress(ValueError):  # a date that is unclear is shown as unknown
        at = max(iso_date(_labelled("date", top) or sections.get("date", "")), UNDATED)
    return MoveRecord(
        format=FORMAT,
        id=make_id(0, hashlib.sha256(path.encode()).digest()[:10]),
        at=at,
        action=ADR,
        object=name,
        context=Context(_plain(background) or decided or "", provenance=path),
        effects=Effects(properties, _state(status), tuple(successors)),
        outcome="PASS",
    )


def _state(status: str) -> str | None:
    if _SUPERSEDED.search(status):
        return "superseded"
    first_word = re.search(r"[^\W\d_]+", status)
    return first_word[0].lower() if first_word else None


def _labelled(label: str, text: str) -> str:
    found = re.search(rf"^[-*_ ]*{label}[*_ ]*:[*_ ]*(.+)$", text, re.IGNORECASE | re.MULTILINE)
    return found[1].strip("\"' \t") if found else ""


def _plain(markdown: str | None) -> str | None:
    return bounded(_MARKDOWN_LINK.sub(r"\1", markdown or ""))
