"""A sum of tokens and dollars that remembers what it does not know."""

from collections.abc import Iterable

from msgspec import Struct

from runatlas.analysis.prices import Charge
from runatlas.analysis.wording import dollars, short_count
from runatlas.model import Usage


class Spend(Struct, omit_defaults=True, array_like=True, gc=False):
    usd: float = 0.0
    responses: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    partial: bool = False
    """Some output count is a mid-stream one."""
    missing: int = 0
    """Agents whose usage is unknown."""
    unpriced_tokens: int = 0
    harness_usd: float = 0.0
    """The part of `usd` that is the harness's own figure."""

    def add_response(self, usage: Usage, charge: Charge) -> None:
        self.usd += charge.usd
        self.responses += 1
        self.input += usage.input
        self.output += usage.output
        self.cache_read += usage.cache_read
        self.cache_write += usage.cache_write_5m + usage.cache_write_1h
        self.partial |= usage.partial
        self.unpriced_tokens += charge.unpriced_tokens
        if charge.from_harness:
            self.harness_usd += charge.usd

    def add(self, other: "Spend") -> None:
        self.usd += other.usd
        self.responses += other.responses
        self.input += other.input
        self.output += other.output
        self.cache_read += other.cache_read
        self.cache_write += other.cache_write
        self.partial |= other.partial
        self.missing += other.missing
        self.unpriced_tokens += other.unpriced_tokens
        self.harness_usd += other.harness_usd

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    @property
    def is_unknown(self) -> bool:
        return bool(self.missing) and not self.responses

    @property
    def has_price(self) -> bool:
        return not self.is_unknown and (self.usd > 0 or not self.unpriced_tokens)

    @property
    def known_tokens(self) -> int | None:
        return None if self.is_unknown else self.tokens

    @property
    def known_usd(self) -> float | None:
        return round(self.usd, 6) if self.has_price else None

    @property
    def is_lower_bound(self) -> bool:
        return self.partial or bool(self.missing or self.unpriced_tokens)

    @property
    def cost(self) -> str:
        if not self.has_price:
            return "unknown" if self.is_unknown else "unpriced"
        return f"at least {dollars(self.usd)}" if self.is_lower_bound else dollars(self.usd)

    @property
    def cost_rule(self) -> str | None:
        """The rule to name beside the label `estimated`."""
        if not self.harness_usd:
            return None
        return "harness's total" if self.harness_usd > self.usd * 0.9999 else "partly harness's total"

    @property
    def token_words(self) -> str:
        if self.is_unknown:
            return "unknown tokens"
        return f"{'at least ' if self.partial or self.missing else ''}{short_count(self.tokens)} tokens"

    def count(self, kind: str) -> str:
        if self.is_unknown:
            return "unknown"
        at_least = self.missing or (self.partial and kind in ("output", "tokens"))
        return f"{'at least ' if at_least else ''}{getattr(self, kind):,}"


def total(spends: Iterable[Spend]) -> Spend:
    result = Spend()
    for spend in spends:
        result.add(spend)
    return result
