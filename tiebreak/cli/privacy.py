"""Commands that remove testers and records, and let them back in."""

from typing import Annotated

import typer

from formats.errors import NotFound
from tiebreak.cli.common import AsJson, opened_store, opened_workspace
from tiebreak.cli.output import complain, print_json, say

app = typer.Typer()

Tester = Annotated[str, typer.Argument(help="A name or a traceId.", show_default=False)]


@app.command()
def forget(tester: Tester, as_json: AsJson = False) -> None:
    """Remove a tester's records for good, on every node, and refuse them from now on."""
    from analytics.facts.forgetting import forget
    from analytics.review.erasing import erasing_labels
    from queries.report.archive import tally_unchecked, withhold_forgotten
    from tiebreak.access.tokens import read_tokens

    with opened_workspace() as workspace:
        tally_unchecked(workspace)
        with erasing_labels(workspace):
            result = forget(workspace, tester.strip())
        withhold_forgotten(workspace)
        token_names = {each.name for each in read_tokens(workspace.store).live}
    if as_json:
        print_json(result)
    else:
        known_as = ", ".join(sorted({result.tester, *result.trace_ids, *result.uploaders}))
        say(f"Removed {result.removed:,} records. Refused from now on: {known_as}.")
    for name in sorted(token_names.intersection(result.uploaders)):
        complain(f"{name} still has a token; `tiebreak token revoke` removes it.")


@app.command()
def records(
    containing: Annotated[str, typer.Option(help="Text in its JSON, in any letter case.")] = "",
    collection: Annotated[str | None, typer.Option(help="Such as events or spans.")] = None,
    largest: Annotated[bool, typer.Option("--largest", help="The largest first.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List stored records with the ids that `remove` takes, the last received first."""
    from queries.figures import moment
    from queries.records import list_records

    with opened_store() as store:
        result = list_records(store, containing, collection, limit, largest=largest)
    if as_json:
        print_json(result)
        return
    for each in result.records:
        sender = f", from {each.uploader}" if each.uploader else ""
        say(each.id, "bold")
        say(f"  {each.collection}, {moment(each.timestamp)}, {each.size:,} bytes{sender}")
        say(f"  {each.excerpt}", "dim")
    if not result.records:
        say("No stored record matches.")


@app.command()
def remove(
    record_id: Annotated[str, typer.Argument(metavar="ID", help="From `records` or `events`.")],
    as_json: AsJson = False,
) -> None:
    """Remove one record and its copies for good, and refuse them from now on."""
    from formats.text_format import counted
    from queries.records import remove_record

    with opened_workspace() as workspace:
        result = remove_record(workspace, record_id)
    if as_json:
        print_json(result)
    else:
        say(f"Removed {counted(result.removed, 'record')}. Refused from now on: {result.id}")


@app.command()
def readmit(
    tester: Annotated[str, typer.Argument(help="A name, a traceId or a removed record's id.")],
) -> None:
    """Accept a forgotten tester's records again, or a removed record, if they are sent again."""
    from store.tombstones import lift_record_tombstone, lift_tombstone

    with opened_store() as store:
        if lift_record_tombstone(store, tester.strip().lower()):
            say("That record is accepted again.")
            return
        if not lift_tombstone(store, tester.strip()):
            raise NotFound(f"no forgotten tester is called {tester}")
    say(f"Records of {tester} are accepted again.")
