"""A simulated similarity scan and its cache. Counts of words stand in for an embedding model."""

import re
import struct
from base64 import b64encode
from hashlib import sha256
from itertools import combinations
from math import hypot
from typing import Any
from zlib import crc32

from formats.times import to_iso

_DIMENSIONS = 128
_SHARED = 0.9  # real embeddings all lean one way, so that no two texts score near 0

_AGENTS = {
    "player": "Streams music",
    "localPlayer": "Plays music files",
    "desktop": "Controls the desktop",
    "browser": "Drives the web browser",
    "code": "Drives the code editor",
    "list": "Keeps lists",
    "vampire": "Collides on purpose",
    "calendar": "Manages the calendar",
    "email": "Handles mail",
    "weather": "Reports the weather",
}
# A description and the parameters. Alike parameters are what misleads the default strategy.
_ACTIONS = {
    "player.pause": ("Pause playback", None),
    "player.next": ("Skip to the next track", None),
    "player.shuffle": ("Turn shuffle on or off", "on"),
    "player.repeat": ("Turn repeat on or off", "on"),
    "player.setVolume": ("Set the playback volume", "level"),
    "localPlayer.pause": ("Pause playback", None),
    "localPlayer.next": ("Go to the next track", None),
    "localPlayer.shuffle": ("Turn shuffle on or off", "on"),
    "localPlayer.mute": ("Silence the sound", "on"),
    "desktop.setVolume": ("Set the system volume", "level"),
    "desktop.setBrightness": ("Dim or brighten the screen", "level"),
    "desktop.enableWifi": ("Switch the wireless adapter", "on"),
    "desktop.launchProgram": ("Open a program", "name"),
    "browser.openWebPage": ("Open a web page", "site"),
    "browser.goForward": ("Go forward a page", None),
    "browser.changeView": ("Zoom or close a tab", "view"),
    "code.changeView": ("Zoom or close an editor", "view"),
    "code.openFile": ("Open a file", "name"),
    "list.addItems": ("Add items to a list", "items, list"),
    "list.getList": ("Show what is on a list", "name"),
    "list.clearList": ("Remove what is on a list", "name"),
    "vampire.addItems": ("Pretend to add items", "items, list"),
    "calendar.addEvent": ("Schedule a meeting", "time, people"),
    "calendar.findEvents": ("Find meetings", "query"),
    "email.findEmail": ("Find messages", "query"),
    "email.sendEmail": ("Write a message", "subject, people"),
    "email.forwardEmail": ("Forward a message", "people"),
    "weather.getForecast": ("Get the forecast for a place", "place"),
    "weather.getAlerts": ("Get the warnings for a place", "place"),
}


def similarity_scan(time: int) -> dict[str, Any]:
    entries = _entries()
    vectors = [{key: _vector(text) for key, text in it["vectorTexts"].items()} for it in entries]
    pairs = []
    for (a, of_a), (b, of_b) in combinations(zip(entries, vectors, strict=True), 2):
        scores = {key: _dot(of_a[key], of_b[key]) for key in of_a if key in of_b}
        if a["schemaName"] != b["schemaName"] and max(scores.values()) >= 0.5:
            pairs.append({"keyA": _key(a), "keyB": _key(b), "scores": scores})
    scan = {"scannedAt": to_iso(time), "entries": entries, "pairs": pairs}
    return {"scan": scan, "applied": [], "skipped": [], "threshold": 0.85}


def cache_of_vectors() -> list[tuple[str, str]]:
    cache = {}
    for entry in _entries():
        for key, text in entry["vectorTexts"].items():
            digest = sha256(f"{key}\n{text}".encode()).hexdigest()[:16]
            packed = struct.pack(f"<{_DIMENSIONS}f", *_vector(text))
            cache[f"{key}:{digest}"] = b64encode(packed).decode()
    return list(cache.items())


def _entries() -> list[dict[str, Any]]:
    entries = []
    for name, (description, parameters) in _ACTIONS.items():
        schema, action = name.split(".")
        words = re.sub("(?=[A-Z])", " ", action).lower()
        parts: dict[str, list[str | None]] = {
            "desc": [description],
            "params": [parameters],
            "combined": [description, parameters],
            "nameShape": [words, parameters],
            "agentContext": [_AGENTS[schema], words, parameters],
            "agentAndAction": [_AGENTS[schema], description, parameters],
        }
        texts = {key: "\n".join(filter(None, own)) for key, own in parts.items() if any(own)}
        named = {"schemaName": schema, "actionName": action, "description": description}
        entries.append(named | {"vectorTexts": texts})
    return entries


def _key(entry: dict[str, Any]) -> dict[str, str]:
    return {field: entry[field] for field in ("schemaName", "actionName")}


def _vector(text: str) -> list[float]:
    counts = [_SHARED] + [0.0] * (_DIMENSIONS - 1)
    for word in re.findall(r"\w+", text.lower()):
        counts[1 + crc32(word.encode()) % (_DIMENSIONS - 1)] += 1
    length = hypot(*counts)
    return [each / length for each in counts]


def _dot(a: list[float], b: list[float]) -> float:
    return sum(x * y for x, y in zip(a, b, strict=True))
