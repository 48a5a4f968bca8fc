"""Tokens. The store keeps only their hashes."""

import secrets
from collections.abc import Callable
from datetime import datetime
from hashlib import sha256

from msgspec import Struct
from pydantic import Field

from formats.errors import BadInput, NotFound
from formats.result import Result
from formats.times import now_ms, to_datetime
from ingest.intake import uploader_name
from store.protocol import Store
from store.state import read_state, update_state
from tiebreak.access.scopes import Scope

POLL_SECONDS = 0.25  # how often a service reads the tokens again

_KEY = "tokens"
_NAME_LENGTH = 100


class Token(Struct, frozen=True):
    name: str
    scope: Scope
    created_at: int
    digest: str
    cookie_digest: str
    signed_out: tuple[int, ...] = ()  # sign-ins that have ended, by when they began, oldest first

    def allows(self, scope: Scope) -> bool:
        reviewer_reads = self.scope is Scope.REVIEW and scope is Scope.READ
        return reviewer_reads or self.scope in (scope, Scope.ADMIN)


class Tokens(Struct):
    version: int = 1
    live: list[Token] = []
    revoked: list[str] = []  # digests
    unconfirmed: list[Token] = []  # from a backup, and so perhaps revoked since

    @property
    def digests(self) -> set[str]:
        """Of all that the store has ever had."""
        return {*self.revoked, *(token.digest for token in (*self.live, *self.unconfirmed))}

    @property
    def are_needed(self) -> bool:
        """For good, or revoking the last one would make its holder an admin."""
        return bool(self.live or self.revoked or self.unconfirmed)


class TokenSummary(Result):
    name: str
    scope: Scope
    created_at: datetime
    confirmed: bool = Field(description="False from a restore until `tiebreak token confirm`")


class TokenList(Result):
    tokens: list[TokenSummary]


def digest(secret: str) -> str:
    """Tokens are 192 random bits, so a slow hash would add nothing."""
    return sha256(secret.encode(errors="replace")).hexdigest()


def cookie_of(secret: str) -> str:
    """The cookie does not give the token away, and the store gives away neither."""
    return digest(f"cookie:{secret}")


def read_tokens(store: Store) -> Tokens:
    return read_state(store, _KEY, Tokens) or Tokens()


def update_tokens(store: Store, change: Callable[[Tokens], None]) -> None:
    def changed(tokens: Tokens | None) -> Tokens:
        change(tokens := tokens or Tokens())
        return tokens

    update_state(store, _KEY, Tokens, changed)


def list_tokens(store: Store) -> TokenList:
    tokens = read_tokens(store)
    listed = [
        TokenSummary(
            name=token.name,
            scope=token.scope,
            created_at=to_datetime(token.created_at),
            confirmed=token not in tokens.unconfirmed,
        )
        for token in (*tokens.live, *tokens.unconfirmed)
    ]
    return TokenList(tokens=sorted(listed, key=lambda token: (token.name, token.scope)))


def create_token(store: Store, typed_name: str, scope: Scope) -> str:
    """Returns the secret, which cannot be recovered later."""
    name = uploader_name(typed_name)
    if not name or len(name) > _NAME_LENGTH or not name.isprintable():
        raise BadInput(f"a token's name must be 1 to {_NAME_LENGTH} printable characters")
    secret = f"tb_{secrets.token_hex(24)}"
    token = Token(name, scope, now_ms(), digest(secret), digest(cookie_of(secret)))

    def add(tokens: Tokens) -> None:
        if any((each.name, each.scope) == (name, scope) for each in tokens.live):
            raise BadInput(f"{name} already has a token with the {scope} scope; revoke it first")
        tokens.live.append(token)

    update_tokens(store, add)
    return secret


def revoke_tokens(store: Store, typed_name: str, scope: Scope | None = None) -> None:
    """All of that name, or only the one with that scope."""
    name = uploader_name(typed_name)

    def remove(tokens: Tokens) -> None:
        known = (*tokens.live, *tokens.unconfirmed)
        named = [token for token in known if token.name == name and scope in (None, token.scope)]
        if not named:
            kind = f"{scope} token" if scope else "token"
            raise NotFound(f"no {kind} is named {typed_name}; `tiebreak token list` shows them")
        tokens.live = [each for each in tokens.live if each not in named]
        tokens.unconfirmed = [token for token in tokens.unconfirmed if token not in named]
        tokens.revoked += [each.digest for each in named]

    update_tokens(store, remove)


def confirm_tokens(store: Store) -> None:
    def confirm(tokens: Tokens) -> None:
        if not tokens.unconfirmed:
            raise NotFound("no restored token is waiting to be confirmed")
        tokens.live, tokens.unconfirmed = tokens.live + tokens.unconfirmed, []

    update_tokens(store, confirm)
