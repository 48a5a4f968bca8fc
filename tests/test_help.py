"""--help reads plainly."""

import re

import typer

from tiebreak.cli import app


def commands(command, path=()):
    yield path, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*path, name))


COMMANDS = dict(commands(typer.main.get_command(app)))


def test_no_help_shows_a_python_type(cli):
    for path in COMMANDS:
        assert not re.findall(r"<[\w |\[\]-]+>|x[<>]=|{\w+}", cli(*path, "--help").out), path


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
    for usage in ("[SIDES...]", "--strategy score-rank|priority", "--since TIME", "--top N"):
        assert usage in shown
