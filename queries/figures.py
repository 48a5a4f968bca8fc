"""Figures as text, the same in the terminal, on pages and in the report."""

from datetime import datetime, tzinfo

from analytics.metrics.wording import Unit, quantity, share_text
from analytics.stats.rates import Rate

UNKNOWN = "\N{EN DASH}"


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else share_text(share)


def interval(rate: Rate) -> str:
    if rate.value is None:
        return UNKNOWN
    return f"{percent(rate.low).removesuffix('%')}\N{EN DASH}{percent(rate.high)}"


def sample(rate: Rate) -> str:
    return f"{rate.hits:,} of {rate.of:,}"


def rate_text(rate: Rate) -> str:
    """The value, then its interval and its sample."""
    if rate.value is None:
        return UNKNOWN
    return f"{percent(rate.value)} ({interval(rate)}), {sample(rate)}"


def milliseconds(ms: float | None) -> str:
    if ms is None:
        return UNKNOWN
    return f"{ms:,.0f} ms" if ms >= 100 else f"{ms:.3g} ms"


def amount(value: float | None, unit: Unit) -> str:
    return UNKNOWN if value is None else quantity(value, unit)


def day(when: datetime, zone: tzinfo) -> str:
    return f"{when.astimezone(zone):%Y-%m-%d}"


def minute(when: datetime, zone: tzinfo) -> str:
    return f"{when.astimezone(zone):%Y-%m-%d %H:%M %Z}"


def moment(when: datetime) -> str:
    return f"{when:%Y-%m-%d %H:%M:%S} {when.tzname()}"
