"""What tools spent on models of their own. pi puts it on a tool's result, and adds it to the session's totals."""

from collections.abc import Mapping

from msgspec.structs import replace

from runatlas.model import Record, Usage
from runatlas.readers.builder.log import AgentLog

_COUNTS = ("input", "output", "cache_read", "cache_write_5m", "cache_write_1h")


class ToolUsage(Record, frozen=True):
    """The total on one result."""

    total: Usage
    children: tuple[str, ...]
    """The agents whose work it includes."""


def beyond_children(spent: ToolUsage, logs: Mapping[str, AgentLog]) -> Usage | None:
    """The part of the total that no child has counted already, if there is any."""
    total = spent.total
    counted = [usage for child in spent.children if child in logs for usage in logs[child].usage if not usage.inherited]
    if not counted:
        return total
    left = {name: getattr(total, name) - sum(getattr(usage, name) for usage in counted) for name in _COUNTS}
    # A total may not say how long its cache writes were kept, so they are compared as a whole.
    written = left["cache_write_5m"] + left["cache_write_1h"]
    left["cache_write_1h"] = max(min(left["cache_write_1h"], written), 0)
    left["cache_write_5m"] = written - left["cache_write_1h"]
    if min(left.values()) < 0 or not any(left.values()):
        return None
    left_usd = (total.reported_usd or 0) - sum(usage.reported_usd or 0 for usage in counted)
    return replace(total, **left, reported_usd=left_usd if left_usd > 0 else None)
