"""--help reads plainly."""

import re

import typer

from tiebreak.cli import app


def commands(command, path=()):
    yield path, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*path, name))


COMMANDS = dict(commands(typer.main.get_command(app)))


def test_help_opens_with_the_everyday_commands_and_lists_each_command_once(cli):
    shown = cli("--help").out
    listed = re.findall(r"^  ([a-z][\w-]*)  ", shown, re.MULTILINE)
    assert listed[:5] == ["compare", "review", "import", "verdicts", "serve"]
    assert sorted(listed) == sorted(path[0] for path in COMMANDS if len(path) == 1)
    assert shown.index("For TypeAgent:") < shown.index("\n  probes ")


def test_no_option_shows_a_python_type_and_no_summary_is_cut_short(cli):
    for path in COMMANDS:
        shown = cli(*path, "--help").out
        assert not re.findall(r"--[\w-]+ <(?:str|int|float|Path|list)\b|[a-z]\.\.\.\n", shown), path


def test_every_argument_and_option_is_explained():
    bare = [
        (*path, each.name)
        for path, command in COMMANDS.items()
        for each in command.params
        if not each.help
    ]
    assert bare == []


def test_an_option_shows_what_to_type(cli):
    shown = " ".join(cli("compare", "--help").out.split())
    for usage in (
        "[SIDES]...",
        "--strategy <score-rank|priority|preferences>",
        "--since TIME",
        "--top N",
    ):
        assert usage in shown
