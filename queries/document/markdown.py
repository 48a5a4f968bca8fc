"""A document as GitHub's Markdown, which also reads well as it is."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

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
    spans,
)

# Only where they would act. The last three start links.
_SIGNS = re.compile(r"[\\`*\[\]|#~$]|(?<![^\W_])_|_(?![^\W_])|@|:(?=//)|(?<=www)\.")
_STARTS_A_BLOCK = re.compile(r"^(\s*\d*)([-+>=.)])")
_CHART_WIDTH = 44


def as_markdown(document: Document, base_url: str | None = None, level: int = 1) -> str:
    """`level` is that of its title. Links need the dashboard's address."""
    return blocks_as_markdown([Section(document.title, document.blocks)], base_url, level) + "\n"


def blocks_as_markdown(blocks: Sequence[Block], base_url: str | None = None, level: int = 2) -> str:
    drawing = _Drawing(base_url)
    return "\n\n".join(part for block in blocks for part in drawing.draw(block, level) if part)


def escaped(text: str) -> str:
    text = _SIGNS.sub(r"\\\g<0>", printable(text).replace("&", "&amp;"))
    return re.sub("<(?! )", "&lt;", text)


def fenced(lines: Sequence[str]) -> str:
    body = "\n".join(map(printable, lines))
    fence = _backticks_around(body, 3)
    return f"{fence}\n{body}\n{fence}"


def _backticks_around(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])


class _Drawing:
    def __init__(self, base_url: str | None) -> None:
        self._base_url = base_url and base_url.rstrip("/")

    def draw(self, block: Block, level: int) -> Iterator[str]:
        block = block.as_section() if isinstance(block, Answer) else block
        match block:
            case Sentence():
                yield self._sentence(block)
            case Figures(figures):
                yield from self.draw(Items([figure.as_line() for figure in figures]), level)
            case Items(items):
                yield "\n".join(f"- {self._paragraph(item)}" for item in items)
            case Commands(lines):
                yield fenced(lines)
            case Table():
                yield from (self._table(block), self._paragraph(block.more))
            case Chart():
                yield _chart(block)
            case Link(label, str(href)) if self._base_url:
                yield self._text(tuple(replace(span, href=href) for span in spans(label)))
            case Link(label, _, str(command)):
                yield self._paragraph((label, ": ", Span(command, "code")))
            case Section(title, blocks, note):
                yield from (f"{'#' * min(level, 6)} {self._text(title)}", self._paragraph(note))
                yield from (part for inner in blocks for part in self.draw(inner, level + 1))

    def _sentence(self, sentence: Sentence) -> str:
        text = self._paragraph(sentence.text)
        return {"lead": f"**{text}**", "alert": f"> {text}"}.get(sentence.role, text)

    def _paragraph(self, text: Text) -> str:
        return _STARTS_A_BLOCK.sub(r"\1\\\2", self._text(text).strip())

    def _text(self, text: Text, *, in_table: bool = False) -> str:
        parts = in_line(text, has_links=bool(self._base_url))
        return "".join(self._span(span, in_table) for span in parts if span.text)

    def _span(self, span: Span, in_table: bool) -> str:
        # In a table's code, no escape can tell a backslash before a bar from an escaped bar.
        if span.style in ("code", "command") and not (in_table and "|" in span.text):
            text = printable(span.text)
            ticks, space = _backticks_around(text, 1), " " if "`" in text else ""
            text = f"{ticks}{space}{text}{space}{ticks}"
        elif span.style == "strong" or (span.style == "state" and span.tone == "bad"):
            text = f"**{escaped(span.text.strip())}**"
        else:
            text = escaped(span.text)
        return f"[{text}](<{self._base_url}{span.href}>)" if span.href and self._base_url else text

    def _table(self, table: Table) -> str:
        headings = [heading.removeprefix(">") for heading in table.headings]
        head, *rows = (
            f"| {' | '.join(self._text(cell, in_table=True) for cell in row)} |"
            for row in (headings, *table.rows)
        )
        rule = "".join("--:|" if name.startswith(">") else "---|" for name in table.headings)
        return "\n".join([head, f"|{rule}", *rows])


def _chart(chart: Chart) -> str:
    lines = text_chart.lines(chart, _CHART_WIDTH)
    return fenced(["".join(span.text for span in line).rstrip() for line in lines])
