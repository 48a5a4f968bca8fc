"""tiebreak similar and calibrate."""

from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from formats.errors import NotFound
from tiebreak.cli.collisions import NAMED, Top, is_file_name, named_scan
from tiebreak.cli.common import AsJson, opened_workspace
from tiebreak.cli.output import print_result

if TYPE_CHECKING:
    from analytics.typeagent.similarity.confusions import Evidence
    from analytics.typeagent.similarity.scores import Scores
    from store.protocol import Store

app = typer.Typer()

ScanName = Annotated[str | None, typer.Argument(help=f"The similarity scan: {NAMED}.")]
WithinSchema = Annotated[
    bool, typer.Option("--within-schema", help="Also score the actions within each schema.")
]
EmbeddingsName = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="TypeAgent's cache of vectors, which --within-schema needs."),
]
Strategy = Literal[
    "balanced", "desc-only", "params-only", "name-shape", "agent-context", "agent-and-action"
]


@app.command()
def similar(
    scan: ScanName = None,
    strategy: Annotated[
        Strategy, typer.Option(case_sensitive=False, help="Which texts to compare.")
    ] = "balanced",
    threshold: Annotated[
        float, typer.Option(metavar="N", help="Flag a pair from this score up.")
    ] = 0.85,
    within_schema: WithinSchema = False,
    embeddings: EmbeddingsName = None,
    top: Top = 10,
    as_json: AsJson = False,
) -> None:
    """Actions that look alike, and whether they were really confused."""
    from analytics.typeagent.similarity.evidence import stored_evidence
    from analytics.typeagent.similarity.similar import find_similar
    from queries.lists import Lists
    from queries.typeagent.similar import SimilarDocument

    if not 0 <= threshold <= 1:
        raise typer.BadParameter("must be between 0 and 1", param_hint="--threshold")
    with opened_workspace() as workspace:
        scores = _scores(workspace.store, scan, within_schema, embeddings)
        result = find_similar(
            scores, stored_evidence(workspace), strategy, threshold, workspace.plan
        )
    document = SimilarDocument(result, Lists(top))
    print_result(result, as_json, [*document.answer(), *chain(*document.tabs().values())])


@app.command()
def calibrate(
    scan: ScanName = None,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Neighbourhoods, a probe or translation run, or a CSV of a, b, confused. "
            "By default, all the evidence that is stored.",
        ),
    ] = None,
    within_schema: WithinSchema = False,
    embeddings: EmbeddingsName = None,
    top: Top = 10,
    as_json: AsJson = False,
) -> None:
    """Which strategy and threshold best find the pairs that were really confused."""
    from analytics.typeagent.similarity.calibration import calibrate
    from analytics.typeagent.similarity.evidence import stored_evidence
    from queries.lists import Lists
    from queries.typeagent.calibration import calibration_blocks

    with opened_workspace() as workspace:
        store = workspace.store
        scores = _scores(store, scan, within_schema, embeddings)
        evidence = [_evidence(store, against)] if against else stored_evidence(workspace)
        result = calibrate(scores, evidence)
    print_result(result, as_json, calibration_blocks(result, Lists(top)))


def _scores(store: "Store", name: str | None, within_schema: bool, cache: str | None) -> "Scores":
    from analytics.typeagent.similarity.scores import Scores
    from formats.typeagent.embeddings import EMBEDDINGS
    from formats.typeagent.similarity import SIMILARITY_SCAN

    scan = named_scan(store, SIMILARITY_SCAN, name)
    try:
        vectors = named_scan(store, EMBEDDINGS, cache) if cache or within_schema else None
    except NotFound:
        if cache:
            raise
        raise typer.BadParameter(
            "needs --embeddings FILE: agentCache/actionSimilarity/embeddings.json in the profile",
            param_hint="--within-schema",
        ) from None
    return Scores(scan, vectors, within_schema)


def _evidence(store: "Store", name: str) -> "Evidence":
    from analytics.typeagent.collisions.stored import find_among
    from analytics.typeagent.similarity.evidence import (
        EVIDENCE_KINDS,
        evidence_in,
        evidence_in_file,
    )

    if is_file_name(name):
        return evidence_in_file(Path(name))
    return evidence_in(find_among(store, EVIDENCE_KINDS, name))
