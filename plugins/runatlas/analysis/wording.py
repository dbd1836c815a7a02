"""How amounts, durations and dates are written, everywhere."""

from datetime import UTC, datetime


def duration(ms: float | None) -> str:
    if ms is None:
        return "unknown"
    if ms < 1000:
        return f"{ms:.0f} ms"
    if ms < 59_950:
        return f"{ms / 1000:.1f} s"
    seconds = round(ms / 1000)
    if seconds < 3600:
        return f"{seconds // 60} min {seconds % 60} s".removesuffix(" 0 s")
    minutes = round(seconds / 60)
    if minutes < 48 * 60:
        return f"{minutes // 60} h {minutes % 60} min".removesuffix(" 0 min")
    hours = round(minutes / 60)
    return f"{hours // 24} d {hours % 24} h".removesuffix(" 0 h")


def dollars(usd: float) -> str:
    size = abs(usd)
    if 0 < size < 0.00005:
        return "<$0.0001" if usd > 0 else ">−$0.0001"
    return ("−" if usd < 0 else "") + (f"${size:.4f}" if 0 < size < 0.00995 else f"${size:,.2f}")


def short_count(number: int) -> str:
    for unit, size in (("B", 10**9), ("M", 10**6), ("k", 10**3)):
        if number >= size * 0.99995:
            return f"{number / size:.1f}{unit}"
    return str(number)


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def day(epoch_ms: int | None) -> str:
    """In UTC, so that a site is the same wherever it is built."""
    return "undated" if epoch_ms is None else datetime.fromtimestamp(epoch_ms / 1000, UTC).date().isoformat()


def minute(epoch_ms: int | None) -> str:
    return "undated" if epoch_ms is None else f"{datetime.fromtimestamp(epoch_ms / 1000, UTC):%Y-%m-%d %H:%M}"


def shorten(text: str, limit: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"
