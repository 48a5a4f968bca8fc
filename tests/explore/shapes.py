"""Small scans, probe runs and candidates, in TypeAgent's shapes."""

import json

from tests.support.events import T0, collision, iso


def action(name, **counters):
    schema, action_name = name.rsplit(".", 1)
    return {"schemaName": schema, "actionName": action_name, **counters}


def name(action):
    return f"{action.schema_name}.{action.action_name}"


def counted(name, matched=1, required=0, wild=0, rank=0):
    return action(
        name,
        matchedCount=matched,
        nonOptionalCount=required,
        wildcardCharCount=wild,
        priorityRank=rank,
    )


def tie(at, *candidates, **fields):
    """A collision of request `r<at>` in which the first candidate won."""
    candidates = [action(each) if isinstance(each, str) else each for each in candidates]
    first = {"chosen": candidates[0], "firstMatchCandidate": candidates[0]}
    return collision(at, **{"request_id": f"r{at}", "candidates": candidates, **first, **fields})


def scan(pairs, schemas=(), skipped=(), at=0):
    """`pairs` has a witness for each "A|B". One with `<` has placeholders."""
    collisions = {
        key: {
            "schemaA": key.split("|")[0],
            "schemaB": key.split("|")[1],
            "witness": witness.split(),
            "witnessText": witness,
            "hasPlaceholders": "<" in witness,
            "matchA": {"actionName": "a"},
        }
        for key, witness in pairs.items()
    }
    names = [*schemas, *(each for key in pairs for each in key.split("|"))]
    return {
        "scannedAt": iso(T0 + at),
        "schemas": {each: {"schemaName": each} for each in names},
        "skipped": [{"schemaName": each, "reason": "compile-error"} for each in skipped],
        "totalRules": 9,
        "collisions": collisions,
    }


def phrase(text, expected, top, lead, **fields):
    rows = [action(top, score=0.9, deltaToNext=lead)] if top else []
    sources = [{"model": "m1", "style": "casual"}]
    return action(expected, phraseText=text, phraseSources=sources, rows=rows) | fields


def probe_run(*phrases, at=0):
    return {"summary": {"scannedAt": iso(T0 + at), "delta": 0.05}, "results": list(phrases)}


def translated(text, expected, chosen, outcome):
    fields = ("expectedSchema", "expectedAction", "chosenSchema", "chosenAction")
    names = (*expected.rsplit(".", 1), *chosen.rsplit(".", 1))
    return dict(zip(fields, names, strict=True), phraseText=text, outcome=outcome)


def translation_run(*rows, at=0):
    return {"summary": {"scannedAt": iso(T0 + at)}, "results": list(rows)}


def similarity_scan(pairs, entries=()):
    """`pairs` has the scores of each "A|B". `entries` has actions that are in no pair."""
    names = dict.fromkeys([*entries, *(each for key in pairs for each in key.split("|"))])
    rows = [
        {"keyA": action(key.split("|")[0]), "keyB": action(key.split("|")[1]), "scores": scores}
        for key, scores in pairs.items()
    ]
    listed = [action(each, vectorTexts={"desc": f"about {each}"}) for each in names]
    return {"scan": {"scannedAt": iso(T0), "entries": listed, "pairs": rows}, "applied": []}


def neighborhoods(*edges, kind="translatorMisrouteEdges"):
    """Each edge is "FROM>TO", and has a neighbourhood of its own."""
    listed = [
        dict(zip(("from", "to"), each.rsplit(">", 1), strict=True), count=2) for each in edges
    ]
    return {"builtAt": iso(T0), "neighborhoods": [{"evidence": {kind: [it]}} for it in listed]}


def saved(folder, file_name, document):
    path = folder / file_name
    path.write_text(json.dumps(document, indent=2))
    return path
