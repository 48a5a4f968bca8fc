"""What a document is made of.

All text is plain, whoever wrote it: each renderer escapes it. Emphasis, code and links are spans.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["good", "bad", "warn", "plain"]


@dataclass(frozen=True)
class Span:
    text: str
    style: Literal["strong", "muted", "code", "state"] | None = None  # a state is a badge
    tone: Tone | None = None
    href: str | None = None  # a path on the dashboard


Text = str | int | Span | tuple["Text", ...] | None


@dataclass(frozen=True)
class Sentence:
    text: Text
    role: Literal["lead", "body", "note", "alert"] = "body"  # the lead is the answer
    tone: Tone = "plain"


@dataclass(frozen=True)
class Figure:
    label: str
    value: Text
    note: Text = None

    def as_line(self) -> Text:
        return f"{self.label}: ", self.value, self.note and (" ", self.note)


@dataclass(frozen=True)
class Figures:
    figures: Sequence[Figure]


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]  # one that starts with > is of a column of numbers
    rows: Sequence[Sequence[Text]]
    more: Text = None  # what is said of the rows that are left out


@dataclass(frozen=True)
class Interval:
    label: str
    value: float | None
    low: float
    high: float
    text: str  # the same in words
    tone: Tone = "plain"


@dataclass(frozen=True)
class Mark:
    at: float
    label: str


@dataclass(frozen=True)
class Chart:
    """Intervals on one axis, with the lines that they are held against, the main one first."""

    intervals: Sequence[Interval]
    marks: Sequence[Mark]

    def place(self, value: float) -> float:
        """From 0 at the left edge to 1 at the right."""
        ends = [end for interval in self.intervals for end in (interval.low, interval.high)]
        ends += [mark.at for mark in self.marks]
        least, width = min(ends), max(ends) - min(ends)
        return 0.05 + 0.9 * (value - least) / width if width else 0.5


@dataclass(frozen=True)
class Link:
    """What to do next: a button on a page, and a command elsewhere. Either may be missing."""

    label: str
    href: str | None = None
    command: str | None = None


@dataclass(frozen=True)
class Section:
    title: Text
    blocks: Sequence["Block"]
    note: Text = None
    anchor: str | None = None


Block = Sentence | Figures | Table | Chart | Link | Section


@dataclass(frozen=True)
class Document:
    title: str
    blocks: Sequence[Block]


def code(text: str, href: str | None = None) -> Span:
    return Span(text, "code", href=href)


def state(text: str, tone: Tone, href: str | None = None) -> Span:
    return Span(text, "state", tone, href)


def spans(text: Text) -> Iterator[Span]:
    match text:
        case Span():
            yield text
        case str():
            yield Span(text)
        case int():
            yield Span(f"{text:,}")
        case tuple():
            for part in text:
                yield from spans(part)


def shortened(text: str, most: int = 100) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}\N{HORIZONTAL ELLIPSIS}"
