"""tiebreak report and tiebreak reports."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from formats.errors import BadInput
from formats.times import now_ms
from tiebreak.cli.common import AsJson, opened_store, opened_workspace, settings
from tiebreak.cli.output import complain, print_json, print_table, say

app = typer.Typer()


@app.command()
def report(
    week: Annotated[
        str | None,
        typer.Option(metavar="WEEK", help="An ISO week, such as 2026-W20. By default, last week."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", file_okay=False, help="The folder to write to. By default, this one."
        ),
    ] = None,
    revision: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="A stored revision, as it was written.")
    ] = None,
    into: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            dir_okay=False,
            metavar="FILE",
            help="Bring the statuses and cards in your own Markdown plan up to date.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a week's report as WEEK.md and WEEK.html. With --json alone, print its figures."""
    from queries.report.archive import report_of, stored_report
    from queries.report.weeks import Week
    from tiebreak.jobs.reports import report_sources

    if into:
        _update(into, complain if as_json else say)
        if not (week or out or revision or as_json):
            return
    with opened_workspace() as workspace:
        zone, now = workspace.plan.time_zone, now_ms()
        try:
            wanted = Week.containing(now, zone) + -1 if week is None else Week.parse(week, zone)
        except BadInput as error:
            raise typer.BadParameter(str(error), param_hint="--week") from None
        if revision is None:
            result = report_of(report_sources(settings(), workspace), wanted, now)
        else:
            result = stored_report(workspace.store, wanted, revision)
    if as_json:
        print_json(result)
    else:
        say(f"{result.week}{' (revised)' if result.revised_at else ''}: {result.headline}", "bold")
    if out or not as_json:
        from queries.document.html import as_html_file
        from queries.document.markdown import as_markdown
        from queries.report.document import report_document

        out, document = out or Path(), report_document(result, settings().notice)
        out.mkdir(parents=True, exist_ok=True)
        for suffix, render in (("md", as_markdown), ("html", as_html_file)):
            path = out / f"{result.week}.{suffix}"
            path.write_text(render(document), encoding="utf-8")
            (complain if as_json else say)(f"Wrote {path}")


@app.command()
def reports(as_json: AsJson = False) -> None:
    """List the stored weekly reports, newest first."""
    from queries.figures import moment
    from queries.report.archive import list_reports

    with opened_store() as store:
        result = list_reports(store)
    if as_json:
        print_json(result)
    elif result.reports:
        print_table(
            ["Week", "What to do", "Revised"],
            [(e.week, e.headline, e.revised_at and moment(e.revised_at)) for e in result.reports],
        )
    else:
        say("No reports yet. The service writes them weekly, and `tiebreak report` writes one.")


def _update(document: Path, tell: Callable[[str], None]) -> None:
    from analytics.plan.model import NO_PLAN
    from analytics.verdicts.current import current_verdicts
    from queries.team_document import update_document

    with opened_workspace() as workspace:
        if not (verdicts := current_verdicts(workspace).verdicts):
            raise BadInput(NO_PLAN)
    for change in update_document(document, verdicts, workspace.plan.time_zone):
        tell(change)
    tell(f"{document} is up to date.")
