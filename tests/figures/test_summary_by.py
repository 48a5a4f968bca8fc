from tests.changes.routes import WINDOW, planted, week
from tests.support.local import load


def tallies(groups, figure):
    rates = {each["group"]: each[figure] for each in groups}
    return {group: (rate["hits"], rate["of"]) for group, rate in rates.items()}


def test_a_summary_is_split_and_narrowed_by_any_key(api, cli):
    load(api.workspace, [*planted(), *week(1, "bo", 80, 0, ["alone"])])

    def groups(by, **filters):
        query = {"experiment": "trial", **WINDOW, **filters}
        return api.get("/v1/summary", params=query | {"by": by}).json()["groups"]

    days = groups("day", tester="bo")
    assert (len(days), sum(each["requests"] for each in days)) == (7, 200)
    assert sum(each["events"] for each in days) == 120
    expected = {"ada": (12, 120), "bo": (48, 200), "cy": (36, 360)}
    assert tallies(groups("tester"), "misroutes") == expected
    assert tallies(groups("tester"), "failures") == expected
    assert tallies(groups("pair", tester="bo"), "misroutes") == {
        "(No pair)": (0, 80),
        "alarm / timer": (4, 40),
        "list / note": (4, 40),
        "music / radio": (40, 40),
    }
    music = groups("tester", pair="radio / music")
    assert tallies(music, "failures")["bo"] == (40, 40)
    assert tallies(music, "collisionRate")["bo"] == (40, 200)
    assert groups("day", tester="nobody") == []
    assert groups("day", kind="fuzzy") == []

    flags = ("--pair", "music / radio", "--since", WINDOW["since"], "--until", WINDOW["until"])
    assert cli("summary", "trial", "--by", "tester", *flags, "--json").json["groups"] == music
    assert "100.0%" in cli("summary", "trial", "--by", "tester", *flags).out
