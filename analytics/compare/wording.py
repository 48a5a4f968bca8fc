"""A comparison in words."""

from collections.abc import Iterator, Sequence

from analytics.compare.results import ActionAtRisk, Change, Gain, GainVerdict, LeftOut, Obstacle
from analytics.metrics.wording import capitalized
from formats.text_format import counted, listed

VERDICTS: dict[GainVerdict, str] = {
    "better": "Better",
    "no-worse": "No worse",
    "worse": "Worse",
    "undecided": "Undecided",
}

_NAMED_ACTIONS = 3
# Differences that the figures leave out, each with the way on.
_UNSEEN: dict[Obstacle, str] = {
    "no-text": "Send their text or, in a plan, waive the gain.",
    "other-points": "Compare each point with --kind or, in a plan, waive the gain.",
    "second-picks": "Keep one run in each file, or give each request the same id in both.",
}


def points(share: float, sign: str = "") -> str:
    """To one decimal, or as many as tell it from zero."""
    places = next((places for places in (1, 2, 3) if round(100 * share, places)), 1)
    return f"{100 * share:{sign if share else ''}.{places}f}"


def margin_text(margin: float) -> str:
    return "1 point" if margin == 0.01 else f"{100 * margin:g} points"


def change_text(change: Change) -> str:
    if change.low is None or change.high is None:
        return "not known"
    interval = f"{points(change.low, '+')} to {points(change.high, '+')}"
    if change.value is None:
        return f"{interval} points"
    return f"{points(change.value, '+')} points ({interval})"


def fair_change(gain: Gain) -> Change:
    """Labels that skip the start of the queue bound the change, but do not estimate it."""
    is_fair = gain.verdict != "undecided" or "unreviewed" not in gain.obstacles
    return gain.change if is_fair else gain.change.model_copy(update={"value": None})


def differing_text(gain: Gain) -> str:
    return f"picks differ on {gain.requests.differing:,} of {_requests(gain)}"


def sentence(gain: Gain, actions: Sequence[ActionAtRisk]) -> str:
    harmed = [action for action in actions if action.state == "harmed"]
    found = _harm(gain, harmed) if harmed else f"{_found(gain)}."
    if not gain.requests.compared:
        return found
    return " ".join([found, *_caveats(gain), *_advice(gain, actions)])


def finding(gain: Gain) -> str:
    """For a verdict's reason."""
    found = _found(gain)
    is_sized = gain.verdict != "undecided" and gain.requests.differing
    return f"{'its picks are' if is_sized else 'its gain is'} {found[0].lower()}{found[1:]}"


def action_finding(action: ActionAtRisk) -> str:
    name, reviewed = action_name(action), counted(action.reviewed, "reviewed request")
    if action.state == "harmed":
        return f"it breaks {name}: {action.broken:,} of its {reviewed}"
    if not action.moved:
        return f"no request went to the protected {name}"
    return f"it may break {name}: {action.moved:,} moved, and {action.reviewed:,} are reviewed"


def _found(gain: Gain) -> str:
    if not gain.requests.compared:
        return "Undecided: there is nothing to compare"
    if not gain.requests.differing:
        return f"{VERDICTS[gain.verdict]}: the picks are the same on all {_requests(gain)}"
    return _size(gain) + _counts(gain)


def _requests(gain: Gain) -> str:
    return counted(
        gain.requests.compared, "colliding request" if gain.only_collisions else "request"
    )


def _size(gain: Gain) -> str:
    is_sized = gain.change.value is not None
    return _bare_size(gain) + (
        " on colliding requests" if gain.only_collisions and is_sized else ""
    )


def _bare_size(gain: Gain) -> str:
    value, low, high = gain.change.value or 0, gain.change.low or 0, gain.change.high or 0
    if gain.verdict == "better":
        return f"Better by {points(value)} points ({points(low)} to {points(high)})"
    if gain.verdict == "worse":
        return f"Worse by {points(-value)} points ({points(-high)} to {points(-low)})"
    if gain.verdict == "no-worse":
        return f"No worse within {margin_text(gain.margin)}, at {change_text(gain.change)}"
    if gain.change.value is None:
        return "Undecided"
    if fair_change(gain).value is None:
        return f"Undecided, between {points(low, '+')} and {points(high, '+')} points"
    return f"Undecided, at {change_text(gain.change)}"


def _counts(gain: Gain) -> str:
    requests = gain.requests
    reviewed = requests.differing - requests.unlabelled
    if not reviewed:
        return f": the {differing_text(gain)}"
    found = f": fixed {counted(requests.fixed, 'request')} and broke {requests.broken:,}"
    return f"{found}, of the {reviewed:,} reviewed" if requests.unlabelled else found


def _harm(gain: Gain, harmed: Sequence[ActionAtRisk]) -> str:
    first, *others = harmed
    if gain.verdict in ("better", "no-worse"):
        found = f"{_size(gain)}, but {action_finding(first)}."
    else:
        found = f"{_found(gain)}. {capitalized(action_finding(first))}."
    return f"{found} It also breaks {_names(others)}." if others else found


def _caveats(gain: Gain) -> Iterator[str]:
    for obstacle in filter(_UNSEEN.__contains__, gain.obstacles):
        yield f"{capitalized(obstacle_text(obstacle, gain))}. {_UNSEEN[obstacle]}"
    if gain.unclear:
        yield f"{counted(gain.unclear, 'request')} {_were(gain.unclear)} unclear."
    if gain.until:
        yield f"That is for the traffic until {gain.until:%Y-%m-%d %H:%M} UTC."
    if gain.unreviewable:
        requests = counted(gain.unreviewable, "request")
        yield f"{requests} cannot be reviewed, for lack of the text or of a pick."


def _advice(gain: Gain, actions: Sequence[ActionAtRisk]) -> Iterator[str]:
    if gain.verdict == "undecided":
        yield what_would_help(gain)
    elif gain.verdict != "worse":
        yield from _open_actions(actions)


def what_would_help(gain: Gain) -> str:
    waiting = gain.phrases.differing - gain.phrases.labelled
    if gain.needs == "text":
        return "It needs requests that come with their text."
    if gain.needs == "traffic":
        more = f"about {roughly(gain.about):,} more requests" if gain.about else "more requests"
        return f"Labels cannot settle it: it needs {more}."
    if gain.about and gain.about < waiting:
        return f"About {counted(roughly(gain.about), 'more label')} may settle it."
    if gain.about or waiting <= 40:
        return f"Review {counted(waiting, 'phrase')} to learn more."
    return "It needs labels: a few dozen often settle it."


def _open_actions(actions: Sequence[ActionAtRisk]) -> Iterator[str]:
    unsettled = [action for action in actions if action.state == "open"]
    if moved := [action for action in unsettled if action.moved]:
        yield f"It may break {_names(moved)}."
    if unknown := [action for action in unsettled if not action.moved]:
        yield f"No request went to the protected {_names(unknown)}."


def obstacle_text(obstacle: Obstacle, gain: Gain) -> str:
    return {
        "nothing-compared": "there is nothing to compare",
        "worse": "it is worse",
        "harmed": f"it breaks {_few(gain.harmed)}",
        "lacking": "the new side lacks too many requests, and was not said to be sampled",
        "hidden-picks": "more of its routes than of its baseline's lack the old router's pick",
        "no-text": "most differing requests are left out, since their users never send text",
        "other-points": "its picks also differ at other points, which are left out",
        "second-picks": "the new file repeats requests with other picks, which are left out",
        "unreviewed": "the first phrases of the queue are not labelled",
        "margin": f"a loss of over {margin_text(gain.margin)} is not ruled out",
        "open-action": f"harm to {_few(gain.open)} is not ruled out",
    }[obstacle]


def left_out_notes(left_out: LeftOut, old: str, new: str) -> Iterator[str]:
    reasons = {
        f"that {new} lacks": left_out.only_old,
        f"that only {new} has": left_out.only_new,
        f"with no pick of {old}": left_out.no_old_pick,
        f"on which {new} cannot be replayed": left_out.no_new_pick,
        "at other points than the plan's": left_out.other_points,
        f"of people who never send text ({_few(left_out.people_without_text, 20)})": (
            left_out.without_text
        ),
    }
    for reason, requests in reasons.items():
        if requests:
            yield f"Left out: {counted(requests, 'request')} {reason}."


def what_would_compare(left_out: LeftOut, old: str, new: str) -> str:
    if left_out.without_text:
        return "Nobody sends the text of their requests, without which none can be reviewed."
    if left_out.only_old or left_out.only_new:
        return f"No request of {old} is in {new}. Routes pair by their text."
    if left_out.no_new_pick:
        return "These requests lack the scores, ranks or labels that the strategy reads."
    if left_out.no_old_pick:
        return (
            "No pick departs from its first candidate, and no route names the old router's pick. "
            "Log that as `firstMatch`, log the new pick as a `shadow` beside the served route, or "
            "compare two experiments on the same requests."
        )
    return "No pick has been recorded here. Choose another experiment, point or time range."


def action_name(action: ActionAtRisk) -> str:
    return "doing nothing" if action.action == "nothing" else action.action


def _names(actions: Sequence[ActionAtRisk]) -> str:
    return _few([action_name(action) for action in actions])


def _few(names: Sequence[str], most: int = _NAMED_ACTIONS) -> str:
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} others"]
    return listed(names) if names else ""


def _were(number: int) -> str:
    return "was" if number == 1 else "were"


def roughly(number: int) -> int:
    return int(float(f"{number:.2g}"))
