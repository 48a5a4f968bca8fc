"""A running service follows its plan file."""

import pytest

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
    return {each["id"]: each["figures"]["events"] for each in verdicts}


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


def test_a_worker_starts_while_the_plan_is_broken(home, file, workspace):
    file.write_text("[[")
    with service(home, workspace, plan=file, ingest_workers=1) as api:
        api.post("/v1/events", content=jsonl([collision()]))
        eventually(lambda: api.get("/v1/experiments").json().get("experiments"), 30)
