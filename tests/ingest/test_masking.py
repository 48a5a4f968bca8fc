import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from formats.cleaning import are_clean, clean, is_clean
from formats.masking import mask
from formats.records import Collection
from tests.support.events import collision, envelope
from tests.support.local import ingest

SECRET = "Zq8xT41mKp7vLw2nR5"
MASKED = {
    f"add Bearer {SECRET} to my list": "add Bearer ****** to my list",
    f"authorization: BEARER\t{SECRET}==": "authorization: BEARER\t******",
    f"use sk-proj-{SECRET}, please": "use ******, please",
    f"first line\nsk-{SECRET}": "first line\n******",
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{SECRET}": "******",
    f"AccountEndpoint=https://x/;AccountKey=a+b/{SECRET}==;": "AccountEndpoint=https://x/;AccountKey=******;",
    f"open mongodb://me:{SECRET}@db/x": "open mongodb://me:******@db/x",
    f"auth=Bearer%20{SECRET}&key%3Dsk-{SECRET}": "auth=Bearer%20******&key%3D******",
    f'AccountKey="{SECRET}" or Bearer "{SECRET}"': 'AccountKey="******" or Bearer "******"',
    f"push with ghp_{SECRET}": "push with ******",
}


@pytest.mark.parametrize(("text", "expected"), MASKED.items())
def test_a_secret_is_masked_once(text, expected):
    assert mask(text) == expected
    assert mask(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "open the task-management-board",
        "price of bearer bonds",
        "https://x.example:8080/a@b",
        "eyJ",
    ],
)
def test_prose_is_left_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize("text", MASKED)
def test_no_secret_reaches_the_disk(workspace, home, text):
    lines = [
        json.dumps(collision(request=text)),
        json.dumps(envelope("anything", deep=[{text: {"x": text}}])),
        json.dumps(collision(request=text)).replace("ea", "\\u0065a").replace("/", "\\/"),
        json.dumps(collision(request=text, elapsedMs=-1)),
        json.dumps(collision(timestamp=text)),
        json.dumps(collision(request=text))[:-30],
    ]
    outcome = ingest(workspace.store, "\n".join(lines).encode())
    workspace.refresh()
    assert outcome.rejected == 3
    assert SECRET not in outcome.model_dump_json()
    for collection in Collection:
        assert not any(
            SECRET[:10].encode() in each.body for each in workspace.store.scan(collection)
        )
    for path in filter(lambda each: each.is_file(), home.rglob("*")):
        assert SECRET[:10].encode() not in path.read_bytes(), path


PIECES = ["Bearer ", "bEaReR ", "sk-", "eyJabcd.ef.", "Key=", "Account", "PassWord=", "://", "a:"]


@given(st.lists(st.sampled_from([*PIECES, SECRET, "@", " ", "\n", "é"]), max_size=6))
def test_the_quick_check_never_passes_what_cleaning_would_change(pieces):
    value = {"text": "".join(pieces)}
    raw = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
    assert not is_clean(raw) or clean(value) == raw


@given(st.data(), st.integers(0, 80))
def test_a_record_that_needs_cleaning_is_found_among_any_number_of_plain_ones(data, plain):
    odd = [b"sk-abcdefgh", b"\\u0073", b"\xc3", b"[" * 65, b"[\n" * 65, b"x" * (2**20 + 1)]
    raws, position = [b'{"text":"plain"}'] * plain, data.draw(st.integers(0, plain))
    raws.insert(position, data.draw(st.sampled_from(odd)))
    assert list(are_clean(raws)) == [number != position for number in range(plain + 1)]
