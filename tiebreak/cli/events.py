"""Commands that list single events, and what the store holds."""

from typing import Annotated

import typer

from tiebreak.cli.common import AsJson, Kind, Since, Until, opened_store, opened_workspace, window
from tiebreak.cli.output import draw, print_json, print_table, say

app = typer.Typer()

Limit = Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="How many to list.")]
Offset = Annotated[int, typer.Option(metavar="N", min=0, max=10**9, help="How many to skip.")]
Strategy = Annotated[str | None, typer.Option(metavar="NAME", help="Only this strategy.")]
Classifier = Annotated[
    str | None, typer.Option(metavar="NAME", help="Only collisions detected this way.")
]
Tester = Annotated[str | None, typer.Option(metavar="NAME", help="A name or a traceId.")]
Schemas = Annotated[
    list[str] | None, typer.Option(metavar="SCHEMA", help="Must be among the candidates.")
]
Pair = Annotated[
    str | None, typer.Option(metavar="PAIR", help="The first two schemas, as 'a / b'.")
]
Phrase = Annotated[str | None, typer.Option(metavar="TEXT", help="The request's whole text.")]


@app.command()
def events(
    experiment: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this experiment.")
    ] = None,
    kind: Kind = None,
    strategy: Strategy = None,
    classifier: Classifier = None,
    tester: Tester = None,
    request: Annotated[
        str | None, typer.Option(metavar="ID", help="A requestId, or words of its text.")
    ] = None,
    diverged: Annotated[
        bool | None, typer.Option("--diverged/--not-diverged", help="From first-match's pick.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Routes that did not collide too.")] = False,
    schema: Schemas = None,
    pair: Pair = None,
    phrase: Phrase = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only its hits, such as misroute-rate's.")
    ] = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = 50,
    cursor: Annotated[
        str | None, typer.Option(metavar="CURSOR", help="From the previous page.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List collision events, newest first."""
    from analytics.figures.events import list_events
    from analytics.figures.filters import EventFilter
    from queries.events_document import events_table

    with opened_workspace() as workspace:
        start, end = window(workspace, since, until)
        wanted = EventFilter(
            experiment=experiment,
            kind=kind,
            strategy=strategy,
            classifier=classifier,
            tester=tester,
            request=request,
            diverged=diverged,
            scope="all" if every else None,
            schemas=tuple(schema or ()),
            pair=pair,
            phrase=phrase,
            metric=metric,
            since=start,
            until=end,
        )
        page = workspace.ask(list_events, wanted, cursor, limit)
    if as_json:
        print_json(page)
        return
    draw([events_table(page.events, workspace.plan.zone)])
    more = f" For the next page add: --cursor {page.next_cursor}" if page.next_cursor else ""
    say(f"{len(page.events):,} of {page.total:,} events.{more}", "dim")


@app.command()
def request(
    request_id: Annotated[str, typer.Argument(help="Its requestId.")],
    tester: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose, where several have this id.")
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="About when. Else the latest.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show one request's collisions, and all else that happened to it."""
    from analytics.figures.requests import request_story
    from formats.times import parse_bound
    from queries.events_document import events_table
    from queries.figures import moment

    with opened_workspace() as workspace:
        time = parse_bound(at, "--at", workspace.plan.time_zone) if at else None
        story = workspace.ask(request_story, request_id, tester, time)
    if as_json:
        print_json(story)
        return
    draw([events_table(story.collisions, workspace.plan.zone)])
    say()
    print_table(
        ["Time", "Event", "Detail"],
        [(moment(step.timestamp), step.name, step.detail) for step in story.steps],
    )
    if story.others:
        say("\nOther requests have this id too. Choose one with --tester and --at:")
        print_table(["Tester", "Time"], [(o.tester, moment(o.timestamp)) for o in story.others])


@app.command()
def inventory(as_json: AsJson = False) -> None:
    """Count stored records by event name and channel, including those that no analysis reads."""
    from analytics.health.inventory import take_inventory
    from queries.health_document import channels_table

    with opened_workspace() as workspace:
        result = workspace.ask(take_inventory)
    if as_json:
        print_json(result)
    else:
        draw([channels_table(result.events, workspace.plan.zone)])


@app.command()
def quarantine(
    limit: Limit = 50,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """List rejected lines with their causes, the last received first. --json has their text."""
    from analytics.health.inventory import list_quarantine

    with opened_store() as store:
        result = list_quarantine(store, offset, limit)
    if as_json:
        print_json(result)
        return
    for each in result.lines:
        say(f"{each.source}:{each.line}: {each.reason}")
    say(f"{len(result.lines):,} of {result.total:,} quarantined lines.", "dim")
