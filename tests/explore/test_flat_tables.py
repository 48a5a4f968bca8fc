import pytest

from tests.changes.routes import ALARM, planted
from tests.explore.shapes import tie
from tests.review.traffic import NEW, flips, label
from tests.support.events import T0, config, envelope, logged, otel, request
from tests.support.local import load

ACTION = "action:completed"


@pytest.fixture
def sql(cli):
    def rows(text, *flags):
        run = cli("sql", text, *flags, "--json")
        assert run.code == 0, run.err
        return run.json["rows"]

    return rows


def test_daily_counts_add_up_to_the_rates(workspace, sql):
    typeagent = [request(0, "r0"), logged(tie(0, "a.x", "b.x")), request(86_400_000, "quiet")]
    typeagent += [config(86_400_001, "telemetry emit", "off"), request(86_400_002, "unwatched")]
    load(workspace, [*planted(), *typeagent])
    counts = "requests collided events picks diverged ratable misrouted ended failed"
    sums = ", ".join(f"SUM({each}) AS {each}" for each in counts.split())

    assert sql(f"SELECT {sums} FROM daily", "--experiment", "trial") == [
        [960, 960, 960, 960, 132, 960, 132, 960, 132]
    ]
    days = "SELECT day, requests, collided FROM daily WHERE kind = 'grammarMatch' ORDER BY day"
    assert sql(days) == [["2026-05-11", 1, 1], ["2026-05-12", 1, 0]]


def test_each_action_is_one_row_whatever_its_copies(workspace, sql):
    ran = {"requestId": "r0", "schemaName": "a.part", "actionName": "x"}
    actions = [envelope(ACTION, at, success=at > 5, **ran) for at in (5, 5000)]
    route = {"type": "route", "time": T0 + 9000, "requestId": 1, "candidates": ["chat"]}
    outcome = {"type": "outcome", "time": T0 + 9001, "requestId": 1, "success": False}
    routes = [route | {"chosen": "chat"}, outcome, route | {"requestId": 2}]
    load(workspace, [request(0, "r0"), *actions, *map(otel, actions), *routes], "ada")

    query = "SELECT tester, schema_name, action_name, success FROM actions ORDER BY timestamp"
    expected = [["ada", "a.part", "x", False], ["ada", "a.part", "x", True]]
    assert sql(query) == [*expected, ["ada", "chat", "", False]]
    assert sql(query, "--since", T0 + 6, "--until", T0 + 9000) == expected[1:]


def test_labels_join_on_the_phrase_and_verdicts_are_those_of_the_command(workspace, sql, cli):
    load(workspace, flips(3))
    label(workspace, ["Phrase 1!", "phrase 2"], NEW)

    joined = "SELECT request, action, author FROM collisions JOIN labels USING (phrase)"
    assert sorted(sql(joined)) == [["phrase 1", NEW, "ann"], ["phrase 2", NEW, "ann"]]
    assert sql("SELECT experiment, verdict, reason FROM verdicts") == [
        [each["id"], each["verdict"], each["reason"]]
        for each in cli("verdicts", "--json").json["verdicts"]
    ]
    assert sql("SELECT phrases_fixed, events FROM verdicts", "--experiment", "e2.1") == [[2, 3]]


def test_requests_that_share_an_id_are_kept_apart(workspace, cli):
    route = {"type": "route", "time": T0, "requestId": 1, "candidates": ALARM, "chosen": ALARM[0]}
    outcome = {"type": "outcome", "time": T0 + 1, "requestId": 1, "rating": "wrong-action"}
    routes = [route | {"user": user, "text": f"by {user}"} for user in ("ada", "bo")]
    load(workspace, [*routes, outcome | {"user": "bo"}])

    assert [row[1] for row in cli("query", "misroutes", "--json").json["rows"]] == ["by bo"]
    assert cli("query", "events-by-point", "--json").json["rows"][0][-2:] == [2, 2]


@pytest.mark.parametrize(
    "text",
    [
        "DELETE FROM collisions",
        "/* all */ -- tidy up\ndelete from collisions where tester = 'ada'",
        "WITH a AS (SELECT 1) DELETE FROM collisions",
        "TRUNCATE TABLE requests",
        "CREATE TABLE copy AS SELECT * FROM requests",
    ],
)
def test_sql_that_writes_is_refused(cli, text):
    run = cli("sql", text)
    assert (run.code, run.out, "can only be read" in run.err) == (1, "", True)


def test_sql_may_speak_of_deleting(sql):
    assert sql("SELECT 'delete from' AS \"delete from\" -- delete from") == [["delete from"]]
