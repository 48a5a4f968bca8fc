"""Where lines go, and the service as one such place."""

import gzip
from typing import NamedTuple, Protocol

import httpx
import msgspec

from formats.errors import BadInput, TiebreakError
from ingest.intake import LineError, Outcome

_ROUTE = "/v1/events"
_TIMEOUT = httpx.Timeout(30, connect=5)
_LONGEST_RETRY_AFTER = 300
_EXCERPT_BYTES = 8 * 1024  # of a line that is too large to be let through
_ADVICE = {
    401: "set TIEBREAK_TOKEN to a token that the service knows",
    403: "TIEBREAK_TOKEN must be a token with the ingest scope",
    404: "--to must be the address of the Tiebreak service",
}


class Batch(NamedTuple):
    source: str  # the file, without the folder that it was found under
    first_line: int
    lines: list[bytes]  # empty ones stand for those left out, so that the rest keep their numbers

    def body(self) -> bytes:
        return b"\n".join(self.lines) + b"\n"


class Undelivered(TiebreakError):
    """Nothing was acknowledged. Sending the batch again is safe."""

    def __init__(self, cause: str, *, transient: bool, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.transient = transient  # likely to pass with nobody doing anything
        self.retry_after = retry_after


class Destination(Protocol):
    name: str  # without credentials. Checkpoints are kept under it

    def deliver(self, batch: Batch) -> Outcome:
        """On return every line is on disk, as a record or in the quarantine."""


class _Rejected(msgspec.Struct):
    line: int
    reason: str
    source: str = ""


class _Receipt(msgspec.Struct):
    accepted: int
    duplicates: int
    rejected: int
    erased: int = 0
    errors: list[_Rejected] = []


class Service:
    def __init__(self, address: str, token: str | None = None, tester: str | None = None) -> None:
        url = _events_url(address)
        self.name = str(url.copy_with(userinfo=b"")).removesuffix(_ROUTE)
        headers = {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"}
        if token := (token or "").strip():
            if not (token.isascii() and token.isprintable()):
                raise BadInput("TIEBREAK_TOKEN holds characters that no token has; copy it again")
            headers["Authorization"] = f"Bearer {token}"
        self._url = url
        self._client = httpx.Client(
            headers=headers, params={"tester": tester} if tester else None, timeout=_TIMEOUT
        )

    def close(self) -> None:
        self._client.close()

    def deliver(self, batch: Batch) -> Outcome:
        try:
            response = self._client.post(
                self._url,
                params={"source": batch.source, "firstLine": batch.first_line},
                content=gzip.compress(batch.body(), compresslevel=3),
            )
        except httpx.RequestError as error:
            cause = str(error) or type(error).__name__
            raise Undelivered(f"{self.name} cannot be reached: {cause}", transient=True) from None
        if response.status_code == 413 and (parts := _smaller(batch)):
            outcome = Outcome()
            for part in parts:
                outcome.add(self.deliver(part))
            return outcome
        if (receipt := _receipt(response)) is None:
            raise self._refusal(response)
        errors = [
            LineError(source=batch.source, line=each.line, reason=each.reason)
            for each in receipt.errors
        ]
        return Outcome(**msgspec.structs.asdict(receipt) | {"errors": errors})

    def _refusal(self, response: httpx.Response) -> Undelivered:
        status, wait = response.status_code, response.headers.get("Retry-After", "")
        cause = f"{self.name} answered {status} {response.reason_phrase}"
        if response.has_redirect_location:
            cause += f": it has moved to {response.headers['Location']}; correct --to"
        elif response.is_success:
            cause += f", but not with a receipt: {_ADVICE[404]}"
        elif advice := _ADVICE.get(status):
            cause += f": {advice}"
        return Undelivered(
            cause,
            transient=status in (408, 429) or response.is_server_error,
            retry_after=min(float(wait), _LONGEST_RETRY_AFTER) if wait.isdecimal() else None,
        )


def _events_url(address: str) -> httpx.URL:
    try:
        url = httpx.URL(address.strip())
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
            path = url.path.rstrip("/").removesuffix(_ROUTE) + _ROUTE
            return url.copy_with(path=path, query=None, fragment=None)
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise BadInput("--to must be the service's address, such as https://tiebreak.example.com")


def _receipt(response: httpx.Response) -> _Receipt | None:
    """A status alone is no acknowledgement: a hotel's sign-in page answers 200 too."""
    if response.status_code not in (200, 400):
        return None
    try:
        receipt = msgspec.json.decode(response.content, type=_Receipt)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    # A body that was damaged on its way is rejected as a whole, and none of it is stored.
    return None if any(each.source == "the body" for each in receipt.errors) else receipt


def _smaller(batch: Batch) -> list[Batch]:
    """For a proxy whose limit is under the service's. No one line may block those behind it."""
    source, first_line, lines = batch
    if half := len(lines) // 2:
        halves = (
            Batch(source, first_line, lines[:half]),
            Batch(source, first_line + half, lines[half:]),
        )
        return [each for each in halves if any(each.lines)]
    if len(lines[0]) > _EXCERPT_BYTES:
        return [Batch(source, first_line, [lines[0][:_EXCERPT_BYTES]])]
    return []
