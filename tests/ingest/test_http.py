import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from formats.limits import BODY_BYTES
from tests.support.events import collision, jsonl

EVENTS = [collision(n, f"r{n}") for n in range(3)]


@pytest.mark.parametrize(
    ("content", "headers"),
    [
        (jsonl(EVENTS), {"content-type": "application/x-ndjson"}),
        (json.dumps(EVENTS).encode(), {"content-type": "application/json"}),
        (gzip.compress(jsonl(EVENTS)), {"content-encoding": "gzip"}),
    ],
    ids=["lines", "array", "gzip"],
)
def test_a_post_is_stored_once(api, content, headers):
    first, again = (api.post("/v1/events", content=content, headers=headers) for _ in range(2))
    assert (first.status_code, first.json()["accepted"], first.json()["errors"]) == (200, 3, [])
    assert (again.status_code, again.json()["accepted"], again.json()["duplicates"]) == (200, 0, 3)
    assert api.post("/v1/events", json=EVENTS[0]).json()["duplicates"] == 1


def test_a_post_fails_only_when_every_record_does(api):
    partly = api.post("/v1/events", json=[collision(), collision(kind=None)])
    assert (partly.status_code, partly.json()["rejected"]) == (200, 1)
    wholly = api.post("/v1/events", json=collision(elapsedMs=-1))
    assert (wholly.status_code, wholly.json()["errors"][0]["line"]) == (400, 1)
    quarantine = api.get("/v1/quarantine", params={"limit": 1}).json()
    assert quarantine["total"] == 2
    assert json.loads(quarantine["lines"][0]["text"]) == collision(elapsedMs=-1)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (jsonl(EVENTS).decode().encode("utf-16"), "UTF-8"),
        (gzip.compress(jsonl(EVENTS))[:40], "gzip"),
    ],
    ids=["utf-16", "half a gzip"],
)
def test_an_unreadable_body_names_the_cause(api, content, reason):
    response = api.post("/v1/events", content=content)
    assert response.status_code == 400
    assert reason in response.json()["errors"][0]["reason"]


def test_a_body_past_the_limit_stores_nothing(api):
    at_limit = jsonl(EVENTS).ljust(BODY_BYTES)
    for content in (at_limit + b" ", iter([at_limit, b" "]), gzip.compress(at_limit + b" ", 1)):
        assert api.post("/v1/events", content=content).status_code == 413
    assert api.post("/v1/events", content=at_limit).json()["accepted"] == 3


def test_a_body_of_nothing_but_bad_lines_is_refused_whole(api):
    response = api.post("/v1/events", content=jsonl(EVENTS) + b"x\n" * 20_000)
    assert response.status_code == 413
    assert "line 4" in response.json()["detail"]
    assert api.get("/v1/quarantine").json()["total"] == 0


def test_an_unknown_encoding_is_refused(api):
    headers = {"content-encoding": "br"}
    assert api.post("/v1/events", content=b"x", headers=headers).status_code == 415


def test_small_posts_that_share_a_write_each_get_their_own_answer(api):
    bodies = [json.dumps(collision(n % 40, f"r{n % 40}")) for n in range(80)] + ["{", "[]"]
    with ThreadPoolExecutor(20) as senders:
        answers = list(senders.map(lambda body: api.post("/v1/events", content=body), bodies))
    assert [each.status_code for each in answers] == [200] * 80 + [400, 200]
    counts = [(each.json()["accepted"], each.json()["duplicates"]) for each in answers]
    assert [sorted(counts[n:80:40]) for n in range(40)] == [[(0, 1), (1, 0)]] * 40
