"""Puts the service together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI, Request

from analytics.facts.workspace import Workspace
from ingest import events, logs, traces
from queries import dashboard
from queries.routes import ADMIN_ROUTERS, READ_ROUTERS, REVIEW_ROUTERS
from tiebreak.access import sign_in
from tiebreak.access.gate import Gate, needs
from tiebreak.access.keyring import Keyring
from tiebreak.access.scopes import Scope
from tiebreak.jobs.scheduler import Scheduler
from tiebreak.service import arrivals, errors, health
from tiebreak.service.admission import Admission
from tiebreak.service.headers import SecurityHeaders
from tiebreak.service.ingesting import Ingesting
from tiebreak.service.logs import RequestLog
from tiebreak.settings import Settings


class _Service(FastAPI):
    def openapi(self) -> dict[str, Any]:
        description = super().openapi()
        description["components"]["schemas"] |= events.SCHEMAS
        return description


_description = APIRouter(include_in_schema=False)


@_description.get("/openapi.json")
def describe(request: Request) -> dict[str, Any]:
    schema: dict[str, Any] = request.app.openapi()
    schemes = {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
    # The empty requirement stands for a service that has no tokens.
    return schema | {"components": schema["components"] | schemes, "security": [{"token": []}, {}]}


_PUBLIC = (health.checks, sign_in.router, dashboard.assets)
_GUARDED = (
    (Scope.INGEST, (events.router, logs.router, traces.router, arrivals.router)),
    (Scope.READ, (*READ_ROUTERS, health.metrics, _description)),
    (Scope.REVIEW, (*REVIEW_ROUTERS, dashboard.review_forms)),
    (Scope.ADMIN, (*ADMIN_ROUTERS, dashboard.forms)),
    (Scope.READ, (dashboard.pages,)),
)


def create_app(settings: Settings, workspace: Workspace) -> FastAPI:
    scheduler = Scheduler(settings, workspace)
    ingesting = Ingesting(settings, workspace.store, scheduler.records_arrived)
    keyring = Keyring(workspace.store)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with closing(ingesting), keyring, scheduler:
            yield

    app = _Service(
        title="Tiebreak",
        summary="Whether a change to how an assistant routes requests is safe to roll out",
        version=version("tiebreak"),
        lifespan=lifespan,
        openapi_url=None,  # FastAPI's own route has no scope, and its pages load from a CDN
        responses=errors.RESPONSES,
    )
    app.state.settings = settings
    app.state.workspace = workspace
    app.state.scheduler = scheduler
    app.state.keyring = keyring
    app.state.run_ingest = ingesting.run
    errors.install(app)
    for router in _PUBLIC:
        app.include_router(router)
    for scope, routers in _GUARDED:
        for router in routers:
            app.include_router(router, dependencies=needs(scope))
    # A request meets these in the opposite order.
    app.add_middleware(Admission, keyring)
    app.add_middleware(Gate, keyring, settings, _PUBLIC)
    app.add_middleware(SecurityHeaders)
    app.add_middleware(RequestLog)
    return app
