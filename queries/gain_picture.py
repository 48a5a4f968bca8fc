"""A gain as one bar of its differing requests: fixed from the left, and broken from the right."""

from typing import TYPE_CHECKING, NamedTuple

from markupsafe import Markup

if TYPE_CHECKING:
    from analytics.review.gain import Gain

_CHARACTERS = 40


class Segment(NamedTuple):
    name: str  # also the `count` of /picks that lists its requests
    requests: int
    colour: str
    character: str


def segments(gain: "Gain") -> list[Segment]:
    n = gain.requests
    neither = n.differing - n.fixed - n.broken - n.unlabelled
    return [
        Segment("fixed", n.fixed, "var(--good, #126b3f)", "+"),
        Segment("neither", neither, "var(--muted, #5b6577)", "="),
        Segment("unlabelled", n.unlabelled, "var(--edge, #c8ced8)", "."),
        Segment("broken", n.broken, "var(--bad, #b3261e)", "-"),
    ]


def as_html(gain: "Gain") -> Markup:
    """Needs no style sheet, so a page and a report can both hold it. Empty if no pick differs."""
    part = Markup('<i style="flex:{} 0 3px;background:{};print-color-adjust:exact"></i>')
    parts = [part.format(each.requests, each.colour) for each in segments(gain) if each.requests]
    bar = Markup(
        '<div role="img" aria-label="{}" style="display:flex;gap:2px;height:12px;overflow:hidden;'
        'border-radius:6px;forced-color-adjust:none">{}</div>'
    )
    return bar.format(legend(gain), Markup().join(parts)) if parts else Markup()


def as_text(gain: "Gain") -> str:
    """For the terminal and Markdown. Empty if no pick differs."""
    if not (total := gain.requests.differing):
        return ""
    present = (each for each in segments(gain) if each.requests)
    bar = (each.character * max(1, round(_CHARACTERS * each.requests / total)) for each in present)
    return f"[{''.join(bar)}] {legend(gain)}"


def legend(gain: "Gain") -> str:
    return ", ".join(f"{each.requests:,} {each.name}" for each in segments(gain))
