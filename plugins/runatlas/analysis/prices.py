"""What a request costs: the user's prices, then the genai-prices table, then the harness's own dollars."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple

from runatlas.model import Counts, Trace, Usage

Overrides = Mapping[str, tuple[float | None, ...]]
"""By model, dollars for a million tokens in the order of `Counts`."""

WEIGHTS = (1, 5, 0.1, 1.25, 2)

_HOUR_MS = 3_600_000
_CONTEXT_SUFFIX = re.compile(r"\[\w+\]$")
_BEDROCK = re.compile(r"(?:^|[./])anthropic\.claude-")
_VERSION = re.compile(r"(?<![\d.])\d{1,2}(?:[-.]\d{1,2})*(?!\d)")


class Charge(NamedTuple):
    """What one response cost, and how many of its tokens have no price."""

    usd: float
    unpriced_tokens: int = 0
    from_harness: bool = False


class _Rates(NamedTuple):
    tiers: tuple[tuple[int, tuple[float | None, ...]], ...]
    """From the highest: the request size above which each set of rates applies."""
    web_search_usd: float = 0


class Pricer:
    """Prices the requests of one session."""

    def __init__(self, trace: Trace, overrides: Overrides) -> None:
        self._start_ms = trace.start_epoch_ms or 0
        self._overrides = overrides
        self._shares: dict[str, float] = {}
        self._usd_per_weight: dict[str, float] = {}
        self._share_out_reported(trace)

    def charge(self, usage: Usage) -> Charge:
        """Price a response. With no price on record, its tokens count as unpriced, not as free."""
        listed = self._listed(usage, usage.model, usage.counts)
        if listed:
            return listed
        usd = self._shares.get(usage.key)
        if usd is not None:
            return Charge(usd, from_harness=True)
        return Charge(0, sum(usage.counts))

    def supposing(self, usage: Usage, model: str, counts: Counts) -> float | None:
        """What a request at the same time would have cost with another model or other counts, if that is known."""
        listed = self._listed(usage, model, counts)
        if listed:
            if listed.unpriced_tokens:
                return None
            return listed.usd
        rate = self._usd_per_weight.get(plain_model(model))
        if rate is None:
            return None
        return rate * weight(counts)

    def _listed(self, usage: Usage, model: str, counts: Counts) -> Charge | None:
        if model == "<synthetic>":
            return Charge(0)
        rates = _table_rates(model, (self._start_ms + (usage.t_ms or 0)) // _HOUR_MS, usage.fast)
        own = self._overrides and (self._overrides.get(model) or self._overrides.get(plain_model(model)))
        if not rates and not own:
            return None
        size = sum(counts) - counts[1]
        per_million: tuple[float | None, ...] = (None,) * 5
        usd: float = 0
        if rates:
            per_million = next(tier for above, tier in rates.tiers if size > above)
            usd = usage.web_searches * rates.web_search_usd
        if own:
            per_million = tuple(listed if mine is None else mine for mine, listed in zip(own, per_million, strict=True))
        unpriced = 0
        for count, rate in zip(counts, per_million, strict=True):
            if rate is None:
                unpriced += count
            else:
                usd += count * rate / 1e6
        return Charge(usd, unpriced)

    def _share_out_reported(self, trace: Trace) -> None:
        by_model: dict[str, list[Usage]] = {}
        for usage in trace.usage:
            by_model.setdefault(plain_model(usage.model), []).append(usage)
        for model, responses in by_model.items():
            # A harness that does not know a model reports zero for it, which is no price.
            priced = [usage for usage in responses if usage.reported_usd and any(usage.counts)]
            if priced:
                self._shares.update((usage.key, usage.reported_usd or 0) for usage in priced)
                self._usd_per_weight[model] = sum(u.reported_usd or 0 for u in priced) / _weight_of(priced)
            elif reports := [r for r in trace.reported if plain_model(r.model) == model and r.cost_usd]:
                reported_weight = sum(weight(report.counts) for report in reports)
                inherited_weight = _weight_of(usage for usage in responses if usage.inherited)
                covered = _covered(responses, reported_weight - inherited_weight, reports[0].t_ms)
                # A fork's total includes what it inherited, so only its own tokens' part of it is shared out.
                whole = max(_weight_of(covered) + inherited_weight, reported_weight if trace.forked_from else 0)
                if whole:
                    rate = sum(report.cost_usd for report in reports) / whole
                    self._usd_per_weight[model] = rate
                    self._shares.update((usage.key, rate * weight(usage.counts)) for usage in covered)


def weight(counts: Counts) -> float:
    """Token counts as one number, in input tokens of about the same price."""
    return sum(count * factor for count, factor in zip(counts, WEIGHTS, strict=True))


def plain_model(model: str) -> str:
    """A model's name without a suffix for its context size, such as `[1m]`."""
    return _CONTEXT_SUFFIX.sub("", model) if model.endswith("]") else model


@cache
def table_version() -> str:
    """The name and version of the installed price table."""
    from importlib.metadata import version

    return f"genai-prices {version('genai-prices')}"


@cache
def load_table() -> Any:
    """Load the price table.

    It takes a third of a second, so a build that finds everything in its cache never asks for it.
    """
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot()


def _weight_of(responses: Iterable[Usage]) -> float:
    return sum(weight(usage.counts) for usage in responses)


def _covered(responses: list[Usage], budget: float, reported_ms: int | None) -> list[Usage]:
    """A total is written when the program exits, so it knows nothing of a resume that was then killed."""
    covered = []
    for usage in sorted((usage for usage in responses if not usage.inherited), key=lambda usage: usage.t_ms or 0):
        budget -= weight(usage.counts)
        if budget > -1 or reported_ms is None or (usage.t_ms or 0) <= reported_ms:
            covered.append(usage)
    return covered


@cache
def _table_entry(model: str) -> Any:
    name = plain_model(model)
    provider, _, bare = name.rpartition("/")
    attempts: list[tuple[str | None, str]] = [(None, name)]
    if _BEDROCK.search(name):
        attempts = [("aws", bare)]
    elif provider:
        attempts.append((provider, bare))
    for provider_id, reference in attempts:
        try:
            entry = load_table().find_provider_model(reference, None, provider_id, None)[1]
        except LookupError:
            continue
        if not _same_version(reference, entry.id):
            return None
        return entry
    return None


def _same_version(model: str, entry_id: str) -> bool:
    """The table matches by prefix, and would take a future `opus-4-10` for `opus-4-1`."""
    asked, listed = (_VERSION.search(name) for name in (model, entry_id))
    if not asked or not listed or "claude" not in model:
        return True
    return re.split("[-.]", asked[0] + "-0")[:2] == re.split("[-.]", listed[0] + "-0")[:2]


@lru_cache(maxsize=4096)
def _table_rates(model: str, hour: int, fast: bool) -> _Rates | None:
    """The library's own sum takes 0.3 ms a request, so only its rates are taken. A test holds the two equal."""
    entry = _table_entry(model)
    if entry is None:
        return None
    prices = entry.get_prices(datetime.fromtimestamp(max(hour, 0) * 3600, UTC), {"speed": "fast"} if fast else None)
    write = _first_known(prices.cache_write_mtok, prices.input_mtok)
    read = _first_known(prices.cache_read_mtok, prices.input_mtok)
    write_1h = _first_known(prices.cache_write_1h_mtok, write)
    listed = (prices.input_mtok, prices.output_mtok, read, write, write_1h)
    starts = sorted({-1, *(tier.start for price in listed for tier in getattr(price, "tiers", ()))}, reverse=True)
    tiers = tuple((start, tuple(map(_rate_above(start), listed))) for start in starts)
    return _Rates(tiers, float(prices.web_searches_kcount or 0) / 1000)


def _first_known(price: Any, fallback: Any) -> Any:
    return fallback if price is None else price


def _rate_above(start: int) -> Callable[[Any], float | None]:
    def rate(price: Any) -> float | None:
        if price is None:
            return None
        if not hasattr(price, "tiers"):
            return float(price)
        return float(next((tier.price for tier in reversed(price.tiers) if tier.start <= start), price.base))

    return rate
