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


def saved(folder, file_name, document):
    path = folder / file_name
    path.write_text(json.dumps(document, indent=2))
    return path
