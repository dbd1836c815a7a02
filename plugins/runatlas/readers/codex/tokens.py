"""Counts each response once. Running totals are only compared: forks inherit them, and resumes reset them."""

from msgspec import Struct

from runatlas.model import Usage, response_key
from runatlas.model.values import count, one_line
from runatlas.readers.codex.history import totals_in
from runatlas.readers.codex.records import Line, ThreadSettings, Tokens

_TIERS = {"default": None, "auto": None, "fast": "priority"}


class Meter(Struct):
    """The requests of one file."""

    agent_id: str
    thread_id: str
    scope: str = ""
    """With its totals, this names a response that has no id."""
    model: str | None = None
    provider: str | None = None
    tier: str | None = None
    totals: Tokens | None = None
    inherits_totals: bool = False
    """It continues a rollout, whose last count it may repeat."""
    has_usage_records: bool = False
    """From the first of these on, counts only repeat them, and miss some."""
    times_seen: dict[str, int] = {}

    def apply(self, settings: ThreadSettings) -> None:
        """A turn's context names its model. The settings serve only for a compaction before the first."""
        self.model = self.model or settings.model
        self.provider = one_line(settings.model_provider_id) or self.provider
        tier = one_line(settings.service_tier)
        self.tier = _TIERS.get(tier or "", tier)

    def from_record(self, line: Line, t_ms: int | None) -> Usage | None:
        """The response in a `token_usage_record`, if it is new and this thread's."""
        record = line.body
        if record.usage is None or record.thread_id not in (None, self.thread_id):
            return None
        self.has_usage_records = True
        name = f"{self.thread_id}/{record.response_id or (line.timestamp, line.ordinal)}"
        if self._count_sighting(name) > 1:
            return None
        return self._usage(name, record.usage, record.model, t_ms)

    def from_count(self, line: Line, t_ms: int | None, has_output: bool) -> Usage | None:
        """The response in a `token_count`, if the totals have changed. `has_output`: the model wrote since the last."""
        totals = totals_in(line)
        if totals is None:
            return None
        before = self.totals
        self.totals = totals
        last = line.body.info.last_token_usage if line.body.info else None
        if self.has_usage_records or totals == before or last is None:
            return None
        if before is None and self.inherits_totals and not has_output:
            return None  # The rollout that it continues is absent, and nothing here was paid for yet.
        name = f"{self.scope}/{totals.input_tokens}/{totals.cached_input_tokens}/{totals.output_tokens}"
        return self._usage(f"{name}/{self._count_sighting(name)}", last, None, t_ms)

    def _count_sighting(self, name: str) -> int:
        self.times_seen[name] = self.times_seen.get(name, 0) + 1
        return self.times_seen[name]

    def _usage(self, name: str, tokens: Tokens, model: str | None, t_ms: int | None) -> Usage | None:
        cache_read = count(tokens.cached_input_tokens)
        cache_write = count(tokens.cache_write_input_tokens)
        usage = Usage(
            self.agent_id,
            response_key(name),
            one_line(model or self.model) or "unknown",
            t_ms=t_ms,
            input=max(count(tokens.input_tokens) - cache_read - cache_write, 0),
            output=count(tokens.output_tokens),
            cache_read=cache_read,
            cache_write_5m=cache_write,
            provider=self.provider,
            tier=self.tier,
        )
        return usage if any(usage.counts) else None
