"""A simulated Inspect AI log: three samples, of which one is right, one wrong and one failed."""

from typing import Any

from formats.times import to_iso

_PROMPT = "Answer from the returns policy, in one sentence."
# The question, the target and the model's answer.
_SAMPLES = (
    ("How long do I have to report damage?", "30 days", "You have 30 days from delivery."),
    ("Up to what price is no photo needed?", "$100", "A photo is always needed."),
    ("Who pays for the return of a damaged order?", "the shop", None),
)
_OVERLOADED = "RateLimitError: the model is overloaded"


def eval_log(start_ms: int) -> dict[str, Any]:
    samples = [_sample(n, start_ms + 5000 * n, *case) for n, case in enumerate(_SAMPLES, 1)]
    header = {"task": "returns_quiz", "model": "simulated-model", "created": to_iso(start_ms)}
    return {"version": 2, "status": "success", "eval": header, "samples": samples}


def _sample(number: int, at: int, question: str, target: str, answer: str | None) -> dict[str, Any]:
    call: dict[str, Any] = {
        "event": "model",
        "uuid": f"call-{number}",
        "timestamp": to_iso(at),
        "completed": to_iso(at + 600 + 150 * number),
        "model": "simulated-model",
        "input": [{"role": "system", "content": _PROMPT}, {"role": "user", "content": question}],
    }
    sample = {"uuid": f"simulated-sample-{number}", "id": number, "epoch": 1, "events": [call]}
    sample |= {"input": question, "target": target}
    if answer is None:
        call["error"] = _OVERLOADED
        return sample | {"error": {"message": _OVERLOADED}}
    call["output"] = {
        "choices": [{"message": {"role": "assistant", "content": answer}}],
        "usage": {"input_tokens": 40, "output_tokens": len(answer) // 4},
    }
    return sample | {"scores": {"includes": {"value": "C" if target in answer else "I"}}}
