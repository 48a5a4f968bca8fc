"""The one message that brings a tester into an experiment."""

from collections.abc import Sequence

from analytics.verdicts.results import Verdict
from formats.typeagent.log_files import LOGGING_VARIABLES
from formats.typeagent.vocabulary import TYPEAGENT


def invitation(verdict: Verdict, address: str, *, needs_token: bool) -> list[str]:
    """Plain text, to paste into a chat or a mail. It holds no token."""
    card = verdict.card
    ship = f"--to {address}" + ("" if needs_token else " --tester YOUR_NAME")
    token = ", with TIEBREAK_TOKEN set to the token that you were given" if needs_token else ""
    guide = "docs/typeagent.md" if card.producer == TYPEAGENT else "docs/routers.md"
    keep_running = f"Install Tiebreak ({guide} says how), and keep this running{token}."
    steps: list[tuple[str, Sequence[str]]]
    if card.producer == TYPEAGENT:
        steps = [
            (
                "Once: set these variables, with your home folder for HOME, and restart TypeAgent "
                "(agent-cli server stop).",
                LOGGING_VARIABLES,
            ),
            ("Type these into TypeAgent.", card.opt_in),
            (keep_running, [f"tiebreak ship {ship}"]),
        ]
    else:
        names = {"experiment": verdict.id, "point": card.point, "strategy": card.strategy}
        fields = [f"{name}: {value}" for name, value in names.items()]
        steps = [
            ("Switch it on.", card.opt_in),
            ("Give each route record these fields.", fields),
            (keep_running, [f"tiebreak ship routes.jsonl {ship}"]),
        ]
    lines = [f"Please join {verdict.id}" + (f": {card.title}" if card.title else "")]
    for number, (step, details) in enumerate((each for each in steps if each[1]), 1):
        lines += ["", f"{number}. {step}", *details]
    if card.rollback:
        lines += ["", "To leave, or when you are told that it has ended:", *card.rollback]
    return lines
