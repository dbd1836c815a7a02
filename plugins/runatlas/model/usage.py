"""Tokens, and what a harness says that they cost."""

from operator import attrgetter

from runatlas.model.record import Entry, Layout

Counts = tuple[int, int, int, int, int]
"""Tokens: input, output, cache read, five-minute cache write, one-hour cache write."""


class Usage(Entry, frozen=True):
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
    provider: str | None = None
    """Who served it, by the harness's name for them. None if the harness does not say."""
    tier: str | None = None
    """The service tier, such as `priority`, `flex` or `batch`. None for the standard one."""
    region: str | None = None
    """Where inference was confined to, such as `us`. None if it could run anywhere."""
    aside: bool = False
    """Spent for the agent by a tool, an advisor or a compaction: not a request that sent its own conversation."""
    cache_miss_reason: str | None = None
    """The harness's own word for why the request did not find its cache."""
    written_chars: int = 0
    """With a mid-stream count, the length of what the response wrote, which shows how far off that count is."""

    LAYOUT = Layout(
        key=attrgetter("key"),
        owners=("agent_id",),
        times=("t_ms",),
        order=lambda usage: (usage.t_ms or 0, usage.agent_id),
    )

    @property
    def counts(self) -> Counts:
        return self.input, self.output, self.cache_read, self.cache_write_5m, self.cache_write_1h

    @property
    def context(self) -> int:
        """The tokens that the request sent, cached or not."""
        return self.input + self.cache_read + self.cache_write_5m + self.cache_write_1h


class ReportedCost(Entry, frozen=True):
    """A harness's own running total for one model. A fork's includes what it inherited."""

    model: str
    cost_usd: float
    counts: Counts
    t_ms: int | None = None

    LAYOUT = Layout(key=attrgetter("model"), times=("t_ms",))


def larger_counts(one: Counts, other: Counts) -> Counts:
    """The final counts of a response that was logged twice."""
    # Writes are compared as a whole: a line that omits their split must not add to one that has it.
    for_an_hour = max(one[4], other[4])
    written = max(one[3] + one[4], other[3] + other[4])
    return max(one[0], other[0]), max(one[1], other[1]), max(one[2], other[2]), written - for_an_hour, for_an_hour
