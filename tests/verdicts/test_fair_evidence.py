"""A verdict rests neither on one person counted twice, nor on what had not happened yet."""

from analytics.verdicts.current import current_verdicts
from analytics.verdicts.decisions import record_decision
from formats.times import DAY_MS
from tests.support.events import LOCAL, PLAYER, T0, collision, envelope, logged, request
from tests.support.local import load


def verdict(workspace, experiment, until=None):
    return current_verdicts(workspace, experiment, until).verdicts[0]


def test_events_from_nobody_are_no_second_opinion_on_their_session(workspace):
    def pick(n, name, chosen, **fields):
        at = n % 3 * DAY_MS + n
        fields |= {"strategy": "score-rank", "chosen": chosen, "request": f"pause {n}"}
        return collision(at, f"{name}{n}", "E2.1", **fields)

    events = [logged(pick(n, "ada", LOCAL), "ada") for n in range(60)]
    events += [logged(pick(n, "bo", PLAYER, sessionId="2"), "bo") for n in range(60)]
    events += [pick(n, "probably-ada", LOCAL) for n in range(10)]
    load(workspace, events)
    record_decision(workspace.store, workspace.plan, "E2.1", "sign-off", author="a", note="ok")
    found = verdict(workspace, "E2.1")
    assert [each.tester for each in found.missing if each.kind == "one-tester"] == ["ada"]


def test_an_earlier_verdict_knows_nothing_of_later_rounds_and_feedback(workspace):
    def asked(at):
        return logged(collision(at, "r", "E2.5", strategy="user-clarify", chosen=None))

    down = envelope("userFeedback", DAY_MS, requestId="r", rating="down", category="wrong-agent")
    load(workspace, [request(0, "r"), asked(1), asked(DAY_MS), down])
    then, now = verdict(workspace, "E2.5", T0 + DAY_MS), verdict(workspace, "E2.5")
    misroutes = [
        next(rate.with_repeats for rate in found.rates if rate.metric == "misroute-rate")
        for found in (then, now)
    ]
    assert (then.verdict, now.verdict, misroutes) == ("hold", "abort", [0, 1])
