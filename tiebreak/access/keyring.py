"""The tokens as the service last read them, so that no request waits for the store."""

import logging
import threading

from formats.errors import TiebreakError
from store.protocol import Store
from tiebreak.access.cookies import is_signed_in, proof_in
from tiebreak.access.tokens import POLL_SECONDS, Token, Tokens, digest, read_tokens

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 1  # with a store that does not answer, at start-up and at the end


class Keys:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self._by_secret = {each.digest: each for each in tokens.live}
        self._by_cookie = {each.cookie_digest: each for each in tokens.live}

    def for_secret(self, secret: str) -> Token | None:
        return self._by_secret.get(digest(secret))

    def for_cookie(self, cookie: str) -> Token | None:
        token = self._by_cookie.get(digest(proof_in(cookie)))
        return token if token and is_signed_in(token, cookie) else None


class Keyring:
    """Through an outage the last tokens read stay in force."""

    def __init__(self, store: Store) -> None:
        self.keys: Keys | None = None  # until the store has answered once
        self.store_is_down = False
        self._store = store
        self._tried = threading.Event()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._poll, name="keyring", daemon=True)

    def __enter__(self) -> None:
        self._thread.start()
        self._tried.wait(_PATIENCE_SECONDS)

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(_PATIENCE_SECONDS)

    def _poll(self) -> None:
        while not self._stopping.is_set():
            self._read()
            self._tried.set()
            self._stopping.wait(POLL_SECONDS)

    def _read(self) -> None:
        try:
            tokens = read_tokens(self._store)
        except Exception as error:  # were this thread to end, no token could be revoked
            if not self.store_is_down:
                cause = str(error) if isinstance(error, TiebreakError) else type(error).__name__
                log.error("the store is down", extra={"cause": cause})
            self.store_is_down = True
            return
        if self.keys is None or self.keys.tokens != tokens:
            self.keys = Keys(tokens)
        if self.store_is_down:
            log.info("the store is back")
        self.store_is_down = False
