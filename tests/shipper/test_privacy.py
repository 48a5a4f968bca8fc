"""What leaves the machine, as a proxy sees it."""

import json

import pytest

from tests.shipper.parts import COLLISIONS, append, events, proxy, quarantined, stored
from tests.support.events import LOCAL, PLAYER, collision, jsonl, logged, otel, request

SECRETS = ["Bearer abc123hush", "sk-hush12345678", "eyJhbGciOi.hush.c2ln", "AccountKey=hush=="]


@pytest.fixture
def wire(api, ship):
    def sent(*args):
        with proxy(api) as server:
            ship(*args, to=server.url)
        return b"".join(body for _, body in server.seen)

    return sent


def test_secrets_are_masked_in_whole_and_broken_lines(root, api, wire):
    line = jsonl([collision(request="use\n" + " and\n".join(SECRETS))])
    broken = [
        line[:-40] + b"\n",
        line.replace(b"0.5", b"NaN"),
        line.replace(b"use", b"caf\xe9"),
        line.decode().encode("utf-16-be"),
    ]
    append(root / COLLISIONS, line + line.replace(b"sk-", b"\\u0073k-") + b"".join(broken))
    sent = wire()
    assert sent.count(b"******") == 6 * len(SECRETS)
    assert b"hush" not in sent.replace(b"\0", b"")
    assert stored(api.workspace.store) == ["r1"]


def test_a_shipped_line_is_a_duplicate_of_the_imported_one(root, cli, ship):
    texts = [*SECRETS, "plain", "hi \ud83d", "\0", "é 🎵", "https://example.com/a"]
    lines = [json.dumps(collision(at, request=text)) for at, text in enumerate(texts)]
    lines.append(json.dumps(collision(99, request="é", elapsedMs=1e-7), ensure_ascii=False))
    file = append(root / COLLISIONS, "\r\n".join([*lines, ""]).encode())
    assert cli("import", file, "--tester", "Zoë & co", "--json").json["accepted"] == len(lines)
    shipped = ship("--tester", "Zoë & co").json
    assert (shipped["accepted"], shipped["duplicates"]) == (0, len(lines))


def test_with_text_dropped_nothing_typed_leaves(root, api, wire):
    typed = collision(
        request="private",
        note="private",
        candidates=[PLAYER | {"matchedTokens": [{"token": "private"}], "score": 2}, LOCAL],
        addedLater={"private": ["private"]},
    )
    line = jsonl([typed])
    odd = [["private"], "private", {"private": 1}, collision(5, chosen="private", kind=["private"])]
    append(root / COLLISIONS, line + line[:60] + b"\nprivate\n" + jsonl(odd) + events(2))
    log = jsonl([otel(logged(typed)) | {"message": "private"}, otel(request(text="private"))])
    append(root / "logs/p1.jsonl", log + log.splitlines()[0][:-1] + b"\n")
    sent = wire("--drop-text")
    assert b"private" not in sent
    expected = collision(request=None, candidates=[PLAYER | {"score": 2}, LOCAL])
    assert expected in [json.loads(each) for each in sent.splitlines() if each.startswith(b"{")]
    assert stored(api.workspace.store) == ["r1", "r1", "r1", "r2"]
    assert len(quarantined(api.workspace.store)) == 7


@pytest.mark.interop
@pytest.mark.parametrize("flags", [(), ("--drop-text",)])
def test_the_real_capture_gives_the_figures_of_importing_it(
    cli, api, shared_data, tmp_path, monkeypatch, flags
):
    capture = shared_data / "typeagent"
    shipped = cli("ship", capture, "--to", api.base_url, "--once", "--json", *flags)
    assert (shipped.code, shipped.json["accepted"]) == (0, 141 + 726)
    figures = cli("summary", "--json").json["experiments"]
    assert sum(experiment["events"] for experiment in figures) == 141
    assert any(point["collisionRate"]["value"] for each in figures for point in each["points"])
    monkeypatch.setenv("TIEBREAK_HOME", str(tmp_path / "imported"))
    assert cli("import", capture / "testers", capture / "otel-logs.jsonl").code == 0
    assert cli("summary", "--json").json["experiments"] == figures
