"""Similarity and calibration in words, for the terminal and the pages alike."""

from analytics.typeagent.similarity.calibration import Calibration, Setting
from analytics.typeagent.similarity.similar import Basis, SimilarPair
from formats.text_format import counted, listed

LOWER_BOUND = "Precision is a lower bound: an unlisted pair is only not known to be confused."


def score(value: float | None) -> str:
    """Rounded down, so that a pair under the threshold never seems to reach it."""
    return "none" if value is None else f"{(value + 1e-7) * 1000 // 1 / 1000:.3f}"


def where_confused(pair: SimilarPair) -> list[str]:
    places = (
        ("at run time", pair.runtime, "event"),
        ("in a probe", pair.probe, "phrase"),
        ("by the language model", pair.language_model, "phrase"),
        ("in review", pair.review, "phrase"),
    )
    return [f"{place}: {counted(times, unit)}" for place, times, unit in places if times]


def setting_name(setting: Setting) -> str:
    return f"{setting.strategy} at {setting.threshold:g}"


def finding(setting: Setting, confused: int) -> str:
    flagged = counted(setting.flagged, "pair")
    return f"flags {flagged} to find {setting.hits:,} of the {confused:,} confused"


def recommendation(result: Calibration) -> str:
    if result.best:
        return f"Use {setting_name(result.best)}: it {finding(result.best, result.confused)}."
    if result.confused:
        return f"No setting finds any of the {counted(result.confused, 'confused pair')}."
    return "No setting can be recommended without confused pairs to find."


def basis(result: Basis) -> str:
    """Where the evidence came from, and what was left out."""
    reasons = (
        (result.left_out.not_scanned, "with an action that the scan lacks"),
        (result.left_out.within_schema, "within one schema, for want of the cache of vectors"),
    )
    left_out = [f"{counted(pairs, 'confused pair')} {why}" for pairs, why in reasons if pairs]
    sentences = (
        result.sources and f"Evidence: {listed(result.sources)}.",
        left_out and f"Left out: {listed(left_out)}.",
    )
    return " ".join(each for each in sentences if each)
