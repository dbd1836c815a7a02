"""The tokens and dollars of one response."""

from msgspec.structs import replace

from runatlas.model import Usage
from runatlas.model.values import count, one_line
from runatlas.readers.untyped import fields

_MAX_USD = 10**6
_FAMILIES = {"anthropic": "claude", "openai": "gpt", "google": "gemini"}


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


def tiers_of(setting: object) -> dict[str, str]:
    """The service tier for each family of models. The setting is one word for all, or a word for each."""
    if setting == "openai-only":
        setting = {"openai": "priority"}
    elif setting == "claude-only":
        setting = {"anthropic": "priority"}
    elif isinstance(setting, str):
        setting = dict.fromkeys(_FAMILIES, setting)
    tiers = {family: one_line(tier) for family, tier in fields(setting).items()}
    return {family: tier for family, tier in tiers.items() if tier and tier not in ("auto", "default", "none")}


def served_by(usage: Usage, provider: str | None, tiers: dict[str, str]) -> Usage:
    """The same tokens, with their provider and the tier that was asked of it."""
    family = next((name for name, mark in _FAMILIES.items() if mark in usage.model), "")
    tier = tiers.get(family)
    if family == "anthropic":
        # Of Claude, priority asks for fast mode, and the other tiers ask for nothing.
        return replace(usage, provider=one_line(provider), fast=tier == "priority")
    return replace(usage, provider=one_line(provider), tier=tier)


def _dollars(cost: object) -> float | None:
    """The harness writes 0 for a model whose price it does not know, so that is no report."""
    total = cost.get("total") if isinstance(cost, dict) else cost
    return float(total) if isinstance(total, int | float) and total is not True and 0 < total < _MAX_USD else None
