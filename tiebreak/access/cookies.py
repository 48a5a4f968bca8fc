"""A browser's sign-in. Its cookie is derived from the token, so signing in stores nothing."""

import hmac
import time
from typing import NamedTuple

from msgspec.structs import replace

from store.protocol import Store
from tiebreak.access.tokens import Token, Tokens, cookie_of, update_tokens

COOKIE = "tiebreak"
COOKIE_SECONDS = 30 * 24 * 3600

_SIGN_OUTS_KEPT = 100  # for each token


class SignIn(NamedTuple):
    proof: str  # of having had the token, which the store cannot supply
    began: str  # nanoseconds since 1970, which also tell one sign-in from another
    seal: str  # keeps the holder of a copied cookie from changing `began`

    @classmethod
    def begin(cls, token: Token, secret: str) -> "SignIn":
        began = str(time.time_ns())
        return cls(cookie_of(secret), began, _seal(token, began))

    @classmethod
    def parse(cls, cookie: str) -> "SignIn | None":
        parts = cookie.split(".")
        return cls(*parts) if len(parts) == 3 and cookie.isascii() else None

    @property
    def cookie(self) -> str:
        return ".".join(self)

    def stands(self, token: Token) -> bool:
        if not hmac.compare_digest(self.seal, _seal(token, self.began)):
            return False
        began, ended = int(self.began), token.signed_out
        # Once the oldest sign-outs are no longer kept, all that began before those have ended.
        too_old = len(ended) == _SIGN_OUTS_KEPT and began < ended[0]
        return not (too_old or began in ended or began / 1e9 < time.time() - COOKIE_SECONDS)


def end_sign_in(store: Store, token: Token, sign_in: SignIn) -> None:
    """On every node, and for every copy of its cookie."""

    def end(tokens: Tokens) -> None:
        for place, each in enumerate(tokens.live):
            if each.digest == token.digest:
                ended = sorted({*each.signed_out, int(sign_in.began)})[-_SIGN_OUTS_KEPT:]
                tokens.live[place] = replace(each, signed_out=tuple(ended))

    update_tokens(store, end)


def _seal(token: Token, began: str) -> str:
    return hmac.new(token.digest.encode(), began.encode(), "sha256").hexdigest()
