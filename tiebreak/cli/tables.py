"""tiebreak tables, query, sql and export."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Literal

import typer

from formats.errors import BadInput
from tiebreak.cli.common import AsJson, Since, Until, opened_workspace, window
from tiebreak.cli.output import complain, print_json, print_table, say

if TYPE_CHECKING:
    from queries.sql.runner import Rows

app = typer.Typer()

FileFormat = Literal["csv", "jsonl", "parquet"]

_SUFFIXES: dict[str, FileFormat] = {
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}

OnlyExperiment = Annotated[
    str | None, typer.Option(metavar="ID", help="Only this experiment's events.")
]
Out = Annotated[
    Path | None, typer.Option(metavar="PATH", help="Write every row to this file.", dir_okay=False)
]
Format = Annotated[
    FileFormat | None,
    typer.Option(help="Write every row in this format. By default, --out's suffix says which."),
]
Limit = Annotated[
    int, typer.Option(metavar="N", min=1, max=100_000, help="Rows to print. A file has all.")
]


@app.command()
def tables(as_json: AsJson = False) -> None:
    """The tables that SQL can read, with their columns."""
    from analytics.public.columns import list_tables

    if as_json:
        print_json(list_tables())
        return
    for table in list_tables().tables:
        say(f"{table.name}: {table.description}", "bold")
        columns = [(each.name, each.type, each.description) for each in table.columns]
        print_table(["Column", "Type", "Meaning"], columns)
        say()


@app.command()
def query(
    name: Annotated[str | None, typer.Argument(help="Without one, they are listed.")] = None,
    experiment: OnlyExperiment = None,
    since: Since = None,
    until: Until = None,
    out: Out = None,
    format: Format = None,
    limit: Limit = 1000,
    as_json: AsJson = False,
) -> None:
    """Run a named query."""
    from queries.sql.runner import find_query, list_queries

    if name is not None:
        _run(find_query(name).sql, experiment, since, until, out, format, limit, as_json)
    elif out or format:
        raise typer.BadParameter("name the query to write; `tiebreak query` lists them")
    elif as_json:
        print_json(list_queries())
    else:
        print_table(["Query", "Answers"], [(q.name, q.description) for q in list_queries().queries])


@app.command()
def sql(
    text: Annotated[str | None, typer.Argument(metavar="[SQL]", help="One SELECT.")] = None,
    file: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="Read the SQL from this file.", exists=True, dir_okay=False
        ),
    ] = None,
    experiment: OnlyExperiment = None,
    since: Since = None,
    until: Until = None,
    out: Out = None,
    format: Format = None,
    limit: Limit = 1000,
    as_json: AsJson = False,
) -> None:
    """Run your own SQL over the tables."""
    from queries.sql.runner import explaining_errors

    if bool(text) == bool(file):
        raise typer.BadParameter("give either the SQL or --file")
    with explaining_errors():
        statement = _read_sql(file) if file else str(text)
        _run(statement, experiment, since, until, out, format, limit, as_json)


@app.command()
def export(
    table: Annotated[str, typer.Argument(help="`tiebreak tables` lists them.")],
    experiment: OnlyExperiment = None,
    since: Since = None,
    until: Until = None,
    out: Out = None,
    format: Format = None,
) -> None:
    """Write a table as CSV, JSON Lines or Parquet."""
    from analytics.public.columns import find_table

    everything = f"SELECT * FROM {find_table(table).name}"
    _run(everything, experiment, since, until, out, format or (None if out else "csv"))


def _run(
    statement: str,
    experiment: str | None,
    since: str | None,
    until: str | None,
    out: Path | None,
    format: FileFormat | None,
    limit: int = 0,
    as_json: bool = False,
) -> None:
    from analytics.public.tables import scope_of
    from queries.export import write_table
    from queries.sql.runner import fetch, select, tables_in

    format = _file_format(out, format, as_json)
    with opened_workspace() as workspace:
        bounds = window(workspace, since, until)
        scope = scope_of(workspace, tables_in(statement), experiment, *bounds)
        if format is None:
            _print_rows(workspace.ask(fetch, statement, scope, limit), as_json)
            return
        with _opened(out) as destination:
            write_table(workspace.ask(select, statement, scope), format, destination)
    if out:
        complain(f"Wrote {out}")


def _file_format(out: Path | None, format: FileFormat | None, as_json: bool) -> FileFormat | None:
    """None where the rows are to be printed."""
    if as_json and (out or format):
        raise typer.BadParameter("--json prints the rows; for a file of JSON use --format jsonl")
    if out and not (format := format or _SUFFIXES.get(out.suffix.lower())):
        raise typer.BadParameter(f"end --out in one of {', '.join(_SUFFIXES)}, or give --format")
    if format and not out and sys.stdout.isatty():
        # An export keeps users' text as it is, escape sequences included.
        raise typer.BadParameter("an export is not written to a terminal: give --out, or pipe it")
    return format


@contextmanager
def _opened(out: Path | None) -> Iterator[IO[bytes]]:
    """A query that fails leaves an earlier export as it was."""
    if out is None:
        try:
            yield sys.stdout.buffer
        except OSError as error:
            # After `| head` nobody reads on, which is no failure. polars' error has no errno.
            if os.strerror(errno.EPIPE) not in str(error):
                raise
    elif not out.parent.is_dir():
        raise BadInput(f"{out} cannot be written: there is no folder {out.parent}")
    elif out.exists() and not out.is_file():  # a pipe or a device, which must not be replaced
        with out.open("wb") as file:
            yield file
    else:
        out = out.resolve()
        draft = out.with_name(f".{out.name}.draft")
        try:
            with draft.open("wb") as file:
                yield file
            draft.replace(out)
        finally:
            draft.unlink(missing_ok=True)


def _read_sql(path: Path) -> str:
    from formats.cleaning import NOT_UTF8

    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{path} {NOT_UTF8}") from None


def _print_rows(result: "Rows", as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        numeric = [
            any(type(row[n]) in (int, float) for row in result.rows)
            for n in range(len(result.columns))
        ]
        headings = [">" * right + name for right, name in zip(numeric, result.columns, strict=True)]
        print_table(headings, result.rows)
    if result.truncated:
        complain(
            f"Only the first {len(result.rows):,} rows: raise --limit, or write all with --out."
        )
