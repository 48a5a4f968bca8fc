"""Where real confusions are found: in events, runs, neighbourhoods, labels and spreadsheets."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.figures.pairs import ACTIONS, tally_pairs
from analytics.review.labels import Labels, read_labels
from analytics.routes import action_of, misrouted, schema_of
from analytics.typeagent.collisions.names import match_key
from analytics.typeagent.collisions.probes import Rule, top_of
from analytics.typeagent.collisions.stored import (
    Neighborhoods,
    ProbeRun,
    Scan,
    TranslationRun,
    all_scans,
    read_scan,
)
from analytics.typeagent.similarity.confusions import Confusion, Evidence, Source
from analytics.typeagent.similarity.listed_pairs import listed_pairs
from formats.routing import full_name
from formats.tables import is_json, read_content
from formats.typeagent.scan_records import ScanKind
from formats.typeagent.scans import NEIGHBORHOODS, PROBE_RUN, TRANSLATION_RUN, Edge
from formats.typeagent.vocabulary import STATIC

EVIDENCE_KINDS = (NEIGHBORHOODS, PROBE_RUN, TRANSLATION_RUN)

_SAMPLE_CHARACTERS = 500  # each of an event's pairs gets a copy

_Found = tuple[list[Confusion], set[str]]  # with the actions that were probed


def stored_evidence(workspace: Workspace) -> Iterator[Evidence]:
    """All of it. Real requests come first, since they make the best samples."""
    yield workspace.ask(_at_runtime)
    if (labels := read_labels(workspace)).standing:
        yield _in_review(workspace.ask(_picks), labels)
    for kind in EVIDENCE_KINDS:
        yield from map(evidence_in, all_scans(workspace.store, kind))


def evidence_in(scan: Scan[Any, Any]) -> Evidence:
    read: dict[ScanKind, Callable[[Any], _Found]] = {
        NEIGHBORHOODS: _neighborhoods,
        PROBE_RUN: _probes,
        TRANSLATION_RUN: _translations,
    }
    confusions, probed = read[scan.kind](scan)
    return Evidence(f"{scan.kind.name} {scan.id[:8]}", confusions, frozenset(probed))


def evidence_in_file(path: Path) -> Evidence:
    """JSON from TypeAgent, or else a spreadsheet."""
    if is_json(content := read_content(path)):
        return evidence_in(read_scan(path, *EVIDENCE_KINDS))
    return listed_pairs(content, str(path))


def _at_runtime(facts: Facts) -> Evidence:
    """A `static` event is a warning at start-up, which no request caused."""
    lists = (
        facts.collisions.filter(pl.col("point") != STATIC)
        .group_by("candidates", "producer", "point", wrong=pl.when(misrouted()).then("chosen"))
        .agg(events=pl.len(), sample=pl.min("text").str.head(_SAMPLE_CHARACTERS))
    )
    keys = (*ACTIONS, "point", "wrong")
    pairs = tally_pairs(facts, lists.collect(), keys, pl.sum("events"), pl.min("sample"))
    confusions = []
    for *names, point, wrong, events, sample in pairs.sort(keys, nulls_last=True).iter_rows():
        a, b = full_name(*names[:2]), full_name(*names[2:])
        confusions.append(Confusion("runtime", a, b, events, _said(sample), point, wrong in (a, b)))
    return Evidence("collision events", confusions)


def _picks(facts: Facts) -> pl.DataFrame:
    """Each action that a strategy took for a phrase, or that first-match would have."""
    picks = (
        facts.collisions.select(
            "phrase", schema=schema_of(pl.col(pick)), action=action_of(pl.col(pick))
        )
        for pick in ("chosen", "first_match")
    )
    return pl.concat(picks).drop_nulls().unique().sort(pl.all()).collect()


def _in_review(picks: pl.DataFrame, labels: Labels) -> Evidence:
    meant = {
        phrase: each.action for phrase, each in labels.standing.items() if each.kind == "action"
    }
    labelled = picks.filter(pl.col("phrase").is_in(list(meant)))
    # One action can be picked under two names, and a phrase counts once.
    wrong = {
        (phrase, match_key(picked)): Confusion("review", meant[phrase], picked, 1, (phrase,))
        for phrase, *name in labelled.iter_rows()
        if match_key(picked := full_name(*name)) != match_key(meant[phrase])
    }
    return Evidence("labels", list(wrong.values()))


def _probes(run: ProbeRun) -> _Found:
    confusions, probed = [], set()
    for row in run.rows:
        if (verdict := Rule().verdict(row)) != "ERROR" and (top := top_of(row)):
            probed.add(meant := full_name(row.schema_name, row.action_name))
            if verdict == "MISROUTE":
                confusions.append(Confusion("probe", meant, full_name(*top), 1, (row.phrase_text,)))
    return confusions, probed


def _translations(run: TranslationRun) -> _Found:
    confusions, probed = [], set()
    for row in run.rows:
        if row.outcome in ("CLEAN", "MISROUTE"):
            probed.add(meant := full_name(row.expected_schema, row.expected_action))
        if row.outcome == "MISROUTE" and row.chosen_schema and row.chosen_action:
            taken = full_name(row.chosen_schema, row.chosen_action)
            confusions.append(Confusion("language_model", meant, taken, 1, (row.phrase_text,)))
    return confusions, probed


def _neighborhoods(found: Neighborhoods) -> _Found:
    # An edge is listed in every neighbourhood that has both of its actions.
    edges: dict[tuple[Source, str, str], Edge] = {}
    for row in found.rows:
        for edge in row.evidence.misroute_edges or ():
            edges["probe", edge.meant, edge.taken] = edge
        for edge in row.evidence.translator_misroute_edges or ():
            edges["language_model", edge.meant, edge.taken] = edge
    confusions = [
        Confusion(*key, edge.count, _said(*(getattr(s, "phrase", s) for s in edge.samples or ())))
        for key, edge in edges.items()
        if edge.count
    ]
    return confusions, {each.a for each in confusions}


def _said(*texts: Any) -> tuple[str, ...]:
    return tuple(filter(None, texts))
