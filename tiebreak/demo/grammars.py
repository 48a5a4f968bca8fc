"""Two versions of a simulated grammar, and a toy matcher that records its steps."""

from itertools import count
from typing import Any, NamedTuple

FOLDER = "/repo/agents/player"

_WILDCARD = "$"
_SHARED_RULES = ("Device", "Volume")

Rules = dict[str, tuple[str, ...]]  # alternatives, each some words and perhaps a closing wildcard

MAIN: Rules = {
    "Pause": ("pause", "pause it", "pause music", "stop the $", "hold the $"),
    "Next": ("next", "next song", "skip", "skip it", "skip this one"),
    "Back": ("back", "previous"),
    "Device": ("play in the $", "use the $"),
    "Play": ("play $",),
    "Volume": ("volume $",),
}
EDITED: Rules = MAIN | {
    "Pause": MAIN["Pause"][:3],
    "Next": (*MAIN["Next"], "move on", "something else"),
    "Device": ("use the $",),
}


class _Part(NamedTuple):
    rule: str
    alternative: int
    words: str


def _parts(rules: Rules) -> list[_Part]:
    return [
        _Part(rule, alternative, words.strip())
        for rule, texts in rules.items()
        for alternative, text in enumerate(texts)
        for words in text.partition(_WILDCARD)
        if words
    ]


def debug_info(rules: Rules) -> dict[str, Any]:
    def place(rule: str, alternative: int = 0) -> dict[str, Any]:
        file = "deviceRules.agr" if rule in _SHARED_RULES else "playerSchema.agr"
        line = 10 * list(rules).index(rule) + alternative
        return {"fileId": file, "displayPath": file, "range": {"start": {"line": line}}}

    parts = list(enumerate(_parts(rules)))
    return {
        "grammarHash": "player",
        "rules": [[rule, place(rule)] for rule in rules],
        "parts": [[n, place(part.rule, part.alternative)] for n, part in parts],
        "partRules": [[n, part.rule] for n, part in parts],
        "partLabels": [
            [n, "$x:wildcard" if part.words == _WILDCARD else f'"{part.words}"']
            for n, part in parts
        ],
        "filePaths": [
            [file, f"{FOLDER}/{file}"] for file in ("deviceRules.agr", "playerSchema.agr")
        ],
    }


def matcher_trace(rules: Rules, text: str) -> dict[str, Any]:
    """Tries each alternative in turn, until one takes the whole text."""
    events: list[dict[str, Any]] = []
    seq, parts = count(), _parts(rules)

    def step(kind: str, position: int, **fields: Any) -> None:
        events.append({"seq": next(seq), "inputPos": position, "kind": kind, **fields})

    for name, alternative in dict.fromkeys(part[:2] for part in parts):
        rule, position = f"<{name}>[{alternative}]", 0
        step("ruleEntered", 0, rule=rule, depth=0)
        for number, part in enumerate(parts):
            if part[:2] != (name, alternative):
                continue
            step("partAttempted", position, rule=rule, part=number)
            if part.words != _WILDCARD and not f"{text} ".startswith(f"{part.words} "):
                step("partFailed", position, rule=rule, part=number)
                break
            position = len(text if part.words == _WILDCARD else part.words)
            step("partMatched", position, rule=rule, part=number, endPos=position)
        if position == len(text):
            step("ruleExited", position, rule=rule, result="matched")
            break
        step("backtrack", position, origin="alternation")
    return {"input": text, "events": events}
