"""The read API and the commands that print the same things."""

import pytest

from tests.support.events import LOCAL, T0, collision, envelope, jsonl, logged, otel, request
from tests.support.local import load
from tests.support.processes import eventually

AWKWARD = "<script>|](../\x1b[31m[bold]"
FEEDBACK = envelope("userFeedback", 9, requestId="a", rating="down", category="wrong-agent")
EVENTS = [
    *(request(0, "a"), logged(collision(1, "a", chosen=LOCAL)), FEEDBACK, otel(FEEDBACK)),
    logged(collision(2, "b", request="Play Jazz", kind="llmSelect"), "bo"),
    collision(2, "c", AWKWARD, request=AWKWARD),
    envelope("unread:event", 3),
]


@pytest.fixture
def loaded(api):
    load(api.workspace, EVENTS)
    return api


def test_posted_events_appear_without_being_asked_for(api):
    assert api.get("/v1/experiments").json()["experiments"] == []
    api.post("/v1/events", content=jsonl(EVENTS))
    found = eventually(lambda: api.get("/v1/experiments").json()["experiments"])
    assert [each["id"] for each in found] == [AWKWARD, "E1.2"]


@pytest.mark.parametrize(
    ("command", "route"),
    [
        ("events --experiment e1.2", "/v1/events?experiment=e1.2"),
        ("summary E1.2 --by tester", "/v1/summary?by=tester&experiment=E1.2"),
        ("request a", "/v1/requests/a"),
        ("testers", "/v1/testers"),
        ("inventory", "/v1/inventory"),
        ("quarantine", "/v1/quarantine"),
    ],
)
def test_a_command_and_its_route_give_the_same_json(loaded, cli, command, route):
    assert cli(*command.split(), "--json").json == loaded.get(route).json()
    assert cli(*command.split()).code == 0


def test_one_experiment(loaded, cli):
    (printed,) = cli("summary", "E1.2", "--json").json["experiments"]
    assert loaded.get("/v1/experiments/e1.2").json() == printed
    assert (
        loaded.get("/v1/experiments/%3Cscript%3E%7C%5D(..%2F%1B%5B31m%5Bbold%5D").json()["events"]
        == 1
    )
    planned = loaded.get("/v1/experiments/E2.4").json()
    assert (planned["events"], [point["kind"] for point in planned["points"]]) == (0, ["llmSelect"])
    assert loaded.get("/v1/experiments/E9").status_code == 404
    assert cli("summary", "E9").code == 1


@pytest.mark.parametrize(
    ("query", "events"),
    [
        (f"since={T0 + 2}", 2),
        (f"until={T0 + 2}", 1),
        ("since=2026-05-11&until=2026-05-12", 3),
        ("since=2026-05-11T14:00:00.002+02:00", 2),
        ("until=2026-05-11", 0),
    ],
)
def test_windows(loaded, query, events):
    experiments = loaded.get(f"/v1/experiments?{query}").json()["experiments"]
    assert sum(each["events"] for each in experiments) == events


@pytest.mark.parametrize(
    ("since", "cause"),
    [("yesterday", "ISO 8601"), ("2026-05-11T12:00", "no time zone"), ("2027-01-01", "later than")],
)
def test_a_bad_window_names_its_cause(api, cli, since, cause):
    response = api.get("/v1/experiments", params={"since": since, "until": "2026-06-01"})
    assert response.status_code == 400
    assert cause in response.json()["detail"]
    assert cli("summary", "--since", since, "--until", "2026-06-01").code == 2


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"experiment": "E1.2"}, "ba"),
        ({"kind": "llmSelect"}, "b"),
        ({"tester": "ada"}, "a"),
        ({"request": "jazz"}, "b"),
        ({"request": "](../"}, "c"),
        ({"diverged": True}, "a"),
        ({"schema": ["player", "localPlayer"], "tester": "bo"}, "b"),
        ({"schema": "play"}, ""),
        ({"metric": "misroute-rate"}, "a"),
        ({"chosen": "localPlayer.pause", "firstMatch": "player.pause"}, "a"),
        ({"action": "localPlayer.pause", "experiment": "E1.2", "minMs": 0.5}, "ba"),
        ({"action": "localPlayer.pau"}, ""),
        ({"maxMs": 0.5}, ""),
    ],
)
def test_event_filters(loaded, query, expected):
    events = loaded.get("/v1/events", params=query).json()["events"]
    assert "".join(event["requestId"] for event in events) == expected


def test_pages_neither_skip_nor_repeat_while_events_arrive(api):
    load(api.workspace, [collision(n // 3, f"r{n}") for n in range(10)])
    seen, cursor = [], ""
    while cursor is not None:
        page = api.get("/v1/events", params={"limit": 4, "cursor": cursor}).json()
        seen, cursor = seen + page["events"], page["nextCursor"]
        load(api.workspace, [collision(100 + len(seen), "newer")])
    assert sorted(event["requestId"] for event in seen) == [f"r{n}" for n in range(10)]
    assert seen[0]["requestId"] == "r9"
    assert api.get("/v1/events", params={"cursor": "nonsense"}).status_code == 400


def test_a_request_tells_each_step_once(loaded):
    steps = loaded.get("/v1/requests/a").json()["steps"]
    assert [(step["name"], step["detail"]) for step in steps] == [
        ("request:received", ""),
        ("userFeedback", "rated bad (wrong agent)"),
    ]


def test_an_event_that_no_analysis_reads_is_counted(loaded):
    counts = {row["name"]: row["records"] for row in loaded.get("/v1/inventory").json()["events"]}
    assert counts["unread:event"] == 1


@pytest.mark.parametrize("command", ["summary", "events"])
def test_users_text_stays_text_in_the_terminal(loaded, cli, command):
    assert "<script>|](../\\x1b[31m[bold]" in cli(command).out


def test_import_says_where_a_line_went_wrong(cli, tmp_path):
    (folder := tmp_path / "sessions" / "1").mkdir(parents=True)
    (folder / "collision-events.jsonl").write_bytes(jsonl([collision(), collision(elapsedMs=-1)]))
    (folder / "notes.txt").write_text("not for Tiebreak")
    (folder / "data.json").write_text('{"private": "settings"}')
    (folder / "empty.jsonl").touch()
    run = cli("import", tmp_path / "sessions", "--json")
    assert (run.code, run.json["accepted"], run.json["rejected"]) == (1, 1, 1)
    assert "collision-events.jsonl:2: elapsedMs" in run.err
    assert "collision-events.jsonl:2: elapsedMs" in cli("quarantine").out
    assert ("data.json: passed over" in run.err, "empty.jsonl: holds no" in run.err) == (True, True)
    assert "no known format" in cli("import", folder / "data.json").err
    assert "is not a file or a folder" in cli("import", tmp_path / "absent").err


def test_a_bad_setting_is_named(cli, monkeypatch):
    monkeypatch.setenv("TIEBREAK_REFRESH_SECONDS", "soon")
    run = cli("summary")
    assert run.code == 1
    assert "TIEBREAK_REFRESH_SECONDS" in run.err
