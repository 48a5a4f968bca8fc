"""Tokens for tests. Issue them before the service starts, which then knows them at once."""

from tiebreak.access.scopes import Scope
from tiebreak.access.tokens import create_token


def issue(store, name, scope):
    return create_token(store, name, Scope(scope))


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}
