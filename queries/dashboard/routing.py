"""How a page's address is read, and what becomes of a mistake in it."""

from collections.abc import Callable, Coroutine, Iterable
from functools import partial
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute

from queries.dashboard.fields import Mistake, experiment_meant, mistakes_in
from queries.dashboard.menu import menu_of

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class PageRoute(APIRoute):
    """Answers a mistake in a field with the page and its form, but without the results."""

    def get_route_handler(self) -> Handler:
        return partial(_answer, super().get_route_handler())


page_router = partial(APIRouter, route_class=PageRoute, include_in_schema=False)


async def _answer(handle: Handler, request: Request) -> Response:
    # A form sends its empty fields too. They mean the same as absent ones.
    request = _with_query(request, (each for each in request.query_params.multi_items() if each[1]))
    workspace = request.app.state.workspace
    request.state.menu = await run_in_threadpool(menu_of, workspace)
    if request.method != "GET":
        return await handle(request)
    request.state.typed = typed = request.query_params
    query = typed.multi_items()
    mistakes = await run_in_threadpool(list, mistakes_in(typed, workspace))
    if "experiment" in typed:
        meant = await run_in_threadpool(experiment_meant, typed["experiment"], workspace)
        query = [(name, meant or value if name == "experiment" else value) for name, value in query]

    async def without_mistakes() -> Response:
        request.state.mistakes = {each.field: each.message for each in mistakes}
        dropped = {"csv", *request.state.mistakes} if mistakes else set()
        response = await handle(_with_query(request, (e for e in query if e[0] not in dropped)))
        if mistakes and response.status_code == 200:
            response.status_code = mistakes[0].status
        return response

    try:
        return await without_mistakes()
    except RequestValidationError as error:
        invalid = [Mistake(each["loc"][1], each["msg"], 422) for each in error.errors()]
        if any(each.field not in typed for each in invalid):
            raise  # a field is missing, and the page cannot do without it
        mistakes += invalid
        return await without_mistakes()


def _with_query(request: Request, query: Iterable[tuple[str, str]]) -> Request:
    request.scope["query_string"] = urlencode(list(query)).encode()
    return Request(request.scope, request.receive)
