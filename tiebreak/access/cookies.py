"""A browser's sign-in. Its cookie is derived from the token, so signing in stores nothing."""

import time

from itsdangerous import BadSignature, Signer
from msgspec.structs import replace

from store.protocol import Store
from tiebreak.access.tokens import Token, Tokens, cookie_of, update_tokens

COOKIE = "tiebreak"
COOKIE_SECONDS = 30 * 24 * 3600

_SIGN_OUTS_KEPT = 100  # for each token


def begin_sign_in(token: Token, secret: str) -> str:
    """The cookie. When it began tells it from others, and the signature keeps that unchanged."""
    return Signer(token.digest).sign(f"{cookie_of(secret)}.{time.time_ns()}").decode()


def proof_in(cookie: str) -> str:
    """Of having had the token, which the store cannot supply."""
    return cookie.partition(".")[0]


def is_signed_in(token: Token, cookie: str) -> bool:
    try:
        began = _began(token, cookie)
    except BadSignature:
        return False
    ended = token.signed_out
    # Once the oldest sign-outs are no longer kept, all that began before those have ended.
    too_old = len(ended) == _SIGN_OUTS_KEPT and began < ended[0]
    expired = began / 1e9 < time.time() - COOKIE_SECONDS
    return not (too_old or expired or began in ended)


def end_sign_in(store: Store, token: Token, cookie: str) -> None:
    """On every node, and for every copy of its cookie."""
    began = _began(token, cookie)

    def end(tokens: Tokens) -> None:
        for place, live in enumerate(tokens.live):
            if live.digest == token.digest:
                ended = sorted({*live.signed_out, began})[-_SIGN_OUTS_KEPT:]
                tokens.live[place] = replace(live, signed_out=tuple(ended))

    update_tokens(store, end)


def _began(token: Token, cookie: str) -> int:
    return int(Signer(token.digest).unsign(cookie).partition(b".")[2])
