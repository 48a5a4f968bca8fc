"""Whose a label is that comes over HTTP."""

import re
import secrets
from collections.abc import Sequence

from fastapi import Request, Response

from formats.labels import LabelRow
from formats.records import Rejection

_COOKIE = "tiebreak_reviewer"
_COOKIE_SECONDS = 400 * 86_400  # the longest that browsers keep one


def author_of(request: Request, typed: str) -> str:
    """Reviewers who give no name are told apart by their browsers."""
    browser = _browser_of(request)
    unnamed = f"anonymous-{browser}" if browser else "anonymous"
    return getattr(request.state, "token_name", None) or typed.strip() or unnamed


def remembered(request: Request, response: Response) -> Response:
    """A page from which labels can be given names its browser, unless a token names the person."""
    if not (_browser_of(request) or request.state.token_name):
        browser = secrets.token_hex(4)
        response.set_cookie(_COOKIE, browser, _COOKIE_SECONDS, httponly=True, samesite="lax")
    return response


def own_rows(request: Request, rows: Sequence[LabelRow | Rejection]) -> list[LabelRow | Rejection]:
    """A review token has one voice. Only an admin can bring in other authors' labels."""
    if request.state.can_administer:
        return list(rows)
    return [row._replace(author=None) if isinstance(row, LabelRow) else row for row in rows]


def _browser_of(request: Request) -> str | None:
    browser = request.cookies.get(_COOKIE, "")
    return browser if re.fullmatch("[0-9a-f]{8}", browser) else None
