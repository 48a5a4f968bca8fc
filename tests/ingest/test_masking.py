import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from formats.cleaning import are_clean, clean, is_clean
from formats.masking import mask
from formats.records import Collection
from tests.support.events import collision, envelope
from tests.support.local import ingest
from tests.support.routes import route
from tests.traces.wire import model, otlp, tool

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
    f"sign in as AKIA{SECRET[:16].upper()}.": "sign in as ******.",
    f"aws_secret_access_key={SECRET}": "aws_secret_access_key=******",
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


# The card networks' published test numbers.
CARDS = ["4111 1111 1111 1111", "5555-5555-5555-4444", "3782 822463 10005", "6011111111111117"]
CARDS += ["378282246310005", "3056 930902 5904", "2223003122003222"]
CARDS += [CARDS[0].replace(" ", space) for space in "\xa0\u202f"]


@pytest.mark.parametrize("card", CARDS)
def test_no_card_number_is_stored(workspace, card):
    texts = [card, f"charge {card}.", f"pay 4500 {card} 12/27", f"card:\n{card}", f"[{card}é"]
    lines = [json.dumps(route(n, n, text=text), ensure_ascii=False) for n, text in enumerate(texts)]
    spans = otlp(model(1, None, prompt=texts[3]), tool(2, 1, json.dumps({"card": card})))
    outcome = ingest(
        workspace.store, "\n".join([*lines, lines[1][:-9], json.dumps(spans)]).encode()
    )
    assert (outcome.accepted, outcome.rejected) == (7, 1)
    for record in (record for kind in Collection for record in workspace.store.scan(kind)):
        assert card.encode() not in record.body
        assert b"******" in record.body


def test_json_inside_a_text_stays_json():
    arguments = {
        "card": 4111111111111111,
        "order_id": 4111111111111111,
        "all": [1, 6011111111111117],
    }
    expected = arguments | {"card": None, "all": [1, None]}
    assert json.loads(mask(json.dumps(arguments))) == expected
    assert json.loads(json.loads(mask(json.dumps(json.dumps(arguments))))) == expected
    assert json.loads(clean(arguments)) == arguments | {"card": "******", "all": [1, "******"]}


@pytest.mark.parametrize("beside", ["plain", "sk-abcdefgh"])
def test_ids_times_and_scores_are_left_alone(workspace, beside):
    like_a_card = "4111111111111111"
    others = [f"0.{like_a_card}", f"order-{like_a_card}", "4111111111111112", "1778500800000008"]
    others += [f"{like_a_card}ab", "ab004111-1111-1111-1111-ab0000000000", "ASIA PACIFIC"]
    kept = {"requestId": int(like_a_card), "user": like_a_card, "session": like_a_card}
    kept |= {"text": " ".join(others), "score": 0.4111111111111111, "ids": [like_a_card]}
    span = tool(int(like_a_card, 16), result=beside, at=1)
    span["attributes"].append({"key": "user.id", "value": {"stringValue": like_a_card}})
    assert ingest(workspace.store, [route(note=beside) | kept, otlp(span)]).errors == []
    (event,), (span,) = map(workspace.store.scan, (Collection.EVENTS, Collection.SPANS))
    assert json.loads(event.body).items() >= kept.items()
    row = json.loads(span.body)
    assert row["spanId"] == row["data"]["attributes"]["user.id"] == like_a_card


PIECES = ["Bearer ", "bEaReR ", "sk-", "eyJabcd.ef.", "Key=", "Account", "PassWord=", "://", "a:"]
PIECES += ["AKIA" + "X" * 16, "id=", "0.", *CARDS[2:4]]


@given(st.lists(st.sampled_from([*PIECES, SECRET, "@", " ", "\n", "é"]), max_size=6))
def test_the_quick_check_never_passes_what_cleaning_would_change(pieces):
    value = {"text": "".join(pieces)}
    raw = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
    assert not is_clean(raw) or clean(value) == raw


@given(st.data(), st.integers(0, 80))
def test_a_record_that_needs_cleaning_is_found_among_any_number_of_plain_ones(data, plain):
    odd = [
        b"sk-abcdefgh",
        b"[4111111111111111]",
        b"\\u0073",
        b"\xc3",
        b"[" * 65,
        b"[\n" * 65,
        b"x" * (2**20 + 1),
    ]
    raws, position = [b'{"text":"plain"}'] * plain, data.draw(st.integers(0, plain))
    raws.insert(position, data.draw(st.sampled_from(odd)))
    assert list(are_clean(raws)) == [number != position for number in range(plain + 1)]
