"""A bank's simulated router, whose new version is better overall and loses one action."""

from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

from formats.labels import LabelRow
from formats.times import DAY_MS, HOUR_MS

OLD, NEW = "bank-v1", "bank-v2"
DAYS = 7

# Follows the built-in plan's text, and uses its criteria.
PLAN = f"""
[[experiments]]
id = "{OLD}"
title = "A bank's router, by keywords"
point = "router"
strategy = "keywords"
status = "complete"
success = ["rate-measured"]

[[experiments]]
id = "{NEW}"
title = "A bank's router, by embeddings"
point = "router"
strategy = "embeddings"
status = "running"
baseline = "{OLD}"
hypothesis = "Embeddings understand requests that have none of the keywords."
success = ["better"]
abort = ["worse", "more-failures"]
"""

_USERS = 40
_REQUESTS_A_DAY = 160
_WORDINGS = ("{}", "hi, {}", "please help, {}", "{}, thanks")


class Request(NamedTuple):
    text: str
    meant: str
    old_pick: str
    new_pick: str
    weight: int


def _both_right(text: str, meant: str) -> Request:
    return Request(text, meant, old_pick=meant, new_pick=meant, weight=20)


def _fixed(text: str, meant: str, old_pick: str) -> Request:
    return Request(text, meant, old_pick=old_pick, new_pick=meant, weight=4)


def _broken(text: str, meant: str, new_pick: str) -> Request:
    return Request(text, meant, old_pick=meant, new_pick=new_pick, weight=2)


_REQUESTS = (
    _both_right("what is my balance", "check_balance"),
    _both_right("show my last payments", "recent_transactions"),
    _both_right("pay the electricity bill", "pay_bill"),
    _both_right("transfer 50 to my savings", "transfer_money"),
    _both_right("I need a new card", "replace_card"),
    _both_right("where is the nearest branch", "find_branch"),
    _both_right("dispute a charge", "dispute_charge"),
    _fixed("has my salary arrived", "recent_transactions", old_pick="check_balance"),
    _fixed("did my transfer go through", "recent_transactions", old_pick="transfer_money"),
    _fixed("top up my joint account", "transfer_money", old_pick="check_balance"),
    _fixed("pay my sister back", "transfer_money", old_pick="pay_bill"),
    _fixed("I was billed twice", "dispute_charge", old_pick="pay_bill"),
    _fixed("I never made this payment", "dispute_charge", old_pick="recent_transactions"),
    _fixed("how much is left on my card", "check_balance", old_pick="replace_card"),
    _fixed("where can I pay in cash", "find_branch", old_pick="pay_bill"),
    _broken("I lost my card", "report_lost_card", new_pick="replace_card"),
    _broken("somebody stole my card", "report_lost_card", new_pick="replace_card"),
    _broken("my card has gone missing", "report_lost_card", new_pick="replace_card"),
)


def records(start: int, seed: int) -> Iterator[dict[str, Any]]:
    """Route and outcome records. Half of the users get each version."""
    random = Random(seed)
    weights = [request.weight for request in _REQUESTS]
    for number in range(DAYS * _REQUESTS_A_DAY):
        (request,) = random.choices(_REQUESTS, weights)
        user = random.randrange(_USERS)
        time = start + number // _REQUESTS_A_DAY * DAY_MS + 8 * HOUR_MS
        time += random.randrange(12 * HOUR_MS)
        whose = {"requestId": f"bank-{number}", "user": f"simulated-customer-{user + 1}"}
        is_new = user % 2 == 1
        yield whose | {
            "type": "route",
            "time": time,
            "experiment": NEW if is_new else OLD,
            "strategy": "embeddings" if is_new else "keywords",
            "text": random.choice(_WORDINGS).format(request.text),
            "chosen": request.new_pick if is_new else request.old_pick,
            "firstMatch": request.old_pick,
            "elapsedMs": round(random.uniform(12, 30) if is_new else random.uniform(8, 20), 1),
        }
        yield whose | {"type": "outcome", "time": time + 1500, "success": random.random() > 0.005}


def labels() -> list[LabelRow]:
    """What a review of the differing picks would have said."""
    return [
        LabelRow(wording.format(request.text), request.meant)
        for request in _REQUESTS
        if request.old_pick != request.new_pick
        for wording in _WORDINGS
    ]
