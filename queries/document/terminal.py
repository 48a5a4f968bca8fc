"""A document in a terminal, or as plain lines in a pipe."""

from collections.abc import Iterator, Sequence
from itertools import dropwhile

from rich import box
from rich import table as rich_table
from rich import text as rich_text
from rich.console import Console, RenderableType

from formats.text_format import printable
from queries.document import text_chart
from queries.document.model import (
    Answer,
    Block,
    Chart,
    Commands,
    Document,
    Figures,
    Items,
    Link,
    Section,
    Sentence,
    Span,
    Table,
    Text,
    in_line,
    joined,
    spans,
)

_COLOURS = {"good": "green", "bad": "red", "warn": "yellow", "plain": "", None: ""}
_STYLES: dict[str | None, str] = {"strong": "bold", "state": "bold", "muted": "dim", "aside": "dim"}
_ROLES = {"lead": "bold", "note": "dim"}
_CHART_WIDTH = 44


def print_document(document: Document, console: Console) -> None:
    print_blocks([Sentence(document.title, "note"), *document.blocks], console)


def print_blocks(blocks: Sequence[Block], console: Console) -> None:
    drawing = _Drawing(console)
    parts: list[RenderableType] = []
    for before, block in zip([None, *blocks], blocks, strict=False):
        if isinstance(before, Table) and isinstance(block, Table):
            parts.append("")
        parts += drawing.draw(block)
    for part in dropwhile(lambda part: part == "", parts):
        # The terminal wraps a sentence itself, so that it can be copied as one line.
        console.print(part, soft_wrap=isinstance(part, rich_text.Text))


def _marked(span: Span) -> str:
    return f"`{span.text}`" if span.style == "command" else span.text


def _of_columns(columns: Sequence[Sequence[Text]]) -> Table:
    headings, *rows = zip(*columns, strict=True)
    return Table(headings, rows)


class _Drawing:
    def __init__(self, console: Console) -> None:
        self._signs = text_chart.ASCII if console.options.ascii_only else {}
        self._width = console.width
        self._chart_width = max(12, min(_CHART_WIDTH, console.width // 2))

    def draw(self, block: Block) -> Iterator[RenderableType]:
        block = block.as_section() if isinstance(block, Answer) else block
        match block:
            case Sentence(text, role, tone) if any(in_line(text)):
                yield self._text(text, f"{_ROLES.get(role, '')} {_COLOURS[tone]}")
            case Figures(figures):
                yield from (self._text(figure.as_line()) for figure in figures)
            case Items(items):
                yield from (self._text(("- ", item)) for item in items)
            case Commands(lines):
                yield from (self._text(f"  {line}") for line in lines)
            case Table():
                rows = self._prose(block) if block.is_prose else self._tables(block)
                yield from (*rows, *self._note(block.more))
            case Chart():
                yield from map(self._text, [(), *text_chart.lines(block, self._chart_width), ()])
            case Link(label, _, str(command)):
                yield self._text((label, ": ", Span(command, "strong")))
            case Section(title, blocks, note):
                yield from ["", self._text(title, "bold"), *self._note(note)]
                for inner in blocks:
                    yield from self.draw(inner)

    def _note(self, text: Text) -> list[RenderableType]:
        return [self._text(text, "dim")] if text else []

    def _text(self, text: Text, style: str = "") -> rich_text.Text:
        parts = (
            (
                printable(_marked(span)).translate(self._signs),
                f"{_STYLES.get(span.style, '')} {_COLOURS[span.tone]}".strip(),
            )
            for span in in_line(text)
        )
        return rich_text.Text.assemble(*parts, style=style.strip())

    def _prose(self, table: Table) -> Iterator[RenderableType]:
        for *names, sentences in table.rows:
            yield self._text(("- ", joined(names, ": ")))
            yield from (self._text("  ") + line for line in self._lines(sentences))

    def _lines(self, text: Text) -> list[rich_text.Text]:
        """Each aside has a line of its own."""
        shown = [span for span in spans(text) if not span.only_as_link]
        main = tuple(span for span in shown if span.style != "aside")
        lines: list[Text] = [main, *(span for span in shown if span.style == "aside")]
        return [self._text(line) for line in lines if line]

    def _tables(self, table: Table) -> Iterator[RenderableType]:
        """Numbers that do not fit go on in another table, which repeats the names."""
        columns = list(zip(table.headings, *table.rows, strict=True))
        names = [column for column in columns if not str(column[0]).startswith(">")]
        if sum(map(self._width_of, names)) > self._width / 2:
            yield self._table(table)
            return
        part: list[tuple[Text, ...]] = []
        for column in columns:
            if sum(map(self._width_of, (*part, column))) > self._width:
                yield from (self._table(_of_columns(part)), "")
                part = [name for name in names if name in part]
            part.append(column)
        yield self._table(_of_columns(part))

    def _width_of(self, column: Sequence[Text]) -> int:
        return max(self._text(cell).cell_len for cell in column) + 2

    def _table(self, table: Table) -> rich_table.Table:
        drawn = rich_table.Table(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
        )
        for heading in table.headings:
            name, is_numeric = self._text(heading.removeprefix(">")), heading.startswith(">")
            drawn.add_column(name, justify="right" if is_numeric else "left", overflow="fold")
        columns = zip(table.headings, *table.rows, strict=True)
        fits = sum(map(self._width_of, columns)) <= self._width
        for row in table.rows:
            stacked = (rich_text.Text("\n").join(self._lines(cell)) for cell in row)
            drawn.add_row(*(map(self._text, row) if fits else stacked))
        return drawn
