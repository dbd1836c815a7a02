"""The tokens and dollars of one request."""

from runatlas.model import Usage, response_key
from runatlas.model.values import count, one_line
from runatlas.readers.opencode.records import Message

_MAX_USD = 10**6


def model_of(message: Message) -> str | None:
    """The model that a request went to."""
    return one_line(message.model_id or message.model.id)


def usage_of(message: Message, agent_id: str, t_ms: int | None) -> Usage | None:
    """None if nothing is on record, as when a request failed or has not ended."""
    tokens = message.tokens
    if tokens is None:
        return None
    fresh, read, written = count(tokens.input), count(tokens.cache.read), count(tokens.cache.write)
    output = count(tokens.output)
    # Before 1.3.16 some providers' output includes their reasoning. Only the total tells.
    reasoning = count(tokens.reasoning)
    includes_reasoning = reasoning > 0 and tokens.total == fresh + output + read + written
    if not includes_reasoning:
        output += reasoning
    if not any((fresh, output, read, written)):
        return None
    # Zero is also written for a model that has no price, and reasoning that is included is charged twice.
    has_cost = message.cost is not None and 0 < message.cost < _MAX_USD and not includes_reasoning
    return Usage(
        agent_id,
        response_key(message.id),
        model_of(message) or "unknown",
        t_ms=t_ms,
        input=fresh,
        output=output,
        cache_read=read,
        cache_write_5m=written,
        reported_usd=message.cost if has_cost else None,
        provider=one_line(message.provider_id or message.model.provider),
        aside=message.is_compaction,
    )
