"""A running service follows its plan, from a file or the store."""

import pytest

from store.plan import store_plan
from tests.support.events import collision, jsonl
from tests.support.local import service
from tests.support.processes import eventually

WARNING = "the last good plan is still in force"


def plan(*ids):
    tables = (
        f'[[experiments]]\nid = "{id_}"\npoint = "grammarMatch"\nstrategy = "score-rank"\n'
        'success = ["fine"]\n'
        for id_ in ids
    )
    return 'format = 1\n[criteria.fine]\nmetric = "sign-off"\n' + "".join(tables)


def events_by_experiment(api):
    verdicts = api.get("/v1/verdicts").json()["verdicts"]
    return {each["id"]: each["collisions"] for each in verdicts}


@pytest.fixture
def file(tmp_path):
    (file := tmp_path / "plan.toml").write_text(plan("Old"))
    return file


def test_an_edit_applies_without_a_restart_or_a_new_event(home, file):
    with service(home, plan=file) as api:
        api.post("/v1/events", content=jsonl([collision(tag="new")]))
        eventually(lambda: api.get("/v1/experiments").json()["experiments"])
        file.write_text(plan("NEW"))
        eventually(lambda: events_by_experiment(api) == {"NEW": 1})


@pytest.mark.parametrize("broken", ["<b>[[", "", None], ids=["mistyped", "emptied", "deleted"])
def test_a_broken_edit_leaves_the_last_good_plan_and_a_warning(home, file, broken):
    def failure():
        jobs = api.get("/v1/jobs").json()["jobs"]
        return next((each["failure"] for each in jobs if each["name"] == "plan"), None)

    with service(home, plan=file) as api:
        file.unlink() if broken is None else file.write_text(broken)
        assert "plan.toml" in eventually(failure)
        assert WARNING in api.get("/").text
        assert events_by_experiment(api) == {"Old": 0}

        file.write_text(plan("Old", "Other"))
        eventually(lambda: "Other" in events_by_experiment(api))
        assert WARNING not in api.get("/").text


def test_a_worker_starts_while_the_plan_is_broken(home, file):
    with service(home, plan=file, ingest_workers=1) as api:
        file.write_text("[[")
        api.post("/v1/events", content=jsonl([collision()]))
        eventually(lambda: api.get("/v1/experiments").json().get("experiments"), 30)


def ids(cli):
    return [verdict["id"] for verdict in cli("verdicts", "--json").json["verdicts"]]


def test_an_applied_plan_reaches_a_running_service_and_every_command(cli, api, file):
    assert cli("plan", "apply", file).code == 0
    assert ids(cli) == ["Old"]
    eventually(lambda: events_by_experiment(api) == {"Old": 0})
    assert cli("plan", "show").out == plan("Old")

    file.write_text(plan("New"))
    assert "no longer judged or watched: Old" in cli("plan", "apply", file).err
    eventually(lambda: events_by_experiment(api) == {"New": 0})


def test_a_node_with_its_own_data_folder_has_it_too(cli, file, mongo_url, tmp_path, monkeypatch):
    monkeypatch.setenv("TIEBREAK_STORE", mongo_url)
    cli("plan", "apply", file)
    monkeypatch.setenv("TIEBREAK_HOME", str(tmp_path / "other"))
    assert ids(cli) == ["Old"]


def test_a_broken_plan_is_not_stored(cli, file):
    cli("plan", "apply", file)
    file.write_text(plan("New").replace("sign-off", "luck"))
    assert (cli("plan", "apply", file).code, ids(cli)) == (1, ["Old"])


def test_the_variable_wins_and_apply_says_so(cli, file, tmp_path, monkeypatch):
    monkeypatch.setenv("TIEBREAK_PLAN", str(file))
    (other := tmp_path / "other.toml").write_text(plan("Stored"))
    assert "TIEBREAK_PLAN wins" in cli("plan", "apply", other).err
    assert ids(cli) == ["Old"]


def test_a_backup_holds_it(cli, file, tmp_path, monkeypatch):
    cli("plan", "apply", file)
    assert cli("backup", tmp_path / "backup").code == 0
    monkeypatch.setenv("TIEBREAK_HOME", str(tmp_path / "other"))
    assert cli("restore", tmp_path / "backup").code == 0
    assert ids(cli) == ["Old"]


@pytest.mark.parametrize(
    ("stored", "is_replaced"),
    [(plan("Old").replace("sign-off", "gone"), True), ("format = 2", False)],
)
def test_a_stored_plan_that_cannot_be_read_is_never_passed_over(
    cli, api, workspace, file, stored, is_replaced
):
    store_plan(workspace.store, stored.encode(), None)
    for command in (["verdicts"], ["plan", "check"], ["serve", "--port", "0"]):
        run = cli(*command)
        assert (run.code, "the stored plan" in run.err) == (1, True)
    eventually(lambda: WARNING in api.get("/").text)

    cli("plan", "apply", file)
    assert cli("plan", "show").out == (plan("Old") if is_replaced else stored)
