"""The pairs and clusters that a strategy flags, beside what was really confused."""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import isnan
from typing import TypeVar

from pydantic import Field

from analytics.plan.model import Plan
from analytics.typeagent.collisions.scans import is_deliberate
from analytics.typeagent.collisions.stored import ScanInfo
from analytics.typeagent.similarity.clusters import complete_linkage, flagged_rows
from analytics.typeagent.similarity.confusions import Confusions, Evidence, LeftOut, Seen
from analytics.typeagent.similarity.scores import STRATEGIES, CacheUse, Scores, Strategy
from formats.result import Result
from formats.text_format import counted
from formats.typeagent.similarity import KEPT_FROM

_NEVER = Seen()


class PairCollisions(Result):
    candidates: tuple[str, str] = Field(description="The two actions, as these events name them")
    point: str
    events: int


class SimilarPair(Result):
    a: str = Field(description="An action's full name")
    b: str
    score: float | None = Field(description="Null only in `unforeseen`, for a pair without one")
    same_schema: bool
    deliberate: bool = Field(description="One is the test agent, or the plan lists the two")
    confused: bool
    tested: bool = Field(description="If false, that it was never confused says nothing")
    runtime: int = Field(description="Collision events with both among their candidates")
    collisions: list[PairCollisions] = Field(description="Those events")
    misrouted: int = Field(description="Those in which one of the two was picked, and rated wrong")
    probe: int = Field(description="Phrases that the ranker sent from one to the other")
    language_model: int = Field(description="Likewise, of the language model")
    review: int = Field(description="Phrases labelled as one, for which the other was picked")
    samples: list[str]


AnyPair = TypeVar("AnyPair", bound=SimilarPair)


class UnforeseenPair(SimilarPair):
    best_strategy: Strategy | None = Field(description="The one that scores it highest")
    best_score: float | None


class Cluster(Result):
    members: list[str] = Field(description="Every two of them are flagged")
    top_score: float
    confused: int = Field(description="Pairs among them")


class SimilarCounts(Result):
    flagged: int
    confused: int = Field(description="Flagged, and really confused")
    harmless: int = Field(description="Flagged, tested, and never confused")
    untested: int = Field(description="Flagged, and never put to a test")
    unforeseen: int = Field(description="Really confused, and not flagged")


class Basis(Result):
    """What an answer rests on."""

    scan: ScanInfo
    within_schema: bool
    embeddings: CacheUse | None
    sources: list[str] = Field(description="Of the evidence of confusion")
    left_out: LeftOut
    warnings: list[str]


class Similar(Basis):
    strategy: Strategy
    threshold: float
    counts: SimilarCounts
    pairs: list[SimilarPair] = Field(description="Those flagged, the highest score first")
    clusters: list[Cluster] = Field(description="The largest first")
    unforeseen: list[UnforeseenPair] = Field(description="The most harmful first")
    descriptions: dict[str, str] = Field(description="Of the scan's actions")

    def flagged(self, *, confused: bool, tested: bool = True) -> list[SimilarPair]:
        return [each for each in self.pairs if (each.confused, each.tested) == (confused, tested)]


def find_similar(
    scores: Scores, evidence: Iterable[Evidence], strategy: Strategy, threshold: float, plan: Plan
) -> Similar:
    confusions, score = Confusions(scores, evidence), scores.of(strategy)
    rows = flagged_rows(scores, score, threshold)
    positions = list(zip(scores.a[rows].tolist(), scores.b[rows].tolist(), strict=True))
    pairs = [
        SimilarPair.model_validate(_fields(scores, confusions, plan, a, b) | {"score": value})
        for (a, b), value in zip(positions, score[rows].tolist(), strict=True)
    ]
    unforeseen = worst_first(_unforeseen(scores, confusions, plan, strategy, threshold))
    basis = basis_of(scores, confusions)
    if threshold < KEPT_FROM and not scores.cache:
        basis.warnings.append(
            f"The scan holds only the pairs with some score of {KEPT_FROM}, so some are missing."
        )
    return Similar(
        **dict(basis),
        strategy=strategy,
        threshold=threshold,
        counts=SimilarCounts(
            flagged=len(pairs),
            confused=sum(each.confused for each in pairs),
            harmless=sum(each.tested and not each.confused for each in pairs),
            untested=sum(not each.tested for each in pairs),
            unforeseen=len(unforeseen),
        ),
        pairs=pairs,
        clusters=_clusters(scores, positions, pairs),
        unforeseen=unforeseen,
        descriptions={
            name: row.entry.description
            for name, row in zip(scores.names, scores.scan.rows, strict=True)
            if row.entry.description
        },
    )


def worst_first(pairs: Iterable[AnyPair]) -> list[AnyPair]:
    """By the requests that are known to have gone wrong, and then by all confusions."""

    def order(pair: SimilarPair) -> tuple[int, int, str, str]:
        times = pair.runtime + pair.probe + pair.language_model
        return -(pair.misrouted + pair.review), -times, pair.a, pair.b

    return sorted(pairs, key=order)


def basis_of(scores: Scores, confusions: Confusions) -> Basis:
    warnings = []
    if not confusions.sources:
        warnings.append(
            "Nothing says which pairs were really confused. Import collision events, a probe run, "
            "a translation run or neighborhoods.json."
        )
    if scores.cache and (lacking := scores.cache.lacking):
        warnings.append(
            f"The cache lacks vectors of {counted(len(lacking), 'action')}, such as {lacking[0]}, "
            "so some pairs have no score. Scan again to fill it."
        )
    return Basis(
        scan=scores.scan.info(),
        within_schema=scores.within_schema,
        embeddings=scores.cache,
        sources=confusions.sources,
        left_out=confusions.left_out,
        warnings=warnings,
    )


def _fields(
    scores: Scores, confusions: Confusions, plan: Plan, a: int, b: int
) -> dict[str, object]:
    pair = (min(a, b), max(a, b))
    seen = confusions.pairs.get(pair, _NEVER)
    return {
        "a": scores.names[a],
        "b": scores.names[b],
        "same_schema": scores.schemas[a] == scores.schemas[b],
        "deliberate": is_deliberate((scores.schemas[a], scores.schemas[b]), plan),
        "collisions": [
            PairCollisions(candidates=(first, second), point=point, events=events)
            for (first, second, point), events in seen.collisions.most_common()
        ],
        "misrouted": seen.misrouted,
        "confused": seen is not _NEVER,
        "tested": confusions.tested(pair),
        "samples": seen.samples,
        "runtime": 0,
        "probe": 0,
        "language_model": 0,
        "review": 0,
        **{str(source): times for source, times in seen.times.items()},
    }


def _unforeseen(
    scores: Scores, confusions: Confusions, plan: Plan, strategy: Strategy, threshold: float
) -> Iterator[UnforeseenPair]:
    rows = scores.rows_of(confusions.pairs)
    by_strategy = {name: scores.of(name) for name in STRATEGIES}
    for pair in confusions.pairs:
        own = {name: all_[rows[pair]] for name, all_ in by_strategy.items() if pair in rows}
        own = {name: float(value) for name, value in own.items() if not isnan(value)}
        if strategy not in own or own[strategy] < threshold:
            best = max(own, key=own.__getitem__, default=None)
            yield UnforeseenPair.model_validate(
                _fields(scores, confusions, plan, *pair)
                | {"score": own.get(strategy), "best_strategy": best}
                | {"best_score": max(own.values(), default=None)}
            )


def _clusters(
    scores: Scores, positions: list[tuple[int, int]], pairs: list[SimilarPair]
) -> list[Cluster]:
    clusters = complete_linkage(positions)
    cluster_of = {member: n for n, members in enumerate(clusters) for member in members}
    top: dict[int, float] = {}
    confused = Counter[int]()
    for (a, b), pair in zip(positions, pairs, strict=True):
        if a in cluster_of and (own := cluster_of[a]) == cluster_of.get(b):
            top.setdefault(own, pair.score or 0)
            confused[own] += pair.confused
    order = sorted(top, key=lambda n: (-len(clusters[n]), -top[n], n))
    return [
        Cluster(
            members=[scores.names[member] for member in clusters[n]],
            top_score=top[n],
            confused=confused[n],
        )
        for n in order
    ]
