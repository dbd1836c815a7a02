"""The records that every source fills and every view reads. A trace file is these records as JSON.

Times are milliseconds from the session's start, spans are half-open, and what is not on record is None.
"""

import hashlib
import re
from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import Meta, Struct

MAIN = "main"

Level = Literal["structure", "labels", "full"]
LEVELS: tuple[Level, ...] = ("structure", "labels", "full")
Provenance = Literal["observed", "inferred", "declared", "estimated", "mock", "unknown"]
Harness = Annotated[str, Meta(pattern="^[a-z][a-z0-9-]{0,31}$")]
"""The program that wrote a session, as its reader names it."""
AgentKind = Literal["main", "task", "advisor", "system"]
Outcome = Literal["done", "failed", "stopped"]
Join = Literal[
    "directory",
    "parent_id",
    "tool_use",
    "queue_operation",
    "task_notification",
    "teammate_name",
    "legacy_explore",
    "prompt_match",
]
# The name of what a fact rests on: a join, or one of the other kinds of record.
Evidence = (
    Join
    | Literal[
        "tool_result",
        "journal",
        "run_record",
        "sidecar",
        "api_error",
        "interrupt",
        "yield",
        "message",
        "fork_marker",
        "final_answer",
        "quoted_text",
        "shared_history",
    ]
)
INFERRED = {"teammate_name", "legacy_explore", "prompt_match", "final_answer", "quoted_text", "shared_history"}
Counts = tuple[int, int, int, int, int]
"""Tokens: input, output, cache read, five-minute cache write, one-hour cache write."""
Trigger = Literal["person", "spawn", "message", "result"]
Damage = Literal["not_a_record", "cut_off", "too_long", "too_deep", "odd_field", "unreadable"]
DAMAGE_WORDS: dict[Damage, str] = {
    "not_a_record": "text that is no whole record was skipped",
    "cut_off": "the last record is cut off, and was skipped",
    "too_long": "a line over 64 MiB was skipped",
    "too_deep": "a line nested too deeply was skipped",
    "odd_field": "a field of an unexpected type was ignored",
    "unreadable": "the file could not be read",
}
TodoStatus = Literal["pending", "in_progress", "completed", "abandoned", "blocked"]
Action = Literal["read", "edit", "shell", "search", "web", "agent", "ask", "todo", "other"]
"""What a tool call does, in the same words for every harness."""
CallStatus = Literal["ok", "failed", "rejected", "interrupted"]
"""`rejected`: a person or a permission rule said no. `interrupted` includes a call cancelled with its sibling."""
RemarkKind = Literal[
    "prompt", "reply", "command", "plan", "message", "notification", "reminder", "output", "error", "interrupt"
]
"""`command` is a slash or shell command that a person ran, and `output` what that printed."""


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    pass


class Agent(Record, frozen=True):
    """One instance, never a type."""

    id: str
    public_id: str
    """Fixed at ingest by `public_agent_id`. Past the gate, `id` is this too."""
    kind: AgentKind
    start_ms: int | None = None
    end_ms: int | None = None
    """The time of its last record."""
    outcome: Outcome | None = None
    outcome_ms: int | None = None
    outcome_source: Evidence | None = None
    has_transcript: bool = True
    """False if only its id is on record, so that its usage is unknown."""
    model: str | None = None
    label: str | None = None
    """The task's description. Never prompt text."""
    name: str | None = None
    agent_type: str | None = None
    run_id: str | None = None
    phase: int | None = None
    """Counted from 1 in its run's `phases`."""
    advises: str | None = None
    """The agent that an advisor watches."""
    prompt: str | None = None
    result: str | None = None
    """Its last answer, or the error that it ended on."""
    aliases: tuple[str, ...] = ()
    """The ids of a teammate's later files."""
    spawned_in: str | None = None
    """The key of the response that made its spawning call, by which a copied spawn is known."""


class Edge(Record, frozen=True):
    """A spawn (parent to child), a message, a result (child to parent) or a feed (a result quoted in a prompt)."""

    kind: Literal["spawn", "message", "result", "feed"]
    sender: str
    receiver: str
    source: Evidence
    t_ms: int | None = None
    text: str | None = None


class FileChange(Record, frozen=True):
    """A file that an edit changed."""

    path: str | None = None
    """Relative to the repo, with `/`, unless `outside`. None where the privacy level hides it."""
    lines_added: int | None = None
    lines_removed: int | None = None
    outside: bool = False
    """The file is not known to lie inside the session's repo."""


class Span(Record, frozen=True):
    """A tool call at work, a call that waits for other agents, one that asks a person, or an advisor's review."""

    agent_id: str
    """For a review, the host."""
    kind: Literal["tool", "wait", "ask", "advisor"]
    start_ms: int
    end_ms: int | None = None
    tool: str | None = None
    other_id: str | None = None
    """The agent that is waited for, or the advisor that reviews."""
    failed: bool = False
    """The harness flagged its result as an error, and nobody had rejected it. `status` says more."""
    text: str | None = None
    """One line of the call's input, or the advice. Never tool output."""
    id: str | None = None
    """`step_id` of the call. None for a review, and for a call that was stored in format 1."""
    call_id: str | None = None
    """The harness's own id. It does not pass the gate."""
    action: Action | None = None
    status: CallStatus | None = None
    """None while the call is open."""
    changes: tuple[FileChange, ...] = ()
    """Only an edit that succeeded has any."""
    target: int | None = None
    """The same number for the agent's calls on one file, command or query, so that retries show without text."""
    response: str | None = None
    """The key of the response that made it."""


class Remark(Record, frozen=True):
    """A step that is neither a call nor a compaction: something was said. Its words are in the conversation."""

    agent_id: str
    id: str
    """A `step_id`."""
    kind: RemarkKind
    t_ms: int


class Turn(Record, frozen=True):
    """From what woke an agent to its last record before it went idle. Between turns it does nothing."""

    agent_id: str
    trigger: Trigger
    start_ms: int
    end_ms: int | None = None
    prompt: str | None = None


class Todo(Record, frozen=True):
    """One item in one status, from the list that gave it that status to the list that changed it."""

    agent_id: str
    number: int
    """The same for every status of one item."""
    status: TodoStatus
    start_ms: int
    end_ms: int | None = None
    text: str | None = None


class Usage(Record, frozen=True):
    """The tokens of one response. Two are the same response if they share either key."""

    agent_id: str
    key: str
    """`response_key` of the message id and its first record's id."""
    model: str
    request_key: str | None = None
    """`response_key` of the message id and the request id."""
    t_ms: int | None = None
    input: int = 0
    """Without cached tokens."""
    output: int = 0
    cache_read: int = 0
    cache_write_5m: int = 0
    cache_write_1h: int = 0
    web_searches: int = 0
    fast: bool = False
    partial: bool = False
    """The log holds only a mid-stream output count."""
    inherited: bool = False
    """Copied history: shown, never charged."""
    reported_usd: float | None = None
    """What the harness says that this response cost."""

    @property
    def counts(self) -> Counts:
        return self.input, self.output, self.cache_read, self.cache_write_5m, self.cache_write_1h


class ReportedCost(Record, frozen=True):
    """A harness's own running total for one model. A fork's includes what it inherited."""

    model: str
    cost_usd: float
    counts: Counts
    t_ms: int | None = None


class Compaction(Record, frozen=True):
    agent_id: str
    t_ms: int
    tokens_before: int | None = None
    tokens_after: int | None = None


class Run(Record, frozen=True):
    """A workflow run. Its agents name it in `run_id`."""

    id: str
    launched_by: str | None = None
    name: str | None = None
    summary: str | None = None
    phases: tuple[str, ...] = ()


class Reference(Record, frozen=True):
    """What an agent made: a pull request (its URL), a commit (its hash), or a project-graph record.

    That is known by its receipt (the record's id) or by the id of the MCP call that wrote it.
    """

    kind: Literal["pr", "commit", "receipt", "call"]
    value: str
    agent_id: str
    step_id: str | None = None
    """The call that made it."""
    subject: str | None = None
    """A commit's first line."""


class Notice(Record, frozen=True):
    """Something that could not be read."""

    damage: Damage
    file: str
    """Its name below the project's folder."""
    line: int | None = None
    count: int = 1
    """How many lines of the file have this damage; `line` is the first."""


class Trace(Record, frozen=True):
    """One session."""

    id: str
    harness: Harness
    start_epoch_ms: int | None = None
    opened_epoch_ms: int | None = None
    """The time of the first line of its file, which tells a copy from its origin when both start alike."""
    title: str | None = None
    """Never prompt text."""
    cwd: str | None = None
    repo: str | None = None
    branch: str | None = None
    earlier_branches: tuple[str, ...] = ()
    """Kept so that `exclude` finds a session that changed branch."""
    host_id: str = "unknown"
    instance: str = "unknown"
    sample: bool = False
    forked_from: str | None = None
    fork_source: Evidence | None = None
    level: Level | None = None
    """The level at which it passed the gate, or None if it has not."""
    has_conversation: bool = False
    """Whether the words of its steps were archived. A session that only format 1 stored has none."""
    agents: tuple[Agent, ...] = ()
    edges: tuple[Edge, ...] = ()
    spans: tuple[Span, ...] = ()
    turns: tuple[Turn, ...] = ()
    remarks: tuple[Remark, ...] = ()
    todos: tuple[Todo, ...] = ()
    usage: tuple[Usage, ...] = ()
    reported: tuple[ReportedCost, ...] = ()
    compactions: tuple[Compaction, ...] = ()
    runs: tuple[Run, ...] = ()
    references: tuple[Reference, ...] = ()
    notices: tuple[Notice, ...] = ()

    @property
    def end_ms(self) -> int:
        """The time of its newest record."""
        return max((max(agent.end_ms or 0, agent.outcome_ms or 0) for agent in self.agents), default=0)


class GatedTrace(Trace, frozen=True):
    """Only the gate makes these, so the type checker proves that no page is given anything else."""


_OPAQUE_ID = re.compile(r"main|[0-9a-fA-F]{1,64}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_FOLDER_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,126}[A-Za-z0-9_-])?")


def provenance_of(evidence: Evidence | None) -> Provenance:
    if evidence is None:
        return "unknown"
    return "inferred" if evidence in INFERRED else "observed"


def closes_a_cycle(spawn: Edge, spawns: Mapping[str, Edge]) -> bool:
    """Whether it would make its child its own ancestor. `spawns` are by child."""
    ancestor = spawn.sender
    while ancestor != spawn.receiver and ancestor in spawns:
        ancestor = spawns[ancestor].sender
    return ancestor == spawn.receiver


def is_opaque_id(text: str) -> bool:
    return _OPAQUE_ID.fullmatch(text) is not None


def public_agent_id(session_id: str, agent_id: str) -> str:
    """The id used in links. Any but an opaque id may hold a user's words, so it is hashed."""
    if is_opaque_id(agent_id):
        return agent_id
    return "h-" + step_id(session_id, agent_id)


def step_id(session_id: str, own_id: str) -> str:
    """The id by which links name a call or a remark. `own_id` is the harness's."""
    return hashlib.sha256(f"{session_id}/{own_id}".encode(errors="replace")).hexdigest()[:12]


def response_key(*ids: str) -> str:
    return hashlib.blake2b("\n".join(ids).encode(errors="replace"), digest_size=8).hexdigest()


def larger_counts(one: Counts, other: Counts) -> Counts:
    # Writes are compared as a whole: a line that omits their split must not add to one that has it.
    for_an_hour = max(one[4], other[4])
    written = max(one[3] + one[4], other[3] + other[4])
    return max(one[0], other[0]), max(one[1], other[1]), max(one[2], other[2]), written - for_an_hour, for_an_hour


def is_folder_name(text: str) -> bool:
    """Whether an id can name a folder of the site without leading out of it."""
    return _FOLDER_NAME.fullmatch(text) is not None
