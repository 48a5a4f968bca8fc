"""What can hold an experiment, the most pressing first, and how each is said."""

from typing import NamedTuple

from analytics.metrics.wording import capitalized, sentence
from analytics.verdicts.results import Missing, MissingKind, Remedy


class Cause(NamedTuple):
    remedy: Remedy
    why: str
    step: str
    kind: MissingKind = "criterion"
    futile: bool = False


_GIVE_UP = "Abort it or change the plan, since more data will not help"

CAUSES = {
    # Harm, and goals that are out of reach.
    "worse": Cause("none", "{finding}", _GIVE_UP, futile=True),
    "refuted": Cause("none", "{finding}, which misses its goal of {goal}", _GIVE_UP, futile=True),
    "cannot-diverge": Cause(
        "none", "on {point}, {strategy} cannot diverge from first-match", _GIVE_UP, futile=True
    ),
    "harmed-action": Cause("waiver", "{finding}", "Fix that, or waive {criterion}"),
    "unguarded-harm": Cause(
        "waiver", "{finding}", "Fix that or waive it, since the plan has no guardrail on it"
    ),
    "blocked": Cause("status", "it is blocked", "Set it running when it may go on", "status"),
    "will-trip": Cause(
        "data", "the guardrail on {title} is open, and leans towards harm", "{wait}"
    ),
    # Evidence that harm could hide behind.
    "unmatched": Cause(
        "data", "{outcomes} matched no route, and may be its own", "Find their routes"
    ),
    "silent": Cause(
        "data",
        "only {ours} of its requests count towards {title}, against {theirs} in {baseline}",
        "Send {needs} for the rest",
    ),
    "hidden-picks": Cause(
        "data",
        "more of its routes than of its baseline's lack the old router's pick",
        "Log that pick on all of them",
    ),
    "partial-shadow": Cause(
        "data",
        "its shadow lacks too many requests",
        "Send them all, or set sampled = true in the plan",
    ),
    "mostly-no-text": Cause(
        "data",
        "most differing requests are left out, since their users never send text",
        "Send their text, or waive the gain",
    ),
    "other-points": Cause(
        "waiver",
        "its picks also differ at other points, which its gain leaves out",
        "Compare each point with --kind, and waive the gain if you accept them",
    ),
    "newcomers": Cause(
        "baseline",
        "testers who never ran {baseline} fare worse than it, with {title} at {rate}",
        "Have them run {baseline} too",
    ),
    # What somebody can do today.
    "unreviewed": Cause("labels", "{finding}", "Review {phrases} to learn whether it is better"),
    "unreviewed-action": Cause("labels", "{finding}", "Review them, or waive {criterion}"),
    "no-action": Cause(
        "waiver",
        "it does nothing far more often than {baseline}, and no review shows that this is right",
        "Fix that, or waive {criterion}",
    ),
    "nothing-compared": Cause(
        "data",
        "its picks cannot be compared with the old router's yet",
        "Send routes that have both picks, or waive the gain",
    ),
    "no-text": Cause(
        "data", "its requests have no text to review", "Send their text, or waive the gain"
    ),
    "no-sample": Cause("data", "{title} cannot be measured yet", "It needs {needs}"),
    "no-baseline": Cause(
        "baseline",
        "{baseline} has nothing to compare {title} with",
        "Run {baseline} until it has {needs}",
    ),
    "few-ratings": Cause("ratings", "too few requests are rated to judge {title}", "Get {needs}"),
    "few-testers": Cause("testers", "it has {has}, and needs {needs}", "Invite {more}", "testers"),
    "lone-tester": Cause(
        "testers", "{title} was measured on {tester} alone", "Invite more testers", "one-tester"
    ),
    "leading-tester": Cause(
        "testers", "without {tester}, {title} would be {rate}", "Invite more testers", "one-tester"
    ),
    # What takes time.
    "not-met": Cause("data", "{finding}, but must be {goal}", "Improve it, or wait for more data"),
    "will-miss": Cause("data", "{finding}, so it is likely to miss its goal of {goal}", "{wait}"),
    "unproven": Cause("data", "{finding}, which does not yet prove it {goal}", "{wait}"),
    "small-sample": Cause("data", "the sample is too small to judge {title}", "{wait}"),
    "open": Cause("data", "the guardrail on {title} is still open", "{wait}"),
    "unsettled-gain": Cause(
        "data", "labels alone cannot settle its gain", "Wait for {requests}, or waive the gain"
    ),
    "few-days": Cause("data", "it has data from {has}, and needs {needs}", "Wait {more}", "days"),
    # What time will not settle.
    "too-near": Cause(
        "none", "{finding}, too near its limit to be proven {goal}", "Abort it or change the plan"
    ),
    "open-action": Cause("waiver", "{finding}", "Waive {criterion} if you accept that"),
    "no-doubling": Cause(
        "waiver", "{baseline} has no {title}, so a doubling cannot be ruled out", "Waive it"
    ),
    "never-clear": Cause(
        "waiver", "no likely sample would clear the guardrail on {title}", "Waive it"
    ),
    "unsigned": Cause("sign-off", "nobody has signed it off yet", "{description}"),
}


def lacking(
    cause: str,
    *,
    more_events: int | None = None,
    more_days: int | None = None,
    **words: str | None,
) -> Missing:
    """`words` fill its sentences, and may name its `criterion`, `tester` and another `remedy`."""
    remedy, why, step, kind, futile = CAUSES[cause]
    said = why.format(**words)
    return Missing(
        cause=cause,
        kind=kind,
        why=sentence(said if why.startswith("{baseline}") else capitalized(said)),
        step=step.format(**words),
        remedy=words.get("remedy") or remedy,
        criterion=words.get("criterion"),
        tester=words.get("tester"),
        more_events=more_events,
        more_days=more_days,
        futile=futile,
    )


def urgency(missing: Missing) -> int:
    return list(CAUSES).index(missing.cause)
