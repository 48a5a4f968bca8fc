"""Signing a browser in and out."""

import time
from typing import Annotated
from urllib.parse import quote, urlsplit, urlunsplit

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse

from queries import dashboard
from queries.dashboard.text import own_path
from store.protocol import StoreUnavailable
from tiebreak.access.cookies import COOKIE, COOKIE_SECONDS, begin_sign_in, end_sign_in
from tiebreak.access.scopes import Scope
from tiebreak.access.tokens import POLL_SECONDS
from tiebreak.service.errors import CHALLENGE, STORE_DOWN

router = APIRouter(include_in_schema=False)


def ask_to_sign_in(request: Request) -> Response:
    """The sign-in page, leading back to what was asked for."""
    query = request.scope["query_string"].decode("latin-1")
    asked = quote(request.scope["path"]) + (f"?{query}" if query else "")
    if request.method == "GET":
        return _refuse(request, 401, None, asked)
    form = urlsplit(request.headers.get("referer", ""))
    error = "Your sign-in had ended, so nothing was recorded. Sign in, and send the form again."
    return _refuse(request, 401, error, urlunsplit(("", "", form.path, form.query, "")))


@router.get("/sign-in")
async def show_sign_in(
    request: Request, next_url: Annotated[str, Query(alias="next")] = "/"
) -> Response:
    if request.state.is_open:
        return RedirectResponse(own_path(next_url), 303)
    return dashboard.sign_in_page(request, None, own_path(next_url))


@router.post("/sign-in")
async def sign_in(
    request: Request,
    secret: Annotated[str, Form(alias="token")] = "",
    next_url: Annotated[str, Form(alias="next")] = "/",
) -> Response:
    if (keys := request.app.state.keyring.keys) is None:
        raise StoreUnavailable(STORE_DOWN)
    if (token := keys.for_secret(secret.strip())) is None:
        return _refuse(request, 401, "This token is unknown, or was revoked.", next_url)
    if not token.allows(Scope.READ):
        error = "This token can only send events. Sign in with a read, review or admin token."
        return _refuse(request, 403, error, next_url)
    response = RedirectResponse(own_path(next_url), 303)
    # Behind a proxy that ends TLS, only the browser knows that the page was secure.
    secure = request.headers.get("origin", request.scope["scheme"]).startswith("https")
    cookie = begin_sign_in(token, secret.strip())
    response.set_cookie(COOKIE, cookie, COOKIE_SECONDS, secure=secure, httponly=True)
    return response


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    cookie, keys = request.cookies.get(COOKIE, ""), request.app.state.keyring.keys
    if keys and (token := keys.for_cookie(cookie)):
        end_sign_in(request.app.state.workspace.store, token, cookie)
        time.sleep(2 * POLL_SECONDS)  # so that every node knows before the browser does
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(COOKIE, httponly=True)
    return response


def _refuse(request: Request, status: int, error: str | None, next_url: str) -> Response:
    response = dashboard.sign_in_page(request, error, own_path(next_url))
    response.status_code = status
    response.headers.update(CHALLENGE)
    return response
