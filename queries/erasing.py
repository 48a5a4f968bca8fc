"""Follows a deletion through all that was made from the records: labels, tables and reports."""

from contextlib import nullcontext, suppress
from functools import partial
from itertools import starmap

import polars as pl
from pydantic import Field

from analytics.facts.people import People
from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.review.erasing import erasing_labels, is_erasing_labels
from analytics.verdicts.current import current_verdicts
from analytics.verdicts.decisions import NOTE_CHARACTERS, record_decision
from formats.event_format import outcome_link
from formats.records import Collection, Record
from formats.result import Result
from queries.report.archive import tally_unchecked, withhold_forgotten
from queries.report.privacy import without_names
from store.decisions import reword_decisions
from store.erasing.copies import keep_copy
from store.erasing.forgetting import Identity, identify, tombstone_person
from store.erasing.retention import cutoff_of, expire
from store.erasing.sweeping import sweep
from store.erasing.tombstones import expired_before, read_tombstones


class Forgotten(Result):
    tester: str
    trace_ids: list[str] = Field(description="Their names as users, in the records")
    uploaders: list[str] = Field(description="Whatever these send is refused from now on")
    removed: int = Field(description="Records, in all collections")


def find_person(workspace: Workspace, name: str) -> Identity:
    workspace.refresh()
    people = workspace.ask(_people)
    return identify(workspace.store, name, people.links, people.names)


def _people(facts: Facts) -> People:
    return facts.source.people


def forget(workspace: Workspace, person: Identity) -> Forgotten:
    """Running it again finishes a run that died."""
    links = workspace.ask(_outcome_links, frozenset(person.names), frozenset(person.users))
    tombstone_person(workspace.store, person, links)
    return Forgotten(
        tester=person.typed,
        trace_ids=sorted(person.users),
        uploaders=sorted(person.uploaders),
        removed=erase_covered(workspace),
    )


def _outcome_links(facts: Facts, testers: frozenset[str], users: frozenset[str]) -> set[int]:
    routes = facts.routes.filter(pl.col("tester").is_in(testers) | pl.col("user").is_in(users))
    nameless = facts.outcomes.filter(pl.col("user").is_null()).drop_nulls("request_id")
    own = nameless.join(routes, on="request_key", how="semi")
    return set(starmap(outcome_link, own.select("request_id", "session", "time").collect().rows()))


def erase_covered(workspace: Workspace, *, with_labels: bool = True) -> int:
    """All that the tombstones cover. Says how many records went."""
    store = workspace.store
    keep_copy(store, workspace.home)
    tally_unchecked(workspace)
    with erasing_labels(workspace) if with_labels or is_erasing_labels(store) else nullcontext():
        removed = sweep(store)
    keep_copy(store, workspace.home)  # now with the links that the sweep found
    _purge_derived(workspace)
    withhold_forgotten(workspace)
    reword_decisions(store, partial(without_names, read_tombstones(store)))
    return removed


def _purge_derived(workspace: Workspace) -> None:
    """Tables that are rebuilt only when next read would keep what was erased until then."""
    stale = list(workspace.derived.rglob("*.parquet"))
    workspace.refresh()
    for path in stale:
        if path.parent != workspace.derived / "events":
            with suppress(FileNotFoundError, PermissionError):  # Windows, while it is being read
                path.unlink()


def apply_retention(workspace: Workspace, days: float, now: int) -> int:
    """So that the days which stay keep their figures. Says how many records went."""
    store, cutoff = workspace.store, cutoff_of(days, now)
    advances = cutoff > expired_before(store)
    is_due = advances or is_erasing_labels(store)
    with erasing_labels(workspace, cutoff) if is_due else nullcontext():
        if advances:
            workspace.refresh()
            _keep_aborts(workspace, cutoff)
            # Dying after this is harmless: the records only repeat what the events say.
            store.insert(Collection.EVENTS, workspace.ask(_carried_over, cutoff, now))
            # On a quiet day the cursor rests on the records carried the day before. Losing it
            # with them would cost a rebuild.
            workspace.refresh()
        return expire(store, cutoff)


def _keep_aborts(workspace: Workspace, cutoff: int) -> None:
    """Without the days that tripped it, a guardrail would clear. A veto lasts for the run."""
    for verdict in current_verdicts(workspace).verdicts:
        tripped = [one for one in verdict.criteria if one.guardrail == "tripped"]
        if not tripped or any(one.basis == "manual" for one in tripped):
            continue
        arms = (verdict.id, verdict.baseline.id) if verdict.baseline else (verdict.id,)
        if workspace.ask(_has_routes_before, arms, cutoff):
            note = f"Its evidence is expiring. {verdict.reason}"[:NOTE_CHARACTERS]
            record_decision(
                workspace.store, workspace.plan, verdict.id, "veto", author="retention", note=note
            )


def _has_routes_before(facts: Facts, experiments: tuple[str, ...], cutoff: int) -> bool:
    routes = (facts.between(None, cutoff).of(id_).routes for id_ in experiments)
    return any(len(own.head(1).collect()) for own in routes)


def _carried_over(facts: Facts, cutoff: int, now: int) -> list[Record]:
    tables, producers = facts.source.tables, facts.source.producers
    return [record for one in producers for record in one.carried_over(tables, cutoff, now)]
