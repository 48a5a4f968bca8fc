"""The same queue and labels in the terminal, over the API and through a spreadsheet."""

import csv
import io

import pytest

from analytics.review.labelling import rows_of_file
from analytics.review.picks import Selection
from analytics.review.queue import review_queue
from formats.errors import BadInput
from tests.dashboard.reading import Document, read
from tests.review.traffic import NEW, OLD, THIRD, flip, flips, gain, label
from tests.support.access import bearer, issue
from tests.support.local import load
from tiebreak.cli.review_prompt import ask_for_labels

AWKWARD = ["=1+1", 'say "hi", then; go', "two\nlines", "-5 degrees", "Zoë's café"]


def labels(cli):
    return {each["text"]: each["action"] for each in cli("labels", "--json").json["labels"]}


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_the_queue_goes_through_a_spreadsheet_and_back(workspace, cli, tmp_path, separator):
    load(workspace, [flip(n, text) for n, text in enumerate([*AWKWARD, "left empty"])])
    head, *rows = csv.reader(io.StringIO(cli("review", "--csv").out.removeprefix("\ufeff")))
    assert "'=1+1" in [row[0] for row in rows]
    for row in rows:
        row[1] = "" if row[0] == "left empty" else f" {NEW.upper()}"
    file = tmp_path / "saved.csv"
    with file.open("w", encoding="utf-8-sig", newline="") as saved:
        top = [["Review, week 20", "", "", ""], [], [each.title() for each in head], [""] * 4]
        csv.writer(saved, delimiter=separator).writerows([*top, *rows])
    assert cli("label", "--file", file, "--json").json["accepted"] == 5
    assert labels(cli) == dict.fromkeys(AWKWARD, NEW)
    assert cli("label", "--file", file, "--json").json["duplicates"] == 5
    assert [each["text"] for each in cli("review", "--json").json["cases"]] == ["left empty"]


def test_a_bad_row_is_named_and_the_rest_are_stored(workspace, cli, tmp_path):
    load(workspace, flips(4))
    rows = [
        "phrase 0,locl.pause",
        f'"phrase 1,{NEW}',
        f"phrase 2,{NEW}",
        "phrase 3,mute",
        f"?,{NEW}",
    ]
    (file := tmp_path / "l.csv").write_text("\n".join(["text,action", *rows, "alone", "new,None"]))
    run = cli("label", "--file", file, "--json")
    reasons = {each["line"]: each["reason"] for each in run.json["errors"]}
    assert (run.code, list(reasons)) == (1, [2, 3, 5, 6, 7])
    assert reasons[2].endswith(f"the nearest is {NEW}")
    assert reasons[5].endswith(f"the nearest is {THIRD}")
    assert labels(cli) == {"phrase 2": NEW, "new": "none"}
    assert "has had the text of 1 labelled phrase" in run.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("text,action\né,none".encode("utf-16"), "save the file as UTF-8"),
        ("text,action\né,none".encode("cp1252"), "save the file as UTF-8"),
        (b"PK\x03\x04", "save it as CSV"),
        (b"phrase,label\na,none", "Name it with --text. Its columns are: phrase, label"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(content, cause):
    with pytest.raises(BadInput, match=cause):
        rows_of_file(content, "labels.csv")


def test_the_terminal_asks_one_key_at_a_time(workspace, capsys, monkeypatch):
    load(workspace, flips(10))
    right = [
        str(each.options.index(NEW) + 1) for each in review_queue(workspace, Selection()).cases
    ]
    keys = iter(["z", "n", "z", "s", "z", "?", *right[:7], "q"])
    monkeypatch.setattr("typer.getchar", lambda: next(keys))
    ask_for_labels(workspace, Selection(), "ann", None)
    before, after = capsys.readouterr().out.split("3 phrases left. You can stop")
    assert "Better: fixed 7 requests and broke 0." in after
    assert "fixed" not in before


def test_the_gate_trips_on_the_verdicts_that_it_is_told_to(workspace, cli):
    def codes():
        commands = (["flips"], ["what-if", "--strategy", "score-rank"])
        return [cli(*c, "--fail-on", on).code for c in commands for on in ("worse", "undecided")]

    load(workspace, flips(7))
    assert codes() == [0, 3, 0, 3]
    label(workspace, [f"phrase {n}" for n in range(7)], OLD)
    assert codes() == [3, 3, 3, 3]
    label(workspace, [f"phrase {n}" for n in range(7)], NEW)
    assert codes() == [0, 0, 0, 0]


def test_the_api_takes_labels_and_gives_what_the_commands_print(api, cli):
    load(api.workspace, flips(5))
    one = {"text": "phrase 0", "action": NEW}
    assert api.post("/v1/labels?author=ann", json=one).json()["accepted"] == 1
    several = api.post("/v1/labels", json=[one | {"text": "phrase 1"}, {"text": 7}]).json()
    assert (several["accepted"], several["errors"][0]["line"]) == (1, 2)
    assert api.post("/v1/labels", content="Text;Action\nphrase 2;unclear").json()["accepted"] == 1
    assert api.post("/v1/labels", json=one | {"action": "nope"}).status_code == 400
    assert "cut short" in api.post("/v1/labels", content="{").json()["errors"][0]["reason"]
    assert api.post("/v1/labels/withdrawals", json={"text": "phrase 0"}).status_code == 404
    assert api.post("/v1/labels/withdrawals", json={"text": "phrase 1"}).status_code == 204
    for command in ("review", "labels", "flips"):
        assert cli(command, "--json").json == api.get(f"/v1/{command}").json()
    assert api.get("/v1/review?limit=1").json()["remaining"] == 3
    assert api.get("/v1/review?format=csv").content == cli("review", "--csv").out.encode()


def test_a_reviewer_labels_under_their_own_name_and_decides_nothing(workspace, request):
    load(workspace, flips(2))
    reviewer, reader = (bearer(issue(workspace.store, "rae", s)) for s in ("review", "read"))
    api = request.getfixturevalue("api")
    form = {"text": "phrase 0", "answer": NEW, "author": "else"}
    assert api.post("/label", data=form, headers=reader).status_code == 403
    assert "can only read" in api.get("/review", headers=reader).text
    assert api.post("/label", data=form, headers=reviewer).status_code == 303
    assert api.get("/v1/labels", headers=reviewer).json()["labels"][0]["author"] == "rae"
    sign_off = {"experiment": "E2.1", "kind": "sign-off", "note": "fine"}
    assert api.post("/v1/decisions", json=sign_off, headers=reviewer).status_code == 403


def test_a_dispute_is_listed_and_settled_on_the_requests_page(api):
    load(api.workspace, [flip(0, "<b>pause</b>")])
    label(api.workspace, "<b>pause</b>", NEW)
    upload = {"file": ("l.csv", f"text,action\n<b>pause</b>,{OLD}\nx,nope")}
    listed = Document(api.post("/labels", files=upload, data={"author": "bob"})).text
    assert "Line 3: no request has the action 'nope'" in listed
    assert f"“<b>pause</b>”ann says {NEW}, bob says {OLD}" in listed
    assert "Disputed" in read(api, "/request", id="r0").text
    form = {"text": "<b>pause</b>", "answer": NEW, "author": "bob", "back": "/request?id=r0"}
    corrected = Document(api.post("/label", data=form, follow_redirects=True))
    assert f"Labelled {NEW} by ann, bob" in corrected.text
    assert gain(api.workspace).requests.fixed == 1
