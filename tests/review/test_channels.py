"""The same queue and labels in the terminal, over the API and through a spreadsheet."""

import csv
import io

import httpx
import pytest

from analytics.review.labelling import rows_of_file
from formats.errors import BadInput
from tests.dashboard.reading import Document, read
from tests.review.traffic import NEW, OLD, THIRD, flip, flips, gain, label
from tests.support.access import bearer, issue
from tests.support.local import load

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
    for command in ("review", "labels", "compare"):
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


def test_a_dispute_goes_to_somebody_else_and_unnamed_browsers_are_different_people(api):
    load(api.workspace, flips(1))
    browsers = [httpx.Client(base_url=api.base_url, trust_env=False) for _ in range(3)]

    def claimed(browser):
        return browser.post("/v1/review/claims", json={"reviewer": "one"}).json()

    for browser, action in zip(browsers, (NEW, OLD, None), strict=True):
        browser.get("/review")
        if action:
            browser.post("/v1/labels", json={"text": "phrase 0", "action": action})
    assert [len(claimed(browser)["cases"]) for browser in browsers] == [0, 0, 1]
    for path in ("/review", "/compare"):
        assert "Reviewers disagree on 1 phrase" in read(api, path).text
    (disputed,) = api.get("/v1/labels").json()["labels"]
    form = {"text": "phrase 0", "whose": disputed["opinions"][1]["author"]}
    assert browsers[1].post("/label/withdrawal", data=form).status_code == 303
    assert gain(api.workspace).requests.fixed == 1
    for browser in browsers:
        browser.close()


def test_a_review_token_has_one_voice(workspace, request):
    load(workspace, flips(1))
    label(workspace, "phrase 0", OLD)
    reviewer = bearer(issue(workspace.store, "rae", "review"))
    api = request.getfixturevalue("api")
    crowd = "text,action,author\n" + "".join(f"phrase 0,{NEW},{n}\n" for n in range(3))
    assert api.post("/v1/labels", content=crowd, headers=reviewer).json()["accepted"] == 1
    form = {"text": "phrase 0", "whose": "ann"}
    assert api.post("/label/withdrawal", data=form, headers=reviewer).status_code == 403


def test_a_request_that_its_label_calls_wrong_is_shown_as_broken(api):
    load(api.workspace, flips(1))
    form = {"text": "phrase 0", "other": OLD.upper(), "back": "/request?id=r0"}
    assert "Broken" in Document(api.post("/label", data=form, follow_redirects=True)).text


def test_reviewers_at_once_get_different_phrases_and_never_learn_who_picked_what(api):
    load(api.workspace, flips(40))
    queues = [
        api.post("/v1/review/claims", json={"reviewer": name, "limit": 20}).json() for name in "ab"
    ]
    cases = [case for queue in queues for case in queue["cases"]]
    assert len({case["text"] for case in cases}) == len(cases) == 30
    assert {frozenset(case["options"]) for case in cases} == {
        frozenset((OLD, NEW, THIRD, "nothing"))
    }
    assert {case["options"].index(NEW) for case in cases} == {0, 1, 2}
