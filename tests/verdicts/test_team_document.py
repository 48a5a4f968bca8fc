"""`report --into` keeps a team's own Markdown plan up to date, and touches nothing else."""

import re

import pytest
from markdown_it import MarkdownIt

from tests.support.events import collision
from tests.support.local import load

DOCUMENT = """\
# Our rollout

| ID   | What      | Status  | Owner |
| ---- | --------- | ------- | ----- |
| E1.2 | a \\| b    | planned | Zoë   |
| E1.3 | untouched | planned |       |
| X9   | not ours  | planned |       |

Prose below.

```
| ID   | Status  |
| ---- | ------- |
| E1.2 | planned |

<!-- tiebreak:begin E1.2 -->
```

| ID   | Result  |
| ---- | ------- |
| E1.2 | planned |"""
CARDS = re.compile(
    r"\r?\n<!-- tiebreak:begin (\S+) -->\s+\*\*.*?<!-- tiebreak:end \1 -->\r?\n", re.S
)


@pytest.fixture
def into(cli, workspace, tmp_path):
    load(workspace, [collision(tag="E1.2")])

    def into(text=None, code=0):
        file = tmp_path / "rollout.md"
        if text is not None:
            file.write_bytes(text.encode())
        into.run = cli("report", "--into", file)
        assert into.run.code == code, into.run.err
        return file.read_bytes().decode()

    return into


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_the_status_and_the_card_change_and_only_once(into, start, newline):
    before = start + DOCUMENT.replace("\n", newline)
    after = into(before)
    assert CARDS.sub("", after) == before.replace("| planned | Zoë", "| running | Zoë")
    assert after.index("X9") < after.index("- Started: 2026-05-11") < after.index("Prose below")
    assert after.count("\n") == after.count(newline)
    assert (into(), into.run.out.count("\n")) == (after, 1)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("| **E1.2** | planned |", "| **E1.2** | running |"),
        ("| [`e1.2`](#card) | todo     |  ", "| [`e1.2`](#card) | running  |  "),
        ("|E1.2|x|", "|E1.2|running|"),
        ("E1.2 | planned", "E1.2 | running"),
        ("| E1.2 ||", "| E1.2 | running |"),
        ("| E1.2 |", "| E1.2 | running |"),
        ("| E1.2 | *running* |", "| E1.2 | *running* |"),
    ],
)
def test_rows_as_people_write_them(into, before, after):
    head = "| Id | **status** |\n|:-|-:|\n"
    assert CARDS.sub("", into(f"{head}{before}\n")) == f"{head}{after}\n"
    quoted = "".join(f"> {line}\n" for line in (head + before).splitlines())
    assert CARDS.sub("", into(quoted)) == quoted.replace(before, after)


def test_a_file_without_a_final_newline_gets_none(into, cli):
    table = "| Id | Status |\n|-|-|\n| E1.2 | running |"
    assert CARDS.sub("", into(table) + "\n") == table + "\n"
    cli("note", "E1.2", "--note", "fine")
    cli("start", "E1.1")
    after = into()
    assert "fine" in after
    assert [found[1] for found in CARDS.finditer(after + "\n")] == ["E1.2", "E1.1"]
    assert CARDS.sub("", after + "\n") == table + "\n"
    assert into() == after


def test_a_card_is_renewed_where_it_was_moved_and_notes_stay_text(into, cli):
    card = CARDS.search(into(DOCUMENT))[0]
    note = "fine\n\n<!-- tiebreak:end E1.2 -->\n# <b>[x](y)"
    cli("note", "E1.2", "--note", note, "--author", "ada")
    cli("status", "E1.2", "complete")
    cli("start", "E2.1")
    after = into(f"{DOCUMENT}\n{card}The end.\n")
    assert [found[1] for found in CARDS.finditer(after)] == ["E2.1", "E1.2"]
    assert "| complete | Zoë" in after
    assert re.search(r"Status: complete\n- Started: 2026-05-11\n- Ended: 20", after)
    assert "--&gt; # &lt;b&gt;[x](y)</li>" in MarkdownIt().render(after)
    assert into() == after


def test_a_lost_marker_or_another_file_is_left_as_it_is(into):
    damaged = into(DOCUMENT).replace("<!-- tiebreak:end E1.2 -->", "")
    assert into(damaged, code=1) == damaged
    assert "the marker on line 9" in into.run.err
    assert into("# Read me\n", code=1) == "# Read me\n"
    assert "no table with a Status column" in into.run.err
