"""Keeps the statuses and the cards in a team's own Markdown document up to date."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote
from zoneinfo import ZoneInfo

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from analytics.verdicts.results import Verdict
from formats.errors import BadInput, TooLarge
from formats.limits import MIB
from queries.document.markdown import escaped
from store.files import replace_file

_MOST_BYTES = MIB
_BOM = "\ufeff"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")  # as Markdown counts them
_MARKER = re.compile(r"<!--\s*tiebreak:(begin|end)\s+(\S+)\s*-->")
_ROW = re.compile(r"(?P<start>[\s>]*\|?)(?P<cells>.*?)(?P<end>(?:(?<!\\)\|)?\s*)", re.DOTALL)


class _Row(NamedTuple):
    verdict: Verdict
    line: int
    column: int  # of its status
    status: str  # as it reads now
    table_end: int  # the line after its table, or after the list or quote around that


def update_document(path: Path, verdicts: Sequence[Verdict], time_zone: str) -> list[str]:
    """Says what it changed."""
    if path.stat().st_size > _MOST_BYTES:
        raise TooLarge(f"{path}: a document is at most 1 MiB")
    try:
        text = path.read_bytes().decode()
        updated, changes = _updated(text.removeprefix(_BOM), verdicts, ZoneInfo(time_zone))
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8; save it as UTF-8") from None
    except BadInput as error:
        raise BadInput(f"{path} was left as it is: {error}") from None
    if changes:
        replace_file(path, (_BOM + updated if text.startswith(_BOM) else updated).encode())
    return changes


def _updated(text: str, verdicts: Sequence[Verdict], zone: ZoneInfo) -> tuple[str, list[str]]:
    lines, changes = _LINE.findall(text), []
    blocks = SyntaxTreeNode(MarkdownIt().enable("table").parse(text)).children
    cards = _cards_in(blocks)
    rows = list(_rows_in(blocks, {verdict.id.casefold(): verdict for verdict in verdicts}))
    if not rows:
        raise BadInput(
            "no table with a Status column has a row that starts with an experiment's id"
        )
    for row in rows:
        if row.status != (status := _status(row.verdict)):
            lines[row.line] = _with_cell(lines[row.line], row.column, status)
            changes.append(f"{row.verdict.id} is {status}, and was {row.status or 'blank'}")

    newline = _ending(lines[0])
    table_ends = {row.verdict.id: row.table_end for row in reversed(rows)}
    new_cards = [""] * len(lines)  # those that follow each line
    # No line is added to the list, so that the others keep their numbers.
    for verdict in (verdict for verdict in verdicts if verdict.card.started):
        card = newline.join(_card(verdict, zone))
        if span := cards.get(verdict.id.casefold()):
            card += _ending(lines[span.stop - 1])
            if "".join(lines[span]) != card:
                lines[span] = [card] + [""] * (span.stop - span.start - 1)
                changes.append(f"{verdict.id} has its card renewed")
        else:
            last = _after_cards(table_ends.get(verdict.id, rows[-1].table_end), cards, lines) - 1
            is_ended = last < len(lines) - 1 or _ending(text)
            new_cards[last] += newline + card + newline if is_ended else 2 * newline + card
            changes.append(f"{verdict.id} has a new card")
    return "".join(line + new for line, new in zip(lines, new_cards, strict=True)), changes


def _ending(line: str) -> str:
    return line.removeprefix(line.rstrip("\r\n"))


def _rows_in(blocks: Sequence[SyntaxTreeNode], verdicts: Mapping[str, Verdict]) -> Iterator[_Row]:
    for block in blocks:
        for table in (node for node in block.walk() if node.type == "table"):
            header, *body = (node for node in table.walk() if node.type == "tr")
            headings = [_plain(cell).casefold() for cell in header.children]
            if "status" not in headings[1:]:
                continue
            column = headings.index("status", 1)
            for row in body:
                if verdict := verdicts.get(_plain(row.children[0]).casefold()):
                    status = _plain(row.children[column])
                    yield _Row(verdict, _span(row).start, column, status, _span(block).stop)


def _plain(cell: SyntaxTreeNode) -> str:
    """Without its emphasis, links and tags."""
    words = (node.content for node in cell.walk() if node.type in ("text", "code_inline"))
    return "".join(words).strip()


def _span(node: SyntaxTreeNode) -> slice:
    assert node.map is not None
    return slice(*node.map)


def _with_cell(line: str, column: int, value: str) -> str:
    """A cell keeps its width where the value fits, so that the columns stay aligned."""
    row = _ROW.fullmatch(line)
    assert row is not None
    cells = re.split(r"(?<!\\)\|", row["cells"])
    cells += [" "] * (column + 1 - len(cells))
    old = cells[column]
    if not (content := old.strip()):
        cells[column] = f" {value} ".ljust(len(old))
    else:
        before, _, after = old.partition(content)
        cells[column] = (before + value + after[:1]).ljust(len(old) if after else 0)
    return row["start"] + "|".join(cells) + row["end"]


def _cards_in(blocks: Sequence[SyntaxTreeNode]) -> dict[str, slice]:
    """The lines of each, with its markers. With one missing, the team's own text would be lost."""
    markers = [
        (found[1], unquote(found[2]).casefold(), _span(block))
        for block in blocks
        if block.type == "html_block" and (found := _MARKER.fullmatch(block.content.strip()))
    ]
    cards: dict[str, slice] = {}
    while markers:
        (kind, id_, begin), *markers = markers
        if kind != "begin" or not markers or markers[0][:2] != ("end", id_) or id_ in cards:
            raise BadInput(f"the marker on line {begin.start + 1} lacks its partner, or is a copy")
        cards[id_] = slice(begin.start, markers.pop(0)[2].stop)
    return cards


def _after_cards(line: int, cards: Mapping[str, slice], lines: Sequence[str]) -> int:
    """Past those that follow the line directly."""
    for span in cards.values():
        if span.start >= line and not "".join(lines[line : span.start]).strip():
            line = span.stop
    return line


def _status(verdict: Verdict) -> str:
    """One that has data is running, though nobody has said so."""
    is_set = any(decision.status and decision.standing for decision in verdict.decisions)
    is_under_way = verdict.status == "planned" and verdict.card.started and not is_set
    return "running" if is_under_way else verdict.status


def _card(verdict: Verdict, zone: ZoneInfo) -> list[str]:
    def day(time: datetime | None) -> str:
        return time.astimezone(zone).date().isoformat() if time else "not yet"

    def text(words: str) -> str:
        return escaped(" ".join(words.split()))

    card, id_ = verdict.card, quote(verdict.id, safe="")
    notes = [
        f"  - {day(decision.time)}, {decision.kind} by {text(decision.attribution)}"
        for decision in verdict.decisions
        if decision.note
    ]
    return [
        f"<!-- tiebreak:begin {id_} -->",
        "",
        f"**{text(verdict.id)}** {text(card.title)}".rstrip(),
        "",
        f"- Hypothesis: {text(card.hypothesis or 'none')}",
        f"- Status: {_status(verdict)}",
        f"- Started: {day(card.started)}",
        f"- Ended: {day(card.ended)}",
        f"- Result: {text(card.result or 'none yet')}",
        "- Notes:" if notes else "- Notes: none",
        *notes,
        "",
        f"<!-- tiebreak:end {id_} -->",
    ]
