"""All that is known of one agent's file. It is plain data, so that a checkpoint can hold it."""

from msgspec import Struct, field

from runatlas.model import Record, Trigger
from runatlas.readers.builder.log import AgentLog
from runatlas.readers.jsonl import NoticeLog
from runatlas.readers.omp.peers import Peers
from runatlas.readers.omp.tool_usage import ToolUsage
from runatlas.readers.omp.tools import Call


class Header(Record, frozen=True):
    """The entry that opens a file."""

    t_ms: int | None
    cwd: str | None
    origin: str | None
    """The id or the path of the session that it came from."""


class Advice(Record, frozen=True):
    """A note from an advisor, as its host got it."""

    t_ms: int
    advisor: str | None
    note: str | None


class Transcript(Struct):
    """One agent's file, as far as it has been read. Times are epoch milliseconds."""

    log: AgentLog
    peers: Peers
    copied_before_ms: int = 0
    """Older entries came from the origin of a fork."""
    has_copies: bool = False
    is_omp: bool = False
    """It holds something that plain pi never writes."""
    header: Header | None = None
    start_ms: int | None = None
    end_ms: int | None = None
    title: str | None = None
    agent_type: str | None = None
    model: str | None = None
    """That of its latest reply."""
    advised: list[Advice] = []
    notes: dict[int, list[str]] = {}
    """For an advisor, the advice that it gave, by the index of the turn."""
    tool_usage: list[ToolUsage] = []
    inline: "list[Transcript]" = []
    """The children whose messages are in this file."""
    notices: NoticeLog = field(default_factory=NoticeLog)

    # What only the reading of further entries needs.
    latest_ms: int = 0
    model_in_use: str | None = None
    provider_in_use: str | None = None
    tiers: dict[str, str] = {}
    open_calls: dict[str, Call] = {}
    seen: set[tuple[str, int]] = set()
    """The id and time of each entry, since a file may repeat some."""

    @classmethod
    def new(cls, session_id: str, agent_id: str, keeps_words: bool, first_trigger: Trigger) -> "Transcript":
        """Before the first entry."""
        return cls(AgentLog.new(session_id, agent_id, keeps_words, first_trigger), Peers(agent_id))

    @property
    def cwd(self) -> str | None:
        """The folder in which the agent ran."""
        return self.header.cwd if self.header else None

    @property
    def is_copy(self) -> bool:
        """Whether all its work was done before the fork."""
        return self.has_copies and not self.log.turns.all
