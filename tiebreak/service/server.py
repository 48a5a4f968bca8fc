"""Runs the service until it is told to stop."""

import uvicorn

from tiebreak.service.app import create_app
from tiebreak.settings import Settings


def serve(settings: Settings) -> None:
    workspace = settings.open_workspace()
    uvicorn.run(create_app(settings, workspace), host=settings.host, port=settings.port)
