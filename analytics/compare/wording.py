"""A comparison in words."""

from collections.abc import Iterator, Sequence

from analytics.compare.results import ActionAtRisk, Change, Gain, GainVerdict, LeftOut, Obstacle
from formats.labels import NOTHING
from formats.text_format import counted, listed

VERDICTS: dict[GainVerdict, str] = {
    "better": "Better",
    "no-worse": "No worse",
    "worse": "Worse",
    "undecided": "Undecided",
}

_NAMED_ACTIONS = 3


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


def differing_text(gain: Gain) -> str:
    requests = gain.requests
    return f"picks differ on {requests.differing:,} of {counted(requests.compared, 'request')}"


def sentence(gain: Gain, actions: Sequence[ActionAtRisk]) -> str:
    if not gain.requests.compared:
        return "Undecided: there is nothing to compare."
    if not gain.requests.differing:
        same = f"the picks are the same on all {counted(gain.requests.compared, 'request')}"
        return " ".join([f"{VERDICTS[gain.verdict]}: {same}.", *_open_actions(actions)])
    harmed = [action for action in actions if action.state == "harmed"]
    found = _size(gain) + (_harm(gain, harmed) if harmed else _counts(gain))
    return " ".join([found, *_caveats(gain), *_advice(gain, actions)])


def _size(gain: Gain) -> str:
    value, low, high = gain.change.value or 0, gain.change.low or 0, gain.change.high or 0
    if gain.verdict == "better":
        return f"Better by {points(value)} points ({points(low)} to {points(high)})"
    if gain.verdict == "worse":
        return f"Worse by {points(-value)} points ({points(-high)} to {points(-low)})"
    if gain.verdict == "no-worse":
        return f"No worse, at {change_text(gain.change)}"
    if gain.change.value is None:
        return "Undecided"
    return f"Undecided, at {change_text(gain.change)}"


def _counts(gain: Gain) -> str:
    requests = gain.requests
    reviewed = requests.differing - requests.unlabelled
    if not reviewed:
        return f": the {differing_text(gain)}."
    found = f": fixed {counted(requests.fixed, 'request')} and broke {requests.broken:,}"
    return f"{found}, of the {reviewed:,} reviewed." if requests.unlabelled else f"{found}."


def _harm(gain: Gain, harmed: Sequence[ActionAtRisk]) -> str:
    first, *others = harmed
    joint = "and" if gain.verdict in ("worse", "undecided") else "but"
    reviewed = counted(first.reviewed, "reviewed request")
    found = f", {joint} it breaks {_name(first)}: {first.broken:,} of its {reviewed}."
    return f"{found} It also breaks {_names(others)}." if others else found


def _caveats(gain: Gain) -> Iterator[str]:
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
        more = f"about {_roughly(gain.about):,} more requests" if gain.about else "more requests"
        return f"Labels cannot settle it: it needs {more}."
    if gain.about and gain.about < waiting:
        return f"About {counted(_roughly(gain.about), 'more label')} may settle it."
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
        f"of people who never send text ({_few(left_out.people_without_text, 20)})": (
            left_out.without_text
        ),
    }
    for reason, requests in reasons.items():
        if requests:
            yield f"Left out: {counted(requests, 'request')} {reason}."


def _name(action: ActionAtRisk) -> str:
    return "doing nothing" if action.action == NOTHING else action.action


def _names(actions: Sequence[ActionAtRisk]) -> str:
    return _few([_name(action) for action in actions])


def _few(names: Sequence[str], most: int = _NAMED_ACTIONS) -> str:
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} others"]
    return listed(names) if names else ""


def _were(number: int) -> str:
    return "was" if number == 1 else "were"


def _roughly(number: int) -> int:
    return int(float(f"{number:.2g}"))
