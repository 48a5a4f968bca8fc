"""tiebreak import."""

from pathlib import Path
from typing import Annotated

import typer

from tiebreak.cli.common import AsJson, opened_store, report_outcome
from tiebreak.cli.output import console

app = typer.Typer()


@app.command("import")
def import_(
    paths: Annotated[list[Path], typer.Argument(help="Files or folders.", show_default=False)],
    tester: Annotated[str | None, typer.Option(help="Whose files these are.")] = None,
    as_json: AsJson = False,
) -> None:
    """Store events, scans, probe results or traces. The format is recognised from the content."""
    from rich.progress import DownloadColumn, Progress

    from ingest.files import find_files, import_file
    from ingest.intake import Outcome, uploader_name

    files, outcome, stderr = find_files(paths), Outcome(), console(stderr=True)
    columns = (*Progress.get_default_columns(), DownloadColumn())
    bar = Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal)
    with opened_store() as store, bar:
        task = bar.add_task("Importing", total=sum(path.stat().st_size for path in files))
        for path in files:
            outcome.add(
                import_file(store, path, uploader_name(tester), lambda n: bar.advance(task, n))
            )
    report_outcome(outcome, as_json)
