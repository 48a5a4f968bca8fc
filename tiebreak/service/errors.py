"""Turns failures into answers."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from formats.cleaning import clean_text
from formats.errors import NotFound, TiebreakError, TooLarge
from formats.result import Result
from ingest import otlp
from queries import dashboard
from store.protocol import NewerFormat, StoreUnavailable

RETRY_AFTER_SECONDS = 2
STORE_DOWN = "the store cannot be reached"
CHALLENGE = {"WWW-Authenticate": 'Bearer realm="Tiebreak"'}

_STATUSES = {NotFound: 404, TooLarge: 413, StoreUnavailable: 503, NewerFormat: 503, OSError: 503}


class Problem(Result):
    detail: str


RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request cannot be served as it is"},
    503: {"model": Problem, "description": "The store is down or the service is busy: retry"},
}


def problem(request: Request, status: int, detail: str) -> Response:
    detail = clean_text(detail)
    if request.method == "POST" and request.scope["path"] in otlp.OTLP_PATHS:
        response = otlp.error_response(request, status, detail)
    elif dashboard.wants_page(request):
        response = dashboard.error_page(request, status, detail)
    else:
        response = JSONResponse({"detail": detail}, status)
    if status == 503:
        response.headers["Retry-After"] = str(RETRY_AFTER_SECONDS)
    return response


def install(app: FastAPI) -> None:
    @app.exception_handler(TiebreakError)
    @app.exception_handler(OSError)  # such as a full disk
    async def expected(request: Request, error: Exception) -> Response:
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 400)
        return problem(request, status, str(error))

    @app.exception_handler(HTTPException)
    async def http(request: Request, error: HTTPException) -> Response:
        response = problem(request, error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        causes = (f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())
        return problem(request, 422, "; ".join(causes))

    @app.exception_handler(Exception)
    async def unexpected(request: Request, error: Exception) -> Response:
        return problem(request, 500, "Tiebreak failed; its log says where")
