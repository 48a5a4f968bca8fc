"""What moved in a report's week, against the week before. No phrase is kept: testers typed them."""

from analytics.changes.comparing import Windows
from analytics.changes.ranking import leader, rank_changes, with_contributors
from analytics.facts.tables import Facts
from analytics.figures.focus import focus_of
from queries.report.model import LeadingPair, LeadingTester, WeeklyMove
from queries.report.weeks import Week

_CONSIDERED = 50


def weekly_moves(facts: Facts, experiments: tuple[str, ...], week: Week) -> list[WeeklyMove]:
    """Those that are more than noise come first."""
    windows = Windows((week + -1).start, week.start, week.end)
    # An unplanned tag's busiest point must not depend on what came later.
    so_far = facts.between(None, week.end)
    moves = []
    for experiment in experiments:
        focus = focus_of(so_far, experiment)
        for each in rank_changes(facts, focus, windows):
            if each.is_clear:  # nobody is named for noise
                each = with_contributors(facts, focus, each.metric, windows, _CONSIDERED)
            tester = leader(each, each.contributors.tester)
            pair = leader(each, each.contributors.pair)
            moves.append(
                WeeklyMove(
                    **dict(each),
                    leading_tester=tester and LeadingTester(tester=tester.key, **dict(tester)),
                    leading_pair=pair and LeadingPair(pair=pair.key, **dict(pair)),
                )
            )
    return sorted(moves, key=lambda each: not each.is_clear)
