"""What a document is made of.

All text is plain, whoever wrote it: each renderer escapes it. Emphasis, code and links are spans.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

# A state is a badge, and an aside a small second line.
Style = Literal["strong", "muted", "code", "command", "state", "aside"]
Tone = Literal["good", "bad", "warn", "plain"]


@dataclass(frozen=True)
class Span:
    text: str
    style: Style | None = None
    tone: Tone | None = None
    href: str | None = None  # a path on the dashboard
    count: int | None = None  # of the rows of the list at that path
    tip: str | None = None  # shown on a page, to whoever points at it
    only_as_link: bool = False  # it is left out wherever it cannot be followed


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
    state: Span | None = None  # figures that have one are drawn as tiles

    def as_line(self) -> Text:
        state = self.state and (self.state, " ")
        return state, f"{self.label}: ", self.value, self.note and (" ", self.note)


@dataclass(frozen=True)
class Figures:
    figures: Sequence[Figure]


@dataclass(frozen=True)
class Items:
    items: Sequence[Text]


@dataclass(frozen=True)
class Commands:
    """Lines to copy as they are."""

    lines: Sequence[str]
    name: str = "the commands"


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]  # one that starts with > is of a column of numbers
    rows: Sequence[Sequence[Text]]
    more: Text = None  # what is said of the rows that are left out
    # HTML draws one beside each row. A share, from 0 to 1, is a bar.
    pictures: Sequence["Chart | float | None"] = ()
    is_prose: bool = False  # its last column has sentences, which a terminal puts under each row

    def without_empty_columns(self) -> "Table":
        if not self.rows:
            return self
        columns = zip(self.headings, *self.rows, strict=True)
        headings, *rows = zip(*(one for one in columns if any(spans(one[1:]))), strict=True)
        return replace(self, headings=headings, rows=rows)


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
    extent: Sequence[float] = ()  # further values that the axis has to reach

    def place(self, value: float) -> float:
        """From 0 at the left edge to 1 at the right."""
        ends = [end for interval in self.intervals for end in (interval.low, interval.high)]
        ends += [*(mark.at for mark in self.marks), *self.extent]
        least, width = min(ends), max(ends) - min(ends)
        return 0.05 + 0.9 * (value - least) / width if width else 0.5


@dataclass(frozen=True)
class Trend:
    title: str
    note: str
    days: Sequence[Interval | None]  # consecutive; None where there is no figure
    top: Mark  # of its axis, which starts at zero
    limit: Mark | None = None


@dataclass(frozen=True)
class Trends:
    """Only HTML draws them, so a table should have their figures too."""

    trends: Sequence[Trend]


@dataclass(frozen=True)
class Link:
    """What to do next: a button on a page, and a command elsewhere. Either may be missing."""

    label: Text
    href: str | None = None
    command: str | None = None


@dataclass(frozen=True)
class Answer:
    """What a result comes to: a word, why, and the one thing to do next."""

    word: str
    tone: Tone
    why: Text
    step: Link | None = None  # with neither an address nor a command, it is only said
    commands: Sequence[str] = ()  # that the step takes
    subject: Text = None  # where it is one of several, which are drawn smaller
    note: Text = None

    def listed(self, subject: Text, note: Text) -> "Answer":
        return replace(self, subject=subject, note=note)

    def as_section(self) -> "Section":
        """For renderers that have only lines."""
        blocks: list[Block] = [Sentence(self.why)]
        if self.note:
            blocks.append(Sentence(self.note, "note"))
        if step := self.step:
            command = step.command and (": ", Span(step.command, "command"))
            blocks.append(Sentence(("Next: ", step.label, command)))
        if self.commands:
            blocks.append(Commands(self.commands))
        title = Span(self.word, tone=self.tone), self.subject and (" ", self.subject)
        return Section(title, blocks)


@dataclass(frozen=True)
class Section:
    title: Text
    blocks: Sequence["Block"]
    note: Text = None
    anchor: str | None = None
    folded: bool = False  # in HTML, until it is clicked
    download: str | None = None  # the address of its table as CSV
    total: int | None = None  # of its list's rows, on all pages


Block = Answer | Sentence | Figures | Items | Commands | Table | Chart | Trends | Link | Section


@dataclass(frozen=True)
class Document:
    title: str
    blocks: Sequence[Block]


def code(text: str, href: str | None = None) -> Span:
    return Span(text, "code", href=href)


def state(text: str, tone: Tone, href: str | None = None) -> Span:
    return Span(text, "state", tone, href)


def aside(text: str | None, href: str | None = None) -> Span | None:
    return Span(text, "aside", href=href) if text else None


def with_commands(text: str, style: Style | None = None) -> Text:
    """Tiebreak's own advice has commands between backticks."""
    parts = enumerate(text.split("`"))
    return tuple(Span(part, "command" if number % 2 else style) for number, part in parts)


def joined(parts: Iterable[Text], separator: str) -> Text:
    return tuple(piece for part in parts for piece in (separator, part))[1:]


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


def in_line(text: Text, *, has_links: bool = False) -> Iterator[Span]:
    """For renderers that have no second line for an aside."""
    shown = (span for span in spans(text) if not span.only_as_link or (has_links and span.href))
    for number, span in enumerate(shown):
        if span.style == "aside" and number:
            yield Span(" \N{MIDDLE DOT} ", "muted")
        yield span


def shortened(text: str, most: int = 100) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}\N{HORIZONTAL ELLIPSIS}"
