"""Simulated scans, probe runs and a translation run, in the shapes that TypeAgent writes."""

import json
from collections import Counter
from random import Random
from typing import Any

from formats.times import DAY_MS, HOUR_MS, to_iso
from formats.typeagent.scans import REAL_REQUEST
from tiebreak.demo.similarity import cache_of_vectors, similarity_scan

_SCANNED = (
    *("player", "localPlayer", "list", "vampire", "desktop", "desktop.desktop-taskbar"),
    *("browser", "calendar", "email", "weather"),
)
_SKIPPED = "code"

# Two actions, and a request that both accept. Of the pairs that collide in the simulated rollout,
# the scan misses desktop|player, and cannot see browser|code.
_WITNESSES = (
    ("localPlayer.pause", "player.pause", "pause"),
    ("list.addItems", "vampire.addItems", "add x to my x list"),
    ("browser.openWebPage", "desktop.launchProgram", "open x"),
    ("calendar.findEvents", "email.findEmail", "find the x invitation"),
    ("browser.goForward", "email.forwardEmail", "forward"),
    ("desktop.desktop-taskbar.ShowClock", "weather.getForecast", "show today"),
    ("calendar.findEvents", "weather.getForecast", "how does tomorrow look"),
    ("browser.closeWebPage", "list.clearList", "clear x"),
    ("email.sendEmail", "list.addItems", "send x to x"),
    ("desktop.Maximize", "desktop.desktop-taskbar.ShowTaskbar", "show the whole bar"),
    ("calendar.addEvent", "list.addItems", "add x to <Date>"),
    ("browser.search", "weather.getAlerts", "look up alerts in <Location>"),
    ("calendar.addEvent", "player.playMusic", "put on x at <Time>"),
    ("browser.search", "vampire.play", "play x"),
    ("email.findEmail", "vampire.getList", "get my x list"),
    ("vampire.revive", "weather.getForecast", "when is sunrise"),
)

# An action, its nearest rival, how far it leads on average, and what people ask of it.
_PROBED = (
    ("player.pause", "localPlayer.pause", 0.01, "pause the music"),
    ("player.next", "localPlayer.next", 0.02, "skip this song"),
    ("player.setVolume", "desktop.setVolume", 0.04, "turn the music up"),
    ("localPlayer.shuffle", "player.shuffle", -0.01, "shuffle my own files"),
    ("localPlayer.mute", "desktop.setVolume", 0.03, "mute the player"),
    ("list.addItems", "vampire.addItems", 0.05, "add milk to the grocery list"),
    ("list.getList", "email.findEmail", 0.14, "show the grocery list"),
    ("desktop.launchProgram", "browser.openWebPage", 0.0, "open the calculator"),
    ("code.openFile", "browser.openWebPage", 0.02, "open the readme"),
    ("browser.goForward", "email.forwardEmail", 0.1, "go forward a page"),
    ("calendar.findEvents", "email.findEmail", 0.03, "find the budget meeting"),
    ("email.sendEmail", "calendar.addEvent", 0.16, "write to the landlord"),
    ("weather.getForecast", "weather.getAlerts", 0.11, "tell me tomorrow's weather"),
    ("weather.getAlerts", "weather.getForecast", -0.04, "check for storms"),
    ("desktop.setVolume", "player.setVolume", -0.03, "make the speakers quieter"),
    ("player.shuffle", "localPlayer.shuffle", -0.02, "mix up the playlist"),
    ("desktop.maximize", "desktop.maximizeWindow", -0.05, "fill the screen"),
    ("desktop.enableWifi", "browser.openWebPage", -0.03, "get me online"),
    ("list.clearList", "list.getList", 0.02, "empty the grocery list"),
)
_STYLES = {
    "imperative": "{}",
    "conversational": "could you {} for me?",
    "casual": "{} pls",
    "confirmed": "just {}",
}
_MODELS = ("simulated-large", "simulated-small")


def files(start_ms: int) -> dict[str, bytes]:
    """By file name. The second probe run follows a rewording of the actions' descriptions."""
    after = _probe_run(start_ms + 7 * DAY_MS, improvement=0.025)
    documents = {
        "simulated-scan.json": _scan(start_ms - HOUR_MS),
        "simulated-probes-before.json": _probe_run(start_ms - HOUR_MS, improvement=0),
        "simulated-probes-after.json": after,
        "simulated-translations.json": _translation_run(after),
        "simulated-similarity.json": similarity_scan(start_ms - HOUR_MS),
        "simulated-embeddings.json": cache_of_vectors(),
    }
    return {name: json.dumps(each, indent=2).encode() for name, each in documents.items()}


def _scan(time: int) -> dict[str, Any]:
    random, collisions = Random(1), {}
    for first, second, witness in _WITNESSES:
        (schema_a, action_a), (schema_b, action_b) = first.rsplit(".", 1), second.rsplit(".", 1)
        collisions[f"{schema_a}|{schema_b}"] = {
            "schemaA": schema_a,
            "schemaB": schema_b,
            "witness": witness.split(),
            "witnessText": witness,
            "hasPlaceholders": "<" in witness,
            "matchA": {"actionName": action_a},
            "matchB": {"actionName": action_b},
        }
    rules = {name: random.randint(4, 30) for name in _SCANNED}
    return {
        "scannedAt": to_iso(time),
        "schemas": {name: {"schemaName": name, "rulesCount": n} for name, n in rules.items()},
        "skipped": [{"schemaName": _SKIPPED, "reason": "compile-error", "error": "simulated"}],
        "totalRules": sum(rules.values()),
        "collisions": collisions,
    }


def _probe_run(time: int, improvement: float) -> dict[str, Any]:
    phrasing, ranker = Random(2), Random(improvement)
    results = []
    for expected, rival, usual_lead, request in _PROBED:
        for style, template in _STYLES.items():
            lead = phrasing.gauss(usual_lead - 0.02 * (style == "casual"), 0.03)
            model = REAL_REQUEST if style == "confirmed" else phrasing.choice(_MODELS)
            source = {"model": model, "style": style}
            result = _result(expected, rival, round(ranker.gauss(lead + improvement, 0.02), 4))
            results.append(
                result | {"phraseText": template.format(request), "phraseSources": [source]}
            )
    summary = {
        "scannedAt": to_iso(time),
        "corpus": "simulated-corpus.json",
        "delta": 0.05,
        "top": 2,
        "totalPhrases": len(results),
        "counts": Counter(each["verdict"] for each in results),
    }
    return {"summary": summary, "results": results}


def _translation_run(probed: dict[str, Any]) -> dict[str, Any]:
    """The language model mends most of the ranker's slips, and makes a few of its own."""
    random, results = Random(3), []
    rivals = {expected: rival for expected, rival, *_ in _PROBED}
    for row in probed["results"]:
        expected = f"{row['schemaName']}.{row['actionName']}"
        slips = random.random() < (0.4 if row["verdict"] == "MISROUTE" else 0.08)
        schema, action = (rivals[expected] if slips else expected).rsplit(".", 1)
        results.append(
            {
                "expectedSchema": row["schemaName"],
                "expectedAction": row["actionName"],
                "phraseText": row["phraseText"],
                "phraseSources": row["phraseSources"],
                "chosenSchema": schema,
                "chosenAction": action,
                "outcome": "MISROUTE" if slips else "CLEAN",
            }
        )
    return {"summary": {"scannedAt": probed["summary"]["scannedAt"]}, "results": results}


def _result(expected: str, rival: str, lead: float) -> dict[str, Any]:
    first, second = (expected, rival) if lead >= 0 else (rival, expected)
    schema, action = expected.rsplit(".", 1)
    return {
        "schemaName": schema,
        "actionName": action,
        "rows": [
            _ranked(first, 0.9) | {"deltaToNext": abs(lead)},
            _ranked(second, 0.9 - abs(lead)),
        ],
        "verdict": "MISROUTE" if lead < 0 else "TIGHT" if lead < 0.05 else "CLEAN",
    }


def _ranked(name: str, score: float) -> dict[str, Any]:
    schema, action = name.rsplit(".", 1)
    type_name = f"{action[0].upper()}{action[1:]}Action"
    return {"schemaName": schema, "actionName": type_name, "score": round(score, 4)}
