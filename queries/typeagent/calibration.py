"""Which strategy and threshold best find the pairs that were really confused."""

from analytics.typeagent.similarity.calibration import (
    Calibration,
    Curve,
    Setting,
    best_first,
)
from formats.text_format import counted, listed
from queries.document.model import (
    Block,
    Interval,
    Link,
    Mark,
    Section,
    Sentence,
    Span,
    Trend,
    Trends,
    aside,
)
from queries.figures import percent
from queries.lists import Lists, Row
from queries.typeagent.similar import basis, warnings

_TERMS = (
    "Recall is the share of confused pairs that are flagged, and precision the share of flagged "
    "pairs that are confused. Precision is a lower bound, since some confusions were never seen."
)


def calibration_blocks(result: Calibration, lists: Lists) -> list[Block]:
    if not (best := result.best):
        lead = "No setting can be recommended without confused pairs to find."
        if result.confused:
            lead = f"No setting finds any of the {counted(result.confused, 'confused pair')}."
        return [Sentence(lead, "lead", "warn"), *warnings(result), *basis(result)]

    def finding(setting: Setting) -> str:
        flagged = counted(setting.flagged, "pair")
        return f"flags {flagged} to find {setting.hits:,} of the {result.confused:,} confused"

    def pairs_of(setting: Setting) -> str | None:
        return lists.address("content", strategy=setting.strategy, threshold=setting.threshold)

    def row(setting: Setting) -> Row:
        role = {_name(result.default): "default", _name(best): "recommended"}.get(_name(setting))
        return {
            "Setting": (Span(_name(setting), href=pairs_of(setting)), aside(role)),
            ">Flagged": setting.flagged,
            ">Confused": setting.hits,
            ">Precision": percent(setting.precision),
            ">Recall": percent(setting.recall),
        }

    averages = [f"{one.strategy} {percent(one.average_precision)}" for one in result.curves]
    curves = [Trends(list(map(_trend, result.curves)))]
    return [
        Sentence(f"Use {_name(best)}: it {finding(best)}.", "lead"),
        Sentence(f"The default, {_name(result.default)}, {finding(result.default)}."),
        Link("Show its pairs", pairs_of(best)),
        *warnings(result),
        *lists.section("calibration", "The best first", best_first(result.curves), row, _TERMS),
        *lists.section("default", "At the default threshold", result.at_default_threshold, row),
        Section("Precision against recall", curves, f"Average precision: {listed(averages)}."),
        *basis(result),
    ]


def _name(setting: Setting) -> str:
    return f"{setting.strategy} at {setting.threshold:g}"


def _trend(curve: Curve) -> Trend:
    """The usual 11-point curve: at each recall, the best precision that reaches it."""

    def at(recall: float) -> Interval:
        reaching = (point for point in curve.points if (point.recall or 0) >= recall)
        precision = max((point.precision or 0 for point in reaching), default=0)
        text = f"precision {percent(precision)}" if precision else "no threshold reaches it"
        return Interval(f"recall {recall:.0%}", precision, precision, precision, text)

    return Trend(curve.strategy, "", [at(n / 10) for n in range(11)], Mark(1, "precision 100%"))
