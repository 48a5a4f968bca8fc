"""tiebreak pairs, probes, scans and corpus."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import typer

from formats.errors import BadInput
from formats.text_format import counted
from tiebreak.cli import collisions_output as output
from tiebreak.cli.common import (
    GATE_TRIPPED,
    AnyExperiment,
    AsJson,
    Kind,
    Since,
    Until,
    opened_store,
    opened_workspace,
    window,
)
from tiebreak.cli.output import complain, print_json, print_result

if TYPE_CHECKING:
    from analytics.typeagent.collisions.probe_changes import ProbeComparison
    from analytics.typeagent.collisions.stored import Scan
    from formats.result import Result
    from formats.typeagent.scan_records import ScanKind
    from store.protocol import Store

app = typer.Typer()

Shown = TypeVar("Shown", bound="Result")

NAMED = "a file, the start of an id, `newest` or `previous`"

Top = Annotated[
    int, typer.Option(metavar="N", min=1, help="Rows to print of each table; JSON has all.")
]


@app.command()
def pairs(
    experiment: AnyExperiment = None,
    kind: Kind = None,
    since: Since = None,
    until: Until = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="SCAN", help=f"The scan to compare with: {NAMED}.")
    ] = None,
    gate: Annotated[
        str | None,
        typer.Option(metavar="SCAN", help="Exit 3 if it has more tier-1 pairs than the baseline."),
    ] = None,
    top: Top = 15,
    as_json: AsJson = False,
) -> None:
    """The schemas and actions that collide at runtime, against the newest static scan."""
    from analytics.review.labels import read_labels
    from analytics.typeagent.collisions.pairs import list_pairs
    from analytics.typeagent.collisions.scans import check_gate
    from analytics.typeagent.collisions.stored import baseline_scan, newest_probe_run
    from formats.typeagent.scans import SCAN

    with opened_workspace() as workspace:
        store = workspace.store
        if gate is not None:
            new = named_scan(store, SCAN, gate)
            verdict = check_gate(new, named_scan(store, SCAN, baseline, new.id), workspace.plan)
            show(verdict, as_json, output.print_gate, top)
            if as_json and verdict.no_longer_scanned:
                complain(f"warning: {output.lost_schemas(verdict)}")
            raise typer.Exit(GATE_TRIPPED if verdict.tripped else 0)
        scan = baseline_scan(store) if baseline is None else named_scan(store, SCAN, baseline)
        bounds = window(workspace, since, until)
        harm = read_labels(workspace), newest_probe_run(store)
        result = workspace.ask(list_pairs, scan, kind, experiment, *bounds, *harm)
    show(result, as_json, output.print_pairs, top)


@app.command()
def probes(
    run: Annotated[str | None, typer.Argument(help=f"The probe run: {NAMED}.")] = None,
    against: Annotated[
        str | None, typer.Option(metavar="RUN", help="Show what changed since this run.")
    ] = None,
    fail_on: Annotated[
        Literal["broken", "never"],
        typer.Option(case_sensitive=False, help="With --against: exit 3 if any phrase broke."),
    ] = "never",
    translation: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="The translation run to set beside the ranker's picks."),
    ] = None,
    delta: Annotated[float, typer.Option(metavar="N", help="A lead under this is TIGHT.")] = 0.05,
    lenient: Annotated[
        bool, typer.Option("--lenient", help="Let either action name be a prefix of the other.")
    ] = False,
    top: Top = 10,
    as_json: AsJson = False,
) -> None:
    """Which test phrases the ranker misroutes in a probe run, and what to fix first."""
    from analytics.typeagent.collisions.probe_analysis import probes_of
    from analytics.typeagent.collisions.probe_changes import compare_probes
    from analytics.typeagent.collisions.probes import Rule
    from formats.typeagent.scans import PROBE_RUN, TRANSLATION_RUN
    from queries.lists import Lists
    from queries.typeagent.probes import ProbesDocument, changes_blocks, changes_sentence

    if not 0 <= delta <= 1:
        raise typer.BadParameter("must be between 0 and 1", param_hint="--delta")
    if fail_on == "broken" and against is None:
        raise typer.BadParameter("needs --against RUN to compare with", param_hint="--fail-on")
    if translation is not None and against is not None:
        raise typer.BadParameter("does not go with --against", param_hint="--translation")
    with opened_workspace() as workspace:
        store, lists = workspace.store, Lists(top)
        after, rule = named_scan(store, PROBE_RUN, run), Rule(delta, lenient)
        if against is None:
            translated = named_scan(store, TRANSLATION_RUN, translation) if translation else None
            result = probes_of(store, workspace.plan, after, rule, translated)
            document = ProbesDocument(result, lists)
            blocks = [*document.answer(), *chain(*document.tabs().values())]
            print_result(result, as_json, blocks)
            return
        changes = compare_probes(named_scan(store, PROBE_RUN, against), after, rule)
    blocks = [changes_sentence(changes, lists), *changes_blocks(changes, lists)]
    print_result(changes, as_json, blocks)
    if fail_on == "broken":
        _gate_on_broken(changes)


def _gate_on_broken(changes: "ProbeComparison") -> None:
    """A phrase that could not be probed is not known to be whole."""
    if changes.before.unshared:
        complain(f"warning: the run lacks {counted(changes.before.unshared, 'earlier phrase')}")
    if changes.broken:
        raise typer.Exit(GATE_TRIPPED)
    if not changes.compared:
        raise BadInput("no phrase was probed in both runs, so there is nothing to compare")
    if changes.now_errors:
        phrases = counted(changes.now_errors, "phrase")
        raise BadInput(f"{phrases} went from right to ERROR, and may be broken; probe again")


@app.command()
def scans(as_json: AsJson = False) -> None:
    """The stored scans, probe runs, translation runs, neighbourhoods and caches of vectors."""
    from analytics.typeagent.collisions.stored import list_scans
    from queries.typeagent.scans import scans_blocks

    with opened_store() as store:
        result = list_scans(store)
    print_result(result, as_json, scans_blocks(result))


@app.command()
def corpus(
    experiment: AnyExperiment = None,
    kind: Kind = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[
        int, typer.Option(metavar="N", min=1, max=100_000, help="The most phrases.")
    ] = 1000,
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Write to this file.", dir_okay=False)
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Real colliding requests, the labelled first, as a corpus to probe."""
    from analytics.review.labels import read_labels
    from analytics.typeagent.corpus import corpus_of

    with opened_workspace() as workspace:
        labels, times = read_labels(workspace), window(workspace, since, until)
        result = workspace.ask(corpus_of, labels, experiment, kind, *times, limit)
    if out:
        out.write_text(result.model_dump_json(indent=2) + "\n", encoding="utf-8")
        phrases = sum(len(action.phrases) for action in result.actions)
        complain(f"Wrote {phrases:,} phrases of {result.action_count:,} actions to {out}")
    if as_json or not out:
        print_json(result)


def show(result: Shown, as_json: bool, as_text: Callable[[Shown, int], None], top: int) -> None:
    if as_json:
        print_json(result)
    else:
        as_text(result, top)


def is_file_name(name: str) -> bool:
    """Or else it names something stored."""
    return not name.isalnum() or Path(name).is_file()


def named_scan(
    store: "Store", kind: "ScanKind", name: str | None, against: str | None = None
) -> "Scan[Any, Any]":
    """A stored one, or one in a file, which is read and not stored."""
    from analytics.typeagent.collisions.stored import find_scan, read_scan

    if name is not None and is_file_name(name):
        return read_scan(Path(name), kind)
    return find_scan(store, kind, name, against=against)
