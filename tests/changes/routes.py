"""Two weeks of a router's records."""

from itertools import count

from formats.times import DAY_MS, parse_bound, to_iso

SINCE, UNTIL = "2026-06-08", "2026-06-15"
WINDOW = {"since": SINCE, "until": UNTIL}
ALARM, MUSIC, LISTS = (
    ["timer.set", "alarm.set"],
    ["music.play", "radio.play"],
    ["list.add", "note.add"],
)

_ids = count()


def week(number, user, n, hits=0, candidates=ALARM, text="{i}", **fields):
    """`n` routes in week 0 or 1. The first `hits` of them diverge, fail and are misrouted."""
    records = []
    for i in range(n):
        id_, hit = next(_ids), i < hits
        time = parse_bound(SINCE, "") + ((number - 1) * 7 + i % 7) * DAY_MS + id_
        own = {"requestId": id_, "user": user}
        route = {
            "type": "route",
            "time": to_iso(time),
            "experiment": "trial",
            "text": text and text.format(i=f"{candidates[0]} {i}"),
            "candidates": candidates,
            "chosen": candidates[-1 if hit else 0],
        }
        outcome = {"success": not hit, "rating": "wrong-action" if hit else "up"}
        records += [
            own | route | fields,
            own | outcome | {"type": "outcome", "time": to_iso(time + 1)},
        ]
    return records


def planted():
    """Everybody is at 10% on each pair, but for bo's music in the second week. Cy sends more."""
    return [
        record
        for number in (0, 1)
        for user in ("ada", "bo", "cy")
        for pair in (ALARM, MUSIC, LISTS)
        for n in [120 if (number, user) == (1, "cy") else 40]
        for hits in [40 if (number, user, pair) == (1, "bo", MUSIC) else n // 10]
        for record in week(number, user, n, hits, pair)
    ]
