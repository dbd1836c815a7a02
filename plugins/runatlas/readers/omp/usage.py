"""The tokens and dollars of one response."""

from runatlas.model import Usage
from runatlas.model.values import count, one_line
from runatlas.readers.omp.entries import fields

_MAX_USD = 10**6


def usage_of(stated: object, agent_id: str, key: str, model: str | None, t_ms: int) -> Usage | None:
    """None if nothing was spent, as when a request failed."""
    tokens = fields(stated)
    written = count(tokens.get("cacheWrite"))
    for_an_hour = min(written, count(tokens.get("cacheWrite1h") or fields(tokens.get("cttl")).get("ephemeral1h")))
    usage = Usage(
        agent_id,
        key,
        one_line(model) or "unknown",
        t_ms=t_ms,
        input=count(tokens.get("input")),
        output=count(tokens.get("output")),
        cache_read=count(tokens.get("cacheRead")),
        cache_write_5m=written - for_an_hour,
        cache_write_1h=for_an_hour,
        web_searches=count(fields(tokens.get("server")).get("webSearch")),
        reported_usd=_dollars(tokens.get("cost")),
    )
    return usage if any(usage.counts) else None


def _dollars(cost: object) -> float | None:
    """The harness writes 0 for a model whose price it does not know, so that is no report."""
    total = cost.get("total") if isinstance(cost, dict) else cost
    return float(total) if isinstance(total, int | float) and total is not True and 0 < total < _MAX_USD else None
