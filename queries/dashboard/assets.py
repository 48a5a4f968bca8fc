"""The style sheets, the scripts and the icon."""

from functools import cache
from pathlib import Path

from fastapi import APIRouter, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope
from xxhash import xxh3_64_hexdigest


class _CachedForGood(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
        return response


_FILES = _CachedForGood(
    packages=[(f"queries.{name}", "static") for name in ("dashboard", "document")]
)

router = APIRouter(include_in_schema=False)
router.mount("/static", _FILES)


@cache
def asset_url(name: str) -> str:
    """It changes with the content, so a browser may keep the file for good."""
    path, _ = _FILES.lookup_path(name)
    return f"/static/{name}?v={xxh3_64_hexdigest(Path(path).read_bytes())}"
