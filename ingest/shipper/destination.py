"""Where lines go, and the service as one such place."""

import gzip
import os
import ssl
from typing import Any, NamedTuple, Protocol

import certifi
import httpx
import msgspec
import truststore
from pydantic import ValidationError
from socksio import SOCKSError

from formats.arrivals import Arrivals
from formats.errors import BadInput, TiebreakError
from formats.times import now_ms
from ingest.outcome import LineError, Outcome
from ingest.retrying import retry_after_seconds

_ROUTE = "/v1/events"
_TIMEOUT = httpx.Timeout(30, connect=5)
_LONGEST_RETRY_AFTER = 300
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

    def halves(self) -> tuple["Batch", "Batch"]:
        half = len(self.lines) // 2
        return (
            Batch(self.source, self.first_line, self.lines[:half]),
            Batch(self.source, self.first_line + half, self.lines[half:]),
        )


class Undelivered(TiebreakError):
    """Nothing was acknowledged. Sending the batch again is safe."""

    def __init__(self, cause: str, *, transient: bool, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.transient = transient  # likely to pass with nobody doing anything
        self.retry_after = retry_after


class Refused(Undelivered):
    """With a status that a proxy may give for what one line holds, or for the batch's size."""

    def __init__(self, cause: str, status: int) -> None:
        super().__init__(cause, transient=False)
        self.status = status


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
        headers = {}
        if token := (token or "").strip():
            if not (token.isascii() and token.isprintable()):
                raise BadInput("TIEBREAK_TOKEN holds characters that no token has; copy it again")
            headers["Authorization"] = f"Bearer {token}"
        self._url = url
        self._params = {"tester": tester} if tester else {}
        try:
            self._client = httpx.Client(headers=headers, timeout=_TIMEOUT, verify=_trusted())
        except (ValueError, httpx.InvalidURL):
            raise BadInput(
                "HTTPS_PROXY, HTTP_PROXY and ALL_PROXY must each be an address that starts with "
                "http://, https://, socks5:// or socks5h://"
            ) from None
        except OSError as error:
            raise BadInput(f"SSL_CERT_FILE cannot be used: {error.strerror}") from None

    def close(self) -> None:
        self._client.close()

    def deliver(self, batch: Batch) -> Outcome:
        response = self._request(
            "POST",
            self._url,
            {"source": batch.source, "firstLine": batch.first_line},
            headers={"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"},
            content=gzip.compress(batch.body(), compresslevel=3),
        )
        if (receipt := _receipt(response)) is None:
            raise self._refusal(response)
        errors = [
            LineError(source=batch.source, line=each.line, reason=each.reason)
            for each in receipt.errors
        ]
        return Outcome(**msgspec.structs.asdict(receipt) | {"errors": errors})

    def arrivals(self) -> Arrivals:
        response = self._request("GET", self._url.join("arrivals"), {})
        try:
            return Arrivals.model_validate_json(response.content)
        except ValidationError:
            raise self._refusal(response) from None

    def _request(
        self, method: str, url: httpx.URL, params: dict[str, Any], **rest: Any
    ) -> httpx.Response:
        try:
            return self._client.request(method, url, params=self._params | params, **rest)
        except (httpx.RequestError, SOCKSError) as error:
            cause = str(error) or type(error).__name__
            if "certificate" in cause.lower():
                cause += "; add its authority to the system's store, or name it in SSL_CERT_FILE"
            raise Undelivered(f"{self.name} cannot be reached: {cause}", transient=True) from None

    def _refusal(self, response: httpx.Response) -> Undelivered:
        status, wait = response.status_code, response.headers.get("Retry-After", "")
        cause = f"{self.name} answered {status} {response.reason_phrase}"
        if response.has_redirect_location:
            cause += f": it has moved to {response.headers['Location']}; correct --to"
        elif response.is_success:
            cause += f", but not with a receipt: {_ADVICE[404]}"
        elif advice := _ADVICE.get(status):
            cause += f": {advice}"
        if status in (400, 403, 413):
            return Refused(cause, status)
        return Undelivered(
            cause,
            transient=status in (408, 429) or response.is_server_error,
            retry_after=retry_after_seconds(wait, now_ms(), _LONGEST_RETRY_AFTER),
        )


def _trusted() -> ssl.SSLContext | bool:
    """The system's store, where a company puts its own authority, and the public authorities."""
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return True  # httpx then trusts those alone
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(certifi.where())
    return context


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
