"""tiebreak pairs, probes and scans."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from formats.errors import BadInput
from tiebreak.cli import collisions_output as output
from tiebreak.cli.common import (
    GATE_TRIPPED,
    AnyExperiment,
    AsJson,
    Since,
    Until,
    opened_store,
    opened_workspace,
    window,
)
from tiebreak.cli.output import print_json

if TYPE_CHECKING:
    from analytics.collisions.stored import Scan
    from formats.result import Result
    from formats.typeagent.scans import ScanKind
    from store.protocol import Store

app = typer.Typer()

Shown = TypeVar("Shown", bound="Result")

_NAMED = "a file, the start of an id, `newest` or `previous`"

Kind = Annotated[str | None, typer.Option(help="Only this point, such as grammarMatch.")]
Top = Annotated[int, typer.Option(min=1, help="Rows to print of each table; JSON has all.")]


@app.command()
def pairs(
    experiment: AnyExperiment = None,
    kind: Kind = None,
    since: Since = None,
    until: Until = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="SCAN", help=f"The scan to compare with: {_NAMED}.")
    ] = None,
    gate: Annotated[
        str | None,
        typer.Option(metavar="SCAN", help="Exit 3 if it has more tier-1 pairs than the baseline."),
    ] = None,
    top: Top = 15,
    as_json: AsJson = False,
) -> None:
    """The schemas and actions that collide at runtime, against the newest static scan."""
    from analytics.collisions.pairs import list_pairs
    from analytics.collisions.scans import check_gate
    from analytics.collisions.stored import baseline_scan
    from formats.typeagent.scans import SCAN

    with opened_workspace() as workspace:
        store = workspace.store
        if gate is not None:
            new = _survey(store, SCAN, gate)
            verdict = check_gate(new, _survey(store, SCAN, baseline, new.id), workspace.plan)
            _show(verdict, as_json, output.print_gate, top)
            raise typer.Exit(GATE_TRIPPED if verdict.tripped else 0)
        scan = baseline_scan(store) if baseline is None else _survey(store, SCAN, baseline)
        result = workspace.ask(list_pairs, scan, kind, experiment, *window(workspace, since, until))
    _show(result, as_json, output.print_pairs, top)


@app.command()
def probes(
    run: Annotated[str | None, typer.Argument(help=f"The probe run: {_NAMED}.")] = None,
    against: Annotated[
        str | None, typer.Option(metavar="RUN", help="Show what changed since this run.")
    ] = None,
    delta: Annotated[float, typer.Option(help="A lead under this is TIGHT.")] = 0.05,
    lenient: Annotated[
        bool, typer.Option("--lenient", help="Let either action name be a prefix of the other.")
    ] = False,
    top: Top = 15,
    as_json: AsJson = False,
) -> None:
    """CLEAN, TIGHT and MISROUTE of the newest probe run, with a sweep of delta."""
    from analytics.collisions.probe_changes import compare_probes
    from analytics.collisions.probes import Rule, analyze_probes
    from formats.typeagent.scans import PROBE_RUN

    if not 0 <= delta <= 1:
        raise typer.BadParameter("must be between 0 and 1", param_hint="--delta")
    with opened_store() as store:
        after, rule = _survey(store, PROBE_RUN, run), Rule(delta, lenient)
        if against is None:
            result = analyze_probes(after, rule)
            _show(result, as_json, output.print_probes, top)
        else:
            changes = compare_probes(_survey(store, PROBE_RUN, against), after, rule)
            _show(changes, as_json, output.print_comparison, top)


@app.command("surveys", hidden=True)
@app.command()
def scans(as_json: AsJson = False) -> None:
    """The stored static scans and probe runs."""
    from analytics.collisions.stored import list_scans

    with opened_store() as store:
        result = list_scans(store)
    if as_json:
        print_json(result)
    else:
        output.print_scans(result)


def _show(result: Shown, as_json: bool, as_text: Callable[[Shown, int], None], top: int) -> None:
    if as_json:
        print_json(result)
    else:
        as_text(result, top)


def _survey(
    store: "Store", kind: "ScanKind", name: str | None, against: str | None = None
) -> "Scan[Any, Any]":
    """A stored one, or one in a file, which is read and not stored."""
    from analytics.collisions.stored import find_scan

    if name is None or (name.isalnum() and not Path(name).is_file()):
        return find_scan(store, kind, name, against=against)
    return _scan_in(Path(name), kind)


def _scan_in(path: Path, kind: "ScanKind") -> "Scan[Any, Any]":
    from analytics.collisions.stored import assemble
    from formats.decoding import decode_stream
    from formats.framing import inflated
    from formats.records import Collection
    from formats.times import now_ms

    if not path.is_file():
        raise BadInput(f"{path} is not a file")
    entries = []
    try:
        with path.open("rb") as file, inflated(file) as content:
            for decoded in decode_stream(content):
                if decoded.rejections:  # with a row missing, a gate could pass wrongly
                    raise BadInput(decoded.rejections[0].reason)
                entries += decoded.entries
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    heads = [each.key for each in entries if each.key == kind.key]
    if len(heads) != 1 or any(each.collection != Collection.SURVEYS for each in entries):
        raise BadInput(f"{path} is not one {kind.name}")
    return assemble(kind, (each.to_record(None, now_ms()) for each in entries))
