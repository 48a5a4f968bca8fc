"""All of an experiment's rates, so that the one which moved need not be guessed."""

from analytics.changes.comparing import Windows, find_changes
from analytics.changes.results import Changes, Contributor, Move
from analytics.facts.tables import Facts
from analytics.figures.rows import Focus
from analytics.metrics.catalog import RATES


def rank_changes(facts: Facts, focus: Focus, windows: Windows) -> list[Changes]:
    """The rates that either window has a sample of, the clearest first, without contributors."""
    experiment, kind, strategy = focus
    found = (
        find_changes(facts, experiment, each.name, windows, kind, strategy, 0) for each in RATES
    )
    sampled = (each for each in found if each.before.of or each.after.of)
    return sorted(sampled, key=_clarity, reverse=True)


def with_contributors(
    facts: Facts, focus: Focus, metric: str, windows: Windows, limit: int
) -> Changes:
    return find_changes(
        facts, focus.experiment, metric, windows, focus.point, focus.strategy, limit
    )


def _clarity(move: Move) -> tuple[bool, float]:
    if move.difference is None or move.low is None or move.high is None:
        return False, -1
    return move.is_clear, abs(move.difference) / (move.high - move.low or 1)


def leader(move: Move, contributors: list[Contributor]) -> Contributor | None:
    """The one that went furthest in the move's own direction."""
    along = (each for each in contributors if each.contribution * (move.difference or 0) > 0)
    return next((each for each in along if each.events), None)
