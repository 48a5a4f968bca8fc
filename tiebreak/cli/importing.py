"""tiebreak import."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tiebreak.cli.common import AsJson, opened_store, settings
from tiebreak.cli.compare import IdColumn, PickColumn
from tiebreak.cli.output import complain, console
from tiebreak.cli.review import LabelColumn, TextColumn
from tiebreak.terminal import report_outcome

app = typer.Typer()

_TABLES = {".csv", ".tsv", ".parquet"}


@app.command("import")
def import_(
    paths: Annotated[list[Path], typer.Argument(help="Files or folders.", show_default=False)],
    tester: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose files these are.")
    ] = None,
    experiment: Annotated[
        str | None, typer.Option(metavar="NAME", help="Store picks or traces as this experiment.")
    ] = None,
    as_json: AsJson = False,
    text: TextColumn = None,
    pick: PickColumn = None,
    label: LabelColumn = None,
    id: IdColumn = None,
) -> None:
    """Store routes, events, scans, probe runs or traces. The content shows which they are."""
    from rich.progress import DownloadColumn, Progress

    from ingest.files import ForeignFile, find_files, import_file
    from ingest.intake import Outcome, uploader_name
    from ingest.workers import Workers

    if experiment is not None:
        from formats.pick_files import Columns
        from tiebreak.cli.importing_picks import import_picks

        columns = Columns(text, pick, label, id)
        report_outcome(import_picks(find_files(paths), experiment, tester, columns), as_json)
        return
    files, outcome, stderr = find_files(paths), Outcome(), console(stderr=True)
    parts = (*Progress.get_default_columns(), DownloadColumn())
    bar = Progress(*parts, console=stderr, transient=True, disable=not stderr.is_terminal)
    chosen = settings()
    workers = Workers(chosen.ingest_workers, chosen.open_store)
    with opened_store() as store, closing(workers), bar:
        total = sum(path.stat().st_size for path in files)
        advance = partial(bar.advance, bar.add_task("Importing", total=total))
        read = partial(
            import_file,
            store,
            uploader=uploader_name(tester),
            progress=advance,
            workers=workers if chosen.ingest_workers else None,
        )
        for path in files:
            try:
                own = read(path, may_be_foreign=path not in paths)
            except ForeignFile:
                complain(f"{path}: passed over, since it is in no format that Tiebreak reads")
                continue
            if own == Outcome():
                complain(f"{path}: holds no records")
            if not own.accepted and _TABLES.intersection(map(str.lower, path.suffixes)):
                complain(f"{path}: to store a table of picks, add --experiment NAME")
            outcome.add(own)
    report_outcome(outcome, as_json)
