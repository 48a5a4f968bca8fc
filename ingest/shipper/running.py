"""Runs a shipper through outages: until it has caught up, or for ever."""

import time
from collections.abc import Callable, Iterator
from typing import NoReturn

import stamina
from pydantic import Field

from ingest.outcome import Outcome
from ingest.shipper.destination import Undelivered
from ingest.shipper.shipper import POLL_SECONDS, Shipper, Skipped

_ATTEMPTS_ONCE = 6
_SECONDS_ONCE = 60


class Shipment(Outcome):
    files: int = Field(0, description="JSON Lines files found")
    skipped: dict[Skipped, int] = Field({}, description="Lines not sent, by reason")
    unfinished: int = Field(0, description="Files whose last line waits for its end")
    failures: list[str] = Field([], description="Why complete lines are still to be delivered")


def ship_once(shipper: Shipper) -> Shipment:
    def worth_retrying(error: BaseException) -> bool:
        return isinstance(error, Undelivered) and error.transient

    shipment, failures = Shipment(), []
    try:
        for outcome in _poll(shipper, worth_retrying, _ATTEMPTS_ONCE, _SECONDS_ONCE):
            shipment.add(outcome)
    except Undelivered as error:
        failures.append(str(error))
    shipment.failures = shipper.failures() + failures
    shipment.files = len(shipper.files)
    shipment.skipped = {reason: shipper.skipped[reason] for reason in Skipped}
    shipment.unfinished = len(shipper.unfinished)
    return shipment


def ship_forever(shipper: Shipper, log: Callable[[str], None]) -> NoReturn:
    """Waits out a refused token and a full disk too, since nobody is there to start it again."""
    causes: set[str] = set()  # logged once an outage, not once an attempt

    def worth_retrying(error: BaseException) -> bool:
        expected = isinstance(error, Undelivered | OSError)
        if expected and str(error) not in causes:
            causes.add(str(error))
            log(f"{error}. The lines wait in their files, and will be tried again")
        return expected

    while True:
        reported = shipper.unreadable
        for outcome in _poll(shipper, worth_retrying):
            for error in outcome.errors:
                log(f"{shipper.folder / error.source}:{error.line}: {error.reason}")
            log(outcome.tally())
        causes.clear()
        for path, why in shipper.unreadable.items() - reported.items():
            log(f"{path} {why}")
        time.sleep(POLL_SECONDS)


def _poll(
    shipper: Shipper,
    worth_retrying: Callable[[BaseException], bool],
    attempts: int | None = None,
    seconds: float | None = None,
) -> Iterator[Outcome]:
    """The limits and the backoff start afresh with each batch that gets through."""

    def backoff(error: BaseException) -> bool | float:
        asked_for = error.retry_after if isinstance(error, Undelivered) else None
        return worth_retrying(error) and (asked_for or True)

    outcomes = shipper.poll()
    while True:
        for attempt in stamina.retry_context(
            backoff, attempts, seconds, wait_initial=0.2, wait_max=15, wait_jitter=0.2
        ):
            with attempt:
                # A failed poll has let go of the checkpoints, and the files may have moved since.
                outcomes = outcomes if attempt.num == 1 else shipper.poll()
                outcome = next(outcomes, None)
        if outcome is None:
            return
        yield outcome
