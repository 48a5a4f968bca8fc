"""Simulated Studio runs, in which edits to two grammars change a music player's answers."""

from typing import Any, NamedTuple

from tiebreak.demo.grammars import EDITED, FOLDER, MAIN, debug_info, matcher_trace

_GRAMMARS = {"main": MAIN, "edited": EDITED, "mended": EDITED | {"Pause": MAIN["Pause"]}}
_COMMIT = {"kind": "git", "ref": "main"}
_WORKING_TREE = {"kind": "workingTree"}


class _Answer(NamedTuple):
    rule: str | None = None
    action: str | None = None
    parameters: dict[str, Any] | None = None
    cached: bool = False
    rejected: bool = False


def _cases() -> list[tuple[str, _Answer, _Answer]]:
    pause, skip, back = (
        _Answer("Pause", "pause"),
        _Answer("Next", "next"),
        _Answer("Back", "previous"),
    )
    cases = [(text, pause, pause) for text in ("pause", "pause it", "pause music")]
    cases += [(text, skip, skip) for text in ("next", "next song", "skip this one")]
    cases += [
        (f"{verb} the {what}", pause, _Answer())
        for verb in ("stop", "hold")
        for what in ("music", "song", "track")
    ]
    cases += [(text, _Answer(), skip) for text in ("move on", "something else")]
    cases += [(text, skip, back._replace(cached=True)) for text in ("skip", "skip it")]
    for room in ("kitchen", "den", "porch"):
        device = _Answer("Device", "selectDevice", {"deviceName": room})
        cases.append(
            (f"play in the {room}", device, _Answer("Play", "play", {"track": f"in the {room}"}))
        )
    toaster = _Answer("Device", "selectDevice", {"deviceName": "toaster"})
    cases.append(("use the toaster", toaster, _Answer("Device", rejected=True)))
    volume = _Answer("Volume", "setVolume", {"level": 7})
    cases.append(("volume seven", volume, volume._replace(parameters={"level": "seven"})))
    return cases


def replay_run(time_ms: int) -> dict[str, Any]:
    return _run("simulated-player-replay", _cases(), "edited", time_ms)


def second_replay_run(time_ms: int) -> dict[str, Any]:
    """After the lost ways to pause were put back."""
    cases = [(text, a, a if a.rule == "Pause" else b) for text, a, b in _cases()]
    return _run("simulated-player-recheck", cases, "mended", time_ms)


def _run(
    run_id: str, cases: list[tuple[str, _Answer, _Answer]], grammar: str, time_ms: int
) -> dict[str, Any]:
    rows = {
        f"u{number}": {
            "runId": run_id,
            "utteranceId": f"u{number}",
            "utterance": text,
            "a": _side(text, a, _COMMIT, "main"),
            "b": _side(text, b, _WORKING_TREE, grammar),
            "capturedAt": time_ms + number,
        }
        for number, (text, a, b) in enumerate(cases, 1)
    }
    descriptor = {
        "runId": run_id,
        "agent": "player",
        "a": {"spec": _COMMIT, "label": "main", "workingTree": False},
        "b": {"spec": _WORKING_TREE, "label": "working tree", "workingTree": True},
        "runAt": time_ms,
    }
    debug_infos = {name: debug_info(_GRAMMARS[name]) for name in ("main", grammar)}
    return {"descriptor": descriptor, "debugInfos": debug_infos, "rows": rows}


def _side(text: str, answer: _Answer, version: dict[str, str], rules: str) -> dict[str, Any]:
    live = version is _WORKING_TREE  # only there does Studio consult the cache and validate
    action: Any = answer.action and {"schemaName": "player", "actionName": answer.action}
    if action and answer.parameters:
        action = action | {"parameters": answer.parameters}
    cache = _ran(answer.cached) if live else {"execution": "not-applicable"}
    grammar = _ran(answer.rule) | {"chosenRule": answer.rule, "debugInfoRef": rules}
    grammar["trace"] = matcher_trace(_GRAMMARS[rules], text)
    wildcards = {"execution": "not-reached" if live else "not-applicable"}
    if answer.rejected:
        wildcards = {"execution": "ran", "outcome": "rejected"}
    schema = {"sourceFilePath": f"{FOLDER}/playerSchema.ts"}
    nodes = [
        {"kind": "cache-consult", **cache},
        {"kind": "grammar-match", **({"execution": "not-reached"} if answer.cached else grammar)},
        {"kind": "wildcard-validation", **wildcards},
        {"kind": "action", **_ran(action), "schema": schema},
    ]
    realization = "built-live" if live else "source"
    return {"version": version, "realization": realization, "nodes": nodes, "finalAction": action}


def _ran(hit: object) -> dict[str, Any]:
    return {"execution": "ran", "outcome": "hit" if hit else "miss"}
