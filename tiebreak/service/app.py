"""Puts the service together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from analytics.workspace import Workspace
from ingest import events, logs, traces
from queries import dashboard
from queries.routes import ADMIN_ROUTERS, READ_ROUTERS
from tiebreak.jobs.scheduler import Scheduler
from tiebreak.service import errors, health
from tiebreak.service.ingesting import Ingesting
from tiebreak.settings import Settings


def create_app(settings: Settings, workspace: Workspace) -> FastAPI:
    scheduler = Scheduler(settings, workspace)
    ingesting = Ingesting(settings, workspace.store, scheduler.records_arrived)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with ingesting, scheduler:
            yield

    app = FastAPI(
        title="Tiebreak",
        summary="Whether a change to how an assistant routes requests is safe to roll out",
        version=version("tiebreak"),
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own pages load their scripts from a CDN
        redoc_url=None,
        responses=errors.RESPONSES,
    )
    app.state.settings = settings
    app.state.workspace = workspace
    app.state.scheduler = scheduler
    app.state.run_ingest = ingesting.run
    errors.install(app)
    app.include_router(health.router)
    for router in (events.router, logs.router, traces.router, *READ_ROUTERS, *ADMIN_ROUTERS):
        app.include_router(router)
    for router in (dashboard.assets, dashboard.pages, dashboard.forms):
        app.include_router(router)
    return app
