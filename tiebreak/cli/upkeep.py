"""tiebreak testers and tiebreak rebuild."""

from typing import Annotated

import typer

from tiebreak.cli.common import AsJson, opened_workspace
from tiebreak.cli.events import Limit, Offset
from tiebreak.cli.output import complain, print_json, print_table, say

app = typer.Typer()
testers = typer.Typer(invoke_without_command=True)
app.add_typer(testers, name="testers")


@testers.callback()
def list_(
    context: typer.Context, limit: Limit = 200, offset: Offset = 0, as_json: AsJson = False
) -> None:
    """List testers, or name one who appears only as a traceId."""
    if context.invoked_subcommand:
        return
    from analytics.health.inventory import list_testers
    from queries.figures import moment

    with opened_workspace() as workspace:
        result = workspace.ask(list_testers, limit, offset)
    if as_json:
        print_json(result)
        return
    print_table(
        ["Tester", "traceId", "Channels", "Last seen"],
        [
            (
                each.tester,
                ", ".join(each.trace_ids),
                ", ".join(each.channels),
                moment(each.last_seen),
            )
            for each in result.testers
        ],
    )
    if (shown := offset + len(result.testers)) < result.total:
        say(
            f"{len(result.testers):,} of {result.total:,} testers. For more, add --offset {shown}.",
            "dim",
        )


@testers.command()
def name(
    trace_id: Annotated[str, typer.Argument(help="As `tiebreak testers` lists it.")],
    name: Annotated[str, typer.Argument(help='"" takes the name away.')],
) -> None:
    """Give a traceId a name. Several traceIds with one name count as one tester."""
    from analytics.health.inventory import list_testers
    from ingest.intake import uploader_name
    from store.names import name_tester

    trace_id, given = trace_id.strip(), uploader_name(name)
    with opened_workspace() as workspace:
        if not any(
            trace_id in each.trace_ids
            for each in workspace.ask(list_testers, named=(trace_id,)).testers
        ):
            complain(f"No event has the traceId {trace_id} yet; `tiebreak testers` lists them.")
        name_tester(workspace.store, trace_id, given)
    say(f"{trace_id} is now {given}." if given else f"{trace_id} has no name now.")


@app.command()
def rebuild() -> None:
    """Recreate all derived data from the store. A running service keeps serving meanwhile."""
    from analytics.facts.index import Index
    from analytics.traces.stored_spans import SPANS
    from analytics.typeagent.replays.stored_runs import REPLAYS

    with opened_workspace() as workspace:
        workspace.refresh(rebuild=True)
        for table in (SPANS, REPLAYS):
            Index(table, workspace).refresh(rebuild=True)
    say(f"Rebuilt the derived data of {workspace.store.location}.")
