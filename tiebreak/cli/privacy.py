"""Commands that remove testers, records and old days, and let them back in."""

import sys
from typing import Annotated

import typer

from formats.errors import NotFound
from formats.text_format import counted
from tiebreak.cli.common import AsJson, opened_store, opened_workspace, settings
from tiebreak.cli.output import complain, print_json, say
from tiebreak.terminal import printable

app = typer.Typer()

Tester = Annotated[
    str, typer.Argument(help='A name, a traceId, or "session ID".', show_default=False)
]


@app.command()
def forget(
    tester: Tester,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove a tester's records for good, on every node, and refuse them from now on."""
    from queries.erasing import find_person, forget
    from tiebreak.access.tokens import read_tokens

    with opened_workspace() as workspace:
        person = find_person(workspace, tester.strip())
        known_as = printable(", ".join(sorted(person.names | person.users | person.uploaders)))
        if not yes and sys.stdin.isatty():
            records = counted(person.records, "record")
            typer.confirm(f"Remove {records} of {known_as} for good?", abort=True, err=True)
        result = forget(workspace, person)
        token_names = {token.name for token in read_tokens(workspace.store).live}
    if as_json:
        print_json(result)
    else:
        say(f"Removed {counted(result.removed, 'record')}. Refused from now on: {known_as}.")
    for name in sorted(token_names.intersection(result.uploaders)):
        complain(f"{name} still has a token; `tiebreak token revoke` removes it.")


@app.command()
def records(
    containing: Annotated[
        str, typer.Option(metavar="TEXT", help="Text in its JSON, in any letter case.")
    ] = "",
    collection: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as events or spans.")
    ] = None,
    largest: Annotated[bool, typer.Option("--largest", help="The largest first.")] = False,
    limit: Annotated[
        int, typer.Option(metavar="N", min=1, max=1000, help="How many to list.")
    ] = 20,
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
    from store.erasing.copies import keep_copy
    from store.erasing.tombstones import readmit

    with opened_store() as store:
        if not readmit(store, tester.strip()):
            raise NotFound(f"no forgotten tester or removed record is called {tester}")
        keep_copy(store, settings().home)
    say(f"Records of {tester} are accepted again.")


@app.command()
def retention(
    confirm: Annotated[
        bool, typer.Option("--confirm", help="Remove what the service held back.")
    ] = False,
    lift: Annotated[
        bool, typer.Option("--lift", help="Accept records from before the cutoff again.")
    ] = False,
) -> None:
    """Say what TIEBREAK_RETENTION_DAYS refuses, and whether a large removal waits for you."""
    from formats.times import to_datetime
    from store.erasing.retention import held_pass, set_cutoff
    from store.erasing.tombstones import expired_before

    if confirm and lift:
        raise typer.BadParameter("give --confirm or --lift, and not both")
    if confirm:
        say(f"Removed {_confirm_retention():,} records.")
    with opened_store() as store:
        if lift:
            set_cutoff(store, 0)
            say("Lifted. Correct TIEBREAK_RETENTION_DAYS on every node, or it will be set again.")
            say("To get records back, restore a backup, import them, or `pull --from-start`.")
        if cutoff := expired_before(store):
            say(f"Records from before {to_datetime(cutoff).date()} are refused.")
        else:
            say("No record is refused for its age.")
        if held := held_pass(store):
            say(f"Waiting: {held}.")


def _confirm_retention() -> int:
    from formats.times import DAY_MS, now_ms
    from queries.erasing import apply_retention
    from store.erasing.retention import held_pass

    with opened_workspace() as workspace:
        if (held := held_pass(workspace.store)) is None:
            raise NotFound("no removal is waiting to be confirmed")
        # No more than it said, nor than this clock and this shell's setting would remove.
        days = max(held.days_kept, settings().retention_days or 0)
        now = min(now_ms(), held.cutoff + int(held.days_kept * DAY_MS))
        return apply_retention(workspace, days, now)
