from tests.changes.routes import WINDOW, planted, week
from tests.support.local import load


def tallies(groups, figure):
    rates = {each["group"]: each["points"][0][figure] for each in groups}
    return {group: (rate["hits"], rate["of"]) for group, rate in rates.items()}


def test_breakdowns_take_filters_and_pairs(api, cli):
    load(api.workspace, [*planted(), *week(1, "bo", 80, 0, ["alone"])])

    def groups(by, **filters):
        query = {"experiment": "trial", **WINDOW, **filters}
        return api.get(f"/v1/breakdowns/{by}", params=query).json()["groups"]

    days = groups("day", tester="bo")
    assert (len(days), sum(each["requests"] for each in days)) == (7, 200)
    assert sum(each["events"] for each in days) == 120
    expected = {"ada": (12, 120), "bo": (48, 120), "cy": (36, 360)}
    assert tallies(groups("tester"), "misroutes") == expected
    assert tallies(groups("tester"), "failures") == expected
    assert tallies(groups("pair", tester="bo"), "misroutes") == {
        "alarm / timer": (4, 40),
        "list / note": (4, 40),
        "music / radio": (40, 40),
    }
    music = groups("tester", pair="radio / music")
    assert tallies(music, "failures")["bo"] == (40, 40)
    assert tallies(music, "collisionRate")["bo"] == (40, 200)
    assert groups("day", tester="nobody") == []
    assert all(each["points"] == [] for each in groups("day", kind="fuzzy"))

    flags = ("--pair", "music / radio", "--since", WINDOW["since"], "--until", WINDOW["until"])
    assert cli("breakdown", "tester", "trial", *flags, "--json").json["groups"] == music
    assert "40 of 40" in cli("breakdown", "tester", "trial", *flags).out
