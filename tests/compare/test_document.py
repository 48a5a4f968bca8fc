"""Each renderer draws every block, and leaves users' text as text."""

import io
from types import SimpleNamespace

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from queries.document.html import as_html
from queries.document.markdown import as_markdown
from queries.document.model import (
    Answer,
    Chart,
    Commands,
    Document,
    Figure,
    Figures,
    Interval,
    Items,
    Link,
    Mark,
    Section,
    Sentence,
    Table,
    aside,
    code,
    state,
)
from queries.document.terminal import print_document
from tests.dashboard.reading import Document as Parsed

AWKWARD = ["<script>x</script>", "a | b \\| c", "[x](http://e)", "`` *b* _c_", "- 1", "1. [red]x"]


def document(text):
    table = Table([text, ">N"], [((code(text, "/a?b=1"), state(text, "bad")), 1200)], text)
    chart = Chart([Interval(name, 2, 1, 3, text) for name in (text, "b")], [Mark(0, text)])
    inner = [Figures([Figure(text, text, text)]), table, chart, Link(text, "/go", text)]
    answer = Answer(text, "bad", text, Link(text, command=text), [text], text, text)
    inner += [answer, Items([(text, aside(text))]), Commands([text])]
    sentences = [Sentence(text, role) for role in ("lead", "body", "alert")]
    return Document(text, [*sentences, Section(text, inner, text)])


def shown(html):
    return Parsed(SimpleNamespace(text=html)).text


def in_terminal(text, encoding="utf-8"):
    file = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    print_document(document(text), Console(file=file, width=200))
    return file.buffer.getvalue().decode()


@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text(text):
    markdown = MarkdownIt().enable("table").render(as_markdown(document(text)))
    assert shown(markdown).count(text) == in_terminal(text).count(text) == 27
    assert "<a " not in markdown
    assert shown(str(as_html(document(text).blocks))).count(text) == 25


@pytest.mark.parametrize("text", ["x\0y", "x\uffffy", "\u202e\u05d0b\u2029c\x85", "&<]]>"])
def test_no_character_stops_a_document_from_being_drawn(text):
    drawn = document(f"before{text}")
    assert in_terminal(f"before{text}").count("before") == as_markdown(drawn).count("before") == 27
    assert shown(str(as_html(drawn.blocks))).count("before") == 25


def test_a_terminal_gets_no_escape_codes_and_only_what_it_can_show():
    drawn = in_terminal("\x1b[2J", "ascii")
    assert "\x1b" not in drawn
    assert "|            =============o=============" in drawn
    assert "1,200" in drawn


def test_links_need_the_dashboards_address():
    assert "[`x`](<https://t.example/a?b=1>)" in as_markdown(document("x"), "https://t.example/")
    assert '<code><a href="/a?b=1">x</a></code>' in as_html(document("x").blocks)
    assert "href" not in as_html(document("x").blocks, None)
