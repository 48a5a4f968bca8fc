"""Labels as stored data: who said what, in every store, and for as long as their requests."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from analytics.review.erasing import erasing_labels
from analytics.review.labelling import record_labels, withdraw_label
from analytics.review.labels import list_labels, read_labels
from formats.labels import LabelRow
from formats.times import DAY_MS, now_ms
from tests.review.traffic import NEW, OLD, THIRD, flip, flips, gain, label
from tests.support import local
from tests.support.local import forget, load
from tests.support.processes import eventually
from tiebreak.settings import Settings


def standing(workspace):
    return {each.text: each.action for each in list_labels(workspace).labels}


def route(user, text, days_ago=0, candidates=(OLD, NEW)):
    return {
        "type": "route",
        "time": now_ms() - days_ago * DAY_MS,
        "requestId": text,
        "user": user,
        "text": text,
        "candidates": candidates,
        "chosen": candidates[-1],
    }


def test_each_authors_latest_stands_and_among_authors_the_most_common(workspace):
    load(workspace, [flip(0, "pause")])
    for action in (NEW, OLD, NEW):
        assert label(workspace, "pause", action).accepted == 1
    assert label(workspace, "Pause!", NEW).duplicates == 1
    assert gain(workspace).requests.fixed == 1

    label(workspace, "PAUSE", OLD, "bob")
    (disputed,) = list_labels(workspace, disputed=True).labels
    assert (disputed.action, [each.action for each in disputed.opinions]) == ("unclear", [NEW, OLD])
    assert (gain(workspace).requests.fixed, gain(workspace).phrases.labelled) == (0, 0)

    label(workspace, "pause", OLD, "cy")
    assert (standing(workspace), gain(workspace).requests.broken) == ({"pause": OLD}, 1)
    for author in ("bob", "cy"):
        withdraw_label(workspace, "pause", author)
    assert standing(workspace) == {"pause": NEW}
    first = read_labels(workspace).history["pause"][1]
    assert read_labels(workspace).as_of(first.time + 1).standing["pause"].action == OLD


def test_a_files_authors_are_weighed_and_rows_without_one_must_agree(cli, tmp_path):
    rows = [f"1,kim,wake me,{NEW}", f"2,lee,wake me,{NEW}", f"3,max,Wake me!,{OLD}"]
    (file := tmp_path / "l.csv").write_text("\n".join(["id,x,text,action", *rows]))
    refused = cli("label", "--file", file, "--json")
    assert (refused.code, refused.json["accepted"], refused.json["rejected"]) == (1, 0, 3)
    assert "'wake me' contradict each other" in refused.err
    file.write_text("\n".join(["id,Annotator,text,action", *rows]))
    assert cli("label", "--file", file).code == 0
    (stored,) = cli("labels", "--json").json["labels"]
    assert (stored["action"], len(stored["opinions"])) == (NEW, 3)


def test_a_person_outranks_a_model_whose_labels_are_never_exported_as_peoples(cli):
    for text in ("pause", "mute"):
        cli("label", text, OLD, "--model", "ann")
    cli("label", "pause", NEW, "--author", "ann")
    listed = cli("labels", "--json").json["labels"]
    assert {(one["text"], one["action"], one["model"], one["disputed"]) for one in listed} == {
        ("pause", NEW, False, False),
        ("mute", OLD, True, False),
    }
    assert "mute" not in cli("labels", "--csv").out


def test_a_kind_is_kept_apart_from_an_action_of_its_name_even_through_a_file(
    workspace, cli, tmp_path
):
    def kinds():
        return {
            one["text"]: (one["kind"], one["options"])
            for one in cli("labels", "--json").json["labels"]
        }

    load(workspace, [route("ada", "hm", candidates=(OLD, "none"))])
    rows = [
        LabelRow("a", "None"),
        LabelRow("b", "none", 2, "none", [OLD]),
        LabelRow("c", "nothing"),
    ]
    record_labels(workspace, rows, "ann")
    assert kinds() == {"a": ("action", []), "b": ("none", [OLD]), "c": ("nothing", [])}
    (file := tmp_path / "l.csv").write_text(cli("labels", "--csv").out, "utf-8")
    assert cli("label", "--file", file, "--json").json["duplicates"] == 3


def test_the_labels_of_one_file_are_listed_by_their_text(workspace):
    texts = [f"phrase {number:04}" for number in range(5000)]
    record_labels(workspace, [LabelRow(text, "none", 1) for text in texts], "ada")
    assert list(standing(workspace)) == texts


def test_a_secret_is_masked_and_still_finds_its_request(workspace):
    said = "log in with sk-Abcdefgh12345678"
    load(workspace, [flip(0, said)])
    label(workspace, said, NEW)
    assert standing(workspace) == {"log in with ******": NEW}
    assert gain(workspace).requests.fixed == 1


@pytest.mark.parametrize("kind", ["embedded", "mongo"])
def test_writers_at_once_lose_nothing_and_a_backup_has_it_all(
    kind, request, tmp_path, cli, monkeypatch
):
    if kind == "mongo":
        monkeypatch.setenv("TIEBREAK_STORE", request.getfixturevalue("mongo_url"))
    first, second = (Settings().open_workspace() for _ in range(2))
    with closing(first.store), closing(second.store), ThreadPoolExecutor(4) as pool:
        load(first, flips(20))
        second.refresh()
        assert gain(first).phrases.labelled == 0
        work = [((first, second)[n % 2], f"phrase {n // 2}", NEW, f"by {n % 2}") for n in range(40)]
        list(pool.map(lambda each: label(*each), work))
        assert gain(first).phrases.fixed == gain(second).phrases.fixed == 20
    before = cli("labels", "--json").json
    assert {len(each["opinions"]) for each in before["labels"]} == {2}
    cli("backup", tmp_path / "backup")
    monkeypatch.delenv("TIEBREAK_STORE", raising=False)
    monkeypatch.setenv("TIEBREAK_HOME", str(tmp_path / "restored"))
    cli("restore", tmp_path / "backup")
    assert cli("labels", "--json").json == before


def test_forget_takes_the_phrases_that_nobody_else_typed(workspace, cli):
    own = [route("ada", "my diary"), route("ada", "my letters", candidates=[THIRD])]
    load(workspace, [*own, route("ada", "pause"), route("bob", "Pause.")])
    label(workspace, ["my diary", "my letters", "pause", "not typed yet"], NEW)
    label(workspace, "pause", OLD, "ada")
    assert len(standing(workspace)) == 4
    assert cli("forget", "ada").code == 0
    assert standing(workspace) == {"pause": NEW, "not typed yet": NEW}
    assert "was forgotten" in cli("label", "pause", OLD, "--author", "ada").err


def test_a_forget_that_died_after_its_events_still_takes_the_labels(workspace, cli):
    load(workspace, [route("ada", "my diary")])
    label(workspace, "my diary", NEW)

    def die():
        with erasing_labels(workspace):
            forget(workspace, "ada")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        die()
    assert cli("forget", "ada").code == 0
    assert standing(workspace) == {}


def test_retention_takes_a_label_with_its_last_request(workspace, home):
    load(workspace, [route("a", "old", 40), route("a", "pause", 40), route("b", "pause")])
    label(workspace, ["old", "pause", "not typed yet"], NEW)
    with local.service(home, retention_days=30):
        eventually(lambda: standing(workspace).keys() == {"pause", "not typed yet"})
