"""Whether the data can be trusted: the warnings, and what the store holds."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import tzinfo

from analytics.health.inventory import QuarantinedLine, StoredEvents, Tester
from analytics.health.results import NAMED, HealthWarning
from formats.text_format import counted, listed
from queries.document.model import (
    Items,
    Span,
    Table,
    Text,
    aside,
    code,
    shortened,
    state,
    with_commands,
)
from queries.figures import day, minute
from queries.links import experiment_url, url


def merged(warnings: Sequence[HealthWarning]) -> list[HealthWarning]:
    """What is said alike of several testers is said once, in the place of the first."""
    groups: defaultdict[object, list[HealthWarning]] = defaultdict(list)
    for place, warning in enumerate(warnings):
        key: object = place
        if warning.tester and warning.experiment and warning.check == "silent-tester":
            key = warning.check
        elif warning.tester and warning.check == "no-ratings":
            key = warning.experiment, warning.advice
        groups[key].append(warning)
    return [_as_one(alike) if alike[1:] else alike[0] for alike in groups.values()]


def _as_one(alike: Sequence[HealthWarning]) -> HealthWarning:
    first, counts = alike[0], [warning.count or 0 for warning in alike]
    names = [shortened(str(warning.tester), 60) for warning in alike[:NAMED]]
    who = listed([*names, f"{len(alike) - NAMED:,} more"] if alike[NAMED:] else names)
    if first.check == "silent-tester":
        message = f"{who} have sent nothing for {min(counts):,} days or more."
    else:
        message = f"{who} have sent no ratings for {counted(sum(counts), 'request')}."
    is_of_one = all(warning.experiment == first.experiment for warning in alike)
    experiment = first.experiment if is_of_one else None
    return HealthWarning(
        check=first.check, message=message, advice=first.advice, experiment=experiment
    )


def warning_items(warnings: Sequence[HealthWarning], *, named: bool = True) -> Items:
    """`named` says whose each is."""
    return Items([(what_is_wrong(one, named=named), " ", what_to_do(one)) for one in warnings])


def what_is_wrong(warning: HealthWarning, *, named: bool = True) -> Text:
    id_ = warning.experiment if named else None
    name = id_ and (Span(id_, "strong", href=experiment_url(id_)), ": ")
    return name, shortened(warning.message, 600)


def what_to_do(warning: HealthWarning) -> Text:
    address, count = None, None
    if warning.events:
        address, count = url("/events", warning.events), warning.counts_events and warning.count
    text = f"See the {counted(count, 'event')}" if count else "See the events"
    events = Span(text, href=address, count=count or None, only_as_link=True)
    return with_commands(warning.advice, "muted"), " ", events


def testers_table(
    testers: Sequence[Tester], quiet: Collection[str | None], zone: tzinfo, more: Text
) -> Table:
    rows = [
        (
            (
                Span(
                    shortened(one.tester, 80), href=url("/events", tester=one.tester, scope="all")
                ),
                (" ", state("Quiet", "warn")) if one.tester in quiet else None,
                aside(shortened(", ".join(id_ for id_ in one.trace_ids if id_ != one.tester), 120)),
            ),
            ", ".join(one.channels),
            day(one.first_seen, zone),
            minute(one.last_seen, zone),
        )
        for one in testers
    ]
    return Table(["Tester", "Channels", ">First seen", ">Last seen"], rows, more)


def channels_table(events: Sequence[StoredEvents], zone: tzinfo, more: Text = None) -> Table:
    rows = [
        (
            code(shortened(one.name, 80)),
            one.channel,
            one.records,
            minute(one.last_event, zone),
            minute(one.last_received, zone),
        )
        for one in events
    ]
    return Table(["Event", "Channel", ">Records", ">Newest event", ">Last received"], rows, more)


def quarantine_table(lines: Sequence[QuarantinedLine], zone: tzinfo, more: Text) -> Table:
    rows = [
        (
            (
                f"{shortened(one.source, 200)}:{one.line}",
                aside(one.uploader and f"From {one.uploader}"),
            ),
            (shortened(one.reason, 400), aside(shortened(one.text, 200))),
            minute(one.received_at, zone),
        )
        for one in lines
    ]
    return Table(["Where", "Why, and the line", ">Received"], rows, more)
