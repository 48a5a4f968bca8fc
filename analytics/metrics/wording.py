"""Quantities, as verdicts and plans write them."""

from typing import Literal

Unit = Literal["share", "ms", "count", "usd", "tokens"]


def quantity(value: float, unit: Unit) -> str:
    """To three digits, without trailing zeros."""
    number = value * 100 if unit == "share" else value
    digits = f"{number:,.0f}" if number >= 100 else f"{float(f'{number:.3g}'):f}".rstrip("0")
    return {"share": "{}%", "ms": "{} ms", "usd": "${}"}.get(unit, "{}").format(digits.rstrip("."))


def share_text(share: float) -> str:
    # Enough places that a rare event never reads as none, nor a rare miss as all.
    return f"{share:.{3 if 0 < min(share, 1 - share) < 0.001 else 1}%}"


def capitalized(text: str) -> str:
    return text if text.startswith(("p50", "p99")) else text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."
