"""Actions that look alike, beside those that were really confused."""

from collections.abc import Iterator, Sequence
from urllib.parse import urlencode

from analytics.typeagent.similarity.similar import (
    Basis,
    Cluster,
    Similar,
    SimilarPair,
    UnforeseenPair,
    worst_first,
)
from formats.text_format import counted, listed
from queries.document.model import (
    Answer,
    Block,
    Link,
    Sentence,
    Span,
    Text,
    aside,
    shortened,
    state,
)
from queries.lists import Lists, Row, Tabs
from queries.typeagent.scans import action, quoted, scan_name

_MEMBERS = 12
_UNTESTED = "Probe both actions to learn whether they are confused."
_HARMLESS = "Both actions' phrases were tried, and none went to the other."
_DELIBERATE = "Confused on purpose: one is the test agent, or the plan lists the two."
_CLUSTER = "Every two actions of a cluster are flagged."


class SimilarDocument:
    def __init__(self, result: Similar, lists: Lists) -> None:
        self._result, self._lists = result, lists
        confused = worst_first([*result.flagged(confused=True), *result.unforeseen])
        self._to_fix = [pair for pair in confused if not pair.deliberate]
        self._deliberate = [pair for pair in confused if pair.deliberate]

    def answer(self) -> list[Block]:
        return [self._answer(), *warnings(self._result)]

    def tabs(self) -> Tabs:
        result, section = self._result, self._lists.section
        by_harm = "First by the requests that went to the wrong action, then by all confusions."
        to_fix = section(
            "confused", "Reword or rename these first", self._to_fix, self._confusion, by_harm
        )
        untested = result.flagged(confused=False, tested=False)
        harmless = result.flagged(confused=False)
        others = [
            *section("untested", "Alike, and untested", untested, self._pair, _UNTESTED),
            *section("harmless", "Alike, and harmless", harmless, self._pair, _HARMLESS),
            *section("deliberate", "Deliberate", self._deliberate, self._confusion, _DELIBERATE),
        ]
        clusters = section("clusters", "Clusters", result.clusters, self._cluster, _CLUSTER)
        tabs = {"Confused": [*to_fix, *basis(result)], "Other pairs": others, "Clusters": clusters}
        return {name: blocks for name, blocks in tabs.items() if blocks}

    def _answer(self) -> Answer:
        result, counts = self._result, self._result.counts
        flags = f"{result.strategy} at {result.threshold:g} flags {counted(counts.flagged, 'pair')}"
        if not result.sources:
            return Answer("Untested", "warn", f"{flags} as alike, and none was put to a test.")
        untested = self._lists.count(counts.untested, "untested", tab="other-pairs")
        harmless = self._lists.count(counts.harmless, "harmless", tab="other-pairs")
        others = harmless, " harmless and ", untested, " untested."
        note = f"{flags} as alike: {counts.confused:,} of the confused, ", others
        if self._to_fix:
            worst, pairs = self._to_fix[0], counted(counts.confused + counts.unforeseen, "pair")
            meant = f", {len(self._deliberate):,} of them on purpose" if self._deliberate else ""
            step = Link(f"Reword or rename {shortened(worst.a)} or {shortened(worst.b)}.")
            why = f"{pairs} of actions really got confused{meant}."
            return Answer("Confused", "bad", why, step, note=note)
        but = ", but for deliberate ones" if self._deliberate else ""
        why = f"No two actions that the scan can score are known to be confused{but}."
        if counts.untested:
            return Answer("None seen", "warn", why, Link("Probe the untested pairs."), note=note)
        return Answer("None seen", "plain", why, note=note)

    def _names(self, *names: str) -> Text:
        return _joined(", ", [action(name, self._result.descriptions.get(name)) for name in names])

    def _pair(self, pair: SimilarPair) -> Row:
        names = self._names(pair.a, pair.b), aside("in one schema" if pair.same_schema else None)
        missed = None
        if isinstance(pair, UnforeseenPair):
            highest = f"Its highest score is {_score(pair.best_score)}, by {pair.best_strategy}"
            missed = Span("not flagged", "aside", tip=pair.best_strategy and highest)
        return {"Actions": names, ">Score": (_score(pair.score), missed)}

    def _confusion(self, pair: SimilarPair) -> Row:
        places = _joined(" · ", list(_where_confused(pair))), aside(quoted(*pair.samples[:1]))
        return self._pair(pair) | {"Confused": places}

    def _cluster(self, cluster: Cluster) -> Row:
        more = len(cluster.members) - _MEMBERS
        rest = aside(f"and {more:,} more") if more > 0 else None
        return {
            "Actions": (self._names(*cluster.members[:_MEMBERS]), rest),
            ">Confused pairs": cluster.confused if self._result.sources else None,
            ">Top score": _score(cluster.top_score),
        }


def _joined(between: str, parts: Sequence[Text]) -> Text:
    return tuple((between if number else None, part) for number, part in enumerate(parts))


def _where_confused(pair: SimilarPair) -> Iterator[Text]:
    if pair.misrouted:
        yield state(f"{pair.misrouted:,} rated wrong", "bad")
    if pair.review:
        yield state(f"{pair.review:,} wrong in review", "bad")
    for own in pair.collisions:
        query = urlencode({"kind": own.point, "action": own.candidates}, True)
        events = Span(counted(own.events, "event"), href=f"/events?{query}", count=own.events)
        yield events, f" at {shortened(own.point, 40)}"
    if pair.language_model:
        yield f"{counted(pair.language_model, 'phrase')} by the language model"
    if pair.probe:
        yield f"{counted(pair.probe, 'phrase')} in a probe"


def _score(value: float | None) -> str:
    """Rounded down, so that a pair under the threshold never seems to reach it."""
    return "none" if value is None else f"{(value + 1e-7) * 1000 // 1 / 1000:.3f}"


def warnings(result: Basis) -> list[Block]:
    return [Sentence(warning, "alert", "warn") for warning in result.warnings]


def basis(result: Basis) -> list[Block]:
    """Where the evidence came from, and what was left out."""
    reasons = (
        (result.left_out.not_scanned, "with an action that the scan lacks"),
        (result.left_out.within_schema, "within one schema, for want of the cache of vectors"),
    )
    left_out = [f"{counted(pairs, 'confused pair')} {why}" for pairs, why in reasons if pairs]
    sentences = [f"Scan {scan_name(result.scan)}, with {counted(result.scan.rows, 'action')}."]
    if result.embeddings and result.embeddings.checked:
        sentences.append(
            f"The cache reproduces {counted(result.embeddings.checked, 'score')} of it."
        )
    if result.sources:
        sentences.append(f"Evidence: {listed(result.sources)}.")
    if left_out:
        sentences.append(f"Left out: {listed(left_out)}.")
    return [Sentence(" ".join(sentences), "note")]
