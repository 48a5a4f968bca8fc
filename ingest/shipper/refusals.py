"""Gets a file's lines past a proxy that refuses every batch that holds a certain one."""

from pathlib import Path

from formats import withheld
from ingest.outcome import LineError, Outcome
from ingest.shipper.destination import Batch, Destination, Refused

# With so many refused and none let through, the fault is not in the lines.
MOST_SUSPECTS = 100

Suspect = tuple[Batch, Refused]  # one line


class Sieve:
    """For one poll. A line is set aside only once another has got through."""

    def __init__(self, destination: Destination, set_aside: Path) -> None:
        self._destination = destination
        self._set_aside = set_aside
        self.others_got_through = False

    def deliver(self, batch: Batch, suspects: list[Suspect]) -> Outcome:
        """While `suspects` holds any line of a file, that file's checkpoint must not move."""
        outcome = Outcome()
        try:
            outcome.add(self._send(batch))
        except Refused as refusal:
            # Where an empty batch is refused too, as for a token's scope, this raises.
            self._destination.deliver(batch._replace(lines=[]))
            self._bisect(batch, refusal, suspects, outcome)
        while suspects and self.others_got_through:
            outcome.add(self._settle(suspects.pop(0)[0]))
        return outcome

    def is_hopeless(self, suspects: list[Suspect]) -> bool:
        return len(suspects) >= MOST_SUSPECTS and not self.others_got_through

    def _send(self, batch: Batch) -> Outcome:
        outcome = self._destination.deliver(batch)
        self.others_got_through = True
        return outcome

    def _bisect(
        self, batch: Batch, refusal: Refused, suspects: list[Suspect], outcome: Outcome
    ) -> None:
        if len(batch.lines) == 1:
            suspects.append((batch, refusal))
            return
        for half in batch.halves():
            if any(half.lines) and not self.is_hopeless(suspects):
                try:
                    outcome.add(self._send(half))
                except Refused as again:
                    self._bisect(half, again, suspects, outcome)

    def _settle(self, line: Batch) -> Outcome:
        try:
            return self._send(line)  # the refusal may have been of every line, and be over
        except Refused as refusal:
            reason = f"was set aside by its shipper, since a proxy answered {refusal.status} to it"
        self._destination.deliver(line._replace(lines=[withheld.note(reason)]))
        with self._set_aside.open("ab") as file:
            file.write(line.body())
        reason += f"; it is kept in {self._set_aside}"
        error = LineError(source=line.source, line=line.first_line, reason=reason)
        return Outcome(rejected=1, errors=[error])
