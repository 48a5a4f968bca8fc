"""Runs the service until it is told to stop."""

import errno
import logging
import os
import signal
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import uvicorn

from formats.batching import tune_for_batches
from formats.errors import BadInput
from store.protocol import Store, StoreUnavailable
from tiebreak.access.origins import is_loopback
from tiebreak.access.tokens import read_tokens
from tiebreak.log_format import log_to_stderr
from tiebreak.service.app import create_app
from tiebreak.service.connections import BoundedHeaders
from tiebreak.settings import Settings

log = logging.getLogger(__name__)

_GRACE_SECONDS = 5  # for requests in flight; Docker kills after ten


def serve(settings: Settings) -> None:
    """Returns after SIGTERM or Ctrl-C. Call it from the main thread."""
    workspace = settings.open_workspace()
    config = uvicorn.Config(
        create_app(settings, workspace),
        http=BoundedHeaders,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    tune_for_batches()
    server = uvicorn.Server(config)
    with closing(workspace.store), _stopping_on_signals(server):
        _check_store(workspace.store, settings.host)
        with _listen(settings.host, settings.port) as listener:
            log_to_stderr(settings.log_level)
            url = _url(settings.host, listener.getsockname()[1])
            print(f"Tiebreak is serving {url}", flush=True)
            log.info("started", extra={"url": url, "store": workspace.store.location})
            server.run([listener])
    log.info("stopped")


def _check_store(store: Store, host: str) -> None:
    """Raises `NewerFormat` too. A store that is down is waited for, behind a closed gate."""
    with suppress(StoreUnavailable):
        if not read_tokens(store).are_needed and not is_loopback(host):
            raise BadInput(
                f"without a token, anyone who can reach {host} could read and send events. "
                "Run `tiebreak token create NAME --scope admin` first, or serve on 127.0.0.1"
            )


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            cause = f"port {port} is already in use; stop what uses it, or choose another --port"
        else:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise BadInput(f"cannot listen on {host}: {cause}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def _stopping_on_signals(server: uvicorn.Server) -> Iterator[None]:
    """Once it has stopped, uvicorn raises the signal again, which by default would kill us."""
    signals = (signal.SIGINT, signal.SIGTERM)
    before = {number: signal.signal(number, server.handle_exit) for number in signals}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
