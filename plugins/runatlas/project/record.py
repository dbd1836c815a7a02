"""A move as someone asks for it, and the immutable record that an accepted one leaves."""

import re
import secrets
from typing import Annotated, Any, Literal

import msgspec
import webencodings
from msgspec import field
from ulid import ULID

from runatlas.model import Record
from runatlas.project.dates import first_ms
from runatlas.times import iso_time

FORMAT = 1
DECIDE, LINK, IMPORT = "decide", "link", "import"
ADR = "adr"
"""The action of a stand-in record for an ADR file. It is never written."""

Value = str | bool | int | float
Ruling = Literal["PASS", "FLAG", "REJECT"]
RecordId = Annotated[str, msgspec.Meta(pattern=r"^0[0-9A-HJKMNP-TV-Z]{25}\Z")]
ObjectName = Annotated[str, msgspec.Meta(pattern=r"^[^:]+:.")]

_ISO = re.compile(r"\d{4}-\d\d-\d\d(T.+)?")


class Move(Record, frozen=True):
    """Unchecked: the gate turns it into a record or says why not."""

    action: str
    object: str
    role: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    context: dict[str, Any] = field(default_factory=dict)
    tool_use_id: str | None = None


class Context(Record, frozen=True):
    """The reason for a move, and whatever else its writer states about it."""

    decision_trace: str = ""
    approved_by: str | None = None
    approved_via: str | None = None
    policy_ref: str | None = None
    valid_from: str | None = None
    valid_until: str | None = None
    supporting_sentences: tuple[str, ...] = ()
    temporal_info: str | None = None
    quantitative_data: str | None = None
    provenance: str | None = None
    confidence_score: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None


class Link(Record, frozen=True):
    """A typed link from one object to another."""

    source: ObjectName
    type: str
    target: ObjectName


class Effects(Record, frozen=True):
    """What the action came to when it was taken, so that a record means the same after the method changes."""

    properties: dict[str, Value] = field(default_factory=dict)
    state: str | None = None
    links: tuple[Link, ...] = ()


class Precedent(Record, frozen=True):
    """An object that is like another, with the score and the method that gave it."""

    object: ObjectName
    score: float
    method: str


class Remark(Record, frozen=True):
    """What a rule said."""

    rule: str
    message: str
    match: Precedent | None = None

    def __str__(self) -> str:
        match = self.match
        cited = f" Nearest: {match.object} ({match.score:.2f}, {match.method})." if match else ""
        return f'{self.message.rstrip(".")} (rule "{self.rule}").{cited}'


class MoveRecord(Record, frozen=True, kw_only=True):
    """An accepted move, as its file holds it."""

    format: int
    id: RecordId
    at: str
    role: str | None = None
    action: str
    object: ObjectName
    after: tuple[RecordId, ...] = ()
    """The record that its writer saw last on the object; after a merge, the last of each branch."""
    params: dict[str, Value] = field(default_factory=dict)
    context: Context = Context()
    effects: Effects = Effects()
    outcome: Literal["PASS", "FLAG"]
    flags: tuple[Remark, ...] = ()
    notices: tuple[Remark, ...] = ()
    precedents: tuple[Precedent, ...] = ()
    evidence: bool = False
    """Imported from git or the code, and so without a reason."""
    method_version: str | None = None
    tool_use_id: str | None = None

    @property
    def at_ms(self) -> int:
        """When the move was made."""
        return first_ms(self.at)

    @property
    def why(self) -> str:
        """The reason that was given."""
        return self.context.decision_trace


def type_of(name: str) -> str:
    """`Task` of `Task:login`."""
    return name.partition(":")[0]


def bare_name(name: str) -> str:
    """`login` of `Task:login`."""
    return name.partition(":")[2]


def new_id(now_ms: int, latest: str | None = None) -> str:
    """A ULID that sorts after `latest` even if that came from a clock that runs ahead."""
    time_ms = now_ms
    if latest:
        time_ms = max(now_ms, id_ms(latest) + 1)
    return make_id(time_ms, secrets.token_bytes(10))


def make_id(time_ms: int, tail: bytes) -> str:
    """The ULID of a time and ten more bytes."""
    return str(ULID.from_bytes(time_ms.to_bytes(6) + tail))


def id_ms(record_id: str) -> int:
    """The time that a ULID holds."""
    return ULID.from_str(record_id).milliseconds


def record_path(record_id: str) -> str:
    """Below the project folder."""
    return f"records/{iso_time(id_ms(record_id))[:7].replace('-', '/')}/{record_id}.json"


def encode_record(record: MoveRecord) -> bytes:
    """The record's file: indented JSON, for people to review."""
    return msgspec.json.format(msgspec.json.encode(record), indent=2) + b"\n"


class _Header(Record, frozen=True):
    format: int


def decode_record(data: bytes, path: str) -> MoveRecord:
    """Raises ValueError with the cause. `path` is below the project folder."""
    try:
        text, _ = webencodings.decode(data, "utf-8", errors="strict")
        version = msgspec.json.decode(text, type=_Header).format
        if version != FORMAT:
            raise ValueError(f"it has format {version} and this runatlas reads format {FORMAT}, so upgrade runatlas")
        record = msgspec.json.decode(text, type=MoveRecord)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from error
    for moment in (record.at, record.context.valid_from, record.context.valid_until):
        if moment is not None and not (_ISO.fullmatch(moment) and 0 <= first_ms(moment) < first_ms("9999-12-31") + 1):
            raise ValueError(f"{moment!r} is not an ISO time since 1970")
    if path != record_path(record.id):
        raise ValueError(f"its id says that it belongs at {record_path(record.id)}")
    if any(earlier >= record.id for earlier in record.after):
        raise ValueError("it claims to follow a record that is newer than itself")
    if record.action == ADR or record.evidence != (record.action == IMPORT):
        raise ValueError(f"its action, {record.action!r}, does not fit its `evidence`")
    if (record.outcome == "FLAG") != bool(record.flags):
        raise ValueError(f"its outcome, {record.outcome}, does not fit its `flags`")
    if not (record.evidence or record.why.strip()):
        raise ValueError("it gives no reason (`context.decision_trace`)")
    return record
