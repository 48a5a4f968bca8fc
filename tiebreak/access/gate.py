"""Every request passes the gate, which finds out who is asking. Routers then name their scope."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from starlette import types
from starlette.routing import Match

from queries import dashboard
from tiebreak.access.cookies import COOKIE
from tiebreak.access.keyring import Keyring
from tiebreak.access.origins import is_cross_site, is_local, is_loopback
from tiebreak.access.scopes import Scope
from tiebreak.access.sign_in import ask_to_sign_in
from tiebreak.access.tokens import Token
from tiebreak.service.errors import CHALLENGE, STORE_DOWN, problem
from tiebreak.settings import Settings

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_NO_TOKEN_YET = (
    "while no token exists, the service answers only at localhost, and not behind a proxy or with "
    "TIEBREAK_PUBLIC_URL set; create one with `tiebreak token create NAME --scope admin`"
)


class Gate:
    """Once the store has had a token, only the routes of `public` can be reached without one."""

    def __init__(
        self, app: types.ASGIApp, keyring: Keyring, settings: Settings, public: Sequence[APIRouter]
    ) -> None:
        self._app = app
        self._keyring = keyring
        self._public = public
        self._public_url = settings.public_url
        self._only_local_use = is_loopback(settings.host) and not settings.public_url

    async def __call__(self, scope: types.Scope, receive: types.Receive, send: types.Send) -> None:
        refusal = self._check(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _check(self, request: Request) -> Response | None:
        _let_in(request, None, is_open=False)
        if (keys := self._keyring.keys) is None:
            return None if _served_by(self._public, request) else problem(request, 503, STORE_DOWN)
        secret = _bearer(request)
        token = keys.for_secret(secret) if secret else None
        # A page on another site can make a browser send its cookie, but not a bearer token.
        writes = request.method not in _SAFE_METHODS
        if writes and not token and is_cross_site(request.headers, self._public_url):
            return problem(request, 403, "a page on another site may not post here")
        if not secret and (cookie := request.cookies.get(COOKIE)):
            token = keys.for_cookie(cookie)
        is_open = not keys.tokens.are_needed and self._only_local_use and is_local(request)
        _let_in(request, token, is_open=is_open)
        if token or is_open or _served_by(self._public, request):
            return None
        if not keys.tokens.are_needed:
            return problem(request, 403, _NO_TOKEN_YET)
        return _challenge(request, secret)


def _let_in(request: Request, token: Token | None, *, is_open: bool) -> None:
    state = request.state
    state.token = token
    state.token_name = token and token.name
    state.is_open = is_open
    state.can_administer = is_open or (token is not None and token.allows(Scope.ADMIN))
    state.can_review = is_open or (token is not None and token.allows(Scope.REVIEW))


def _bearer(request: Request) -> str | None:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def _served_by(routers: Sequence[APIRouter], request: Request) -> bool:
    routes = (route for router in routers for route in router.routes)
    return any(route.matches(request.scope)[0] is Match.FULL for route in routes)


def _challenge(request: Request, secret: str | None) -> Response:
    if secret:
        detail = "the token is unknown, was revoked, or has not been confirmed since a restore"
    elif "text/html" in request.headers.get("accept", "") or _served_by([dashboard.pages], request):
        return ask_to_sign_in(request)
    else:
        detail = "a token is needed: send it as the bearer token of an Authorization header"
    response = problem(request, 401, detail)
    response.headers.update(CHALLENGE)
    return response


def needs(scope: Scope) -> list[Any]:
    """The dependencies for a router that only this scope, or admin, may use."""

    async def check(request: Request) -> None:
        token: Token | None = request.state.token
        if not (token.allows(scope) if token else request.state.is_open):
            raise HTTPException(403, f"this needs a token with the {scope} scope")

    return [Depends(check)]
