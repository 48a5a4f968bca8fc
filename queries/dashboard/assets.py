"""The style sheets, the script and the icon."""

from pathlib import Path

from fastapi import APIRouter, Response
from xxhash import xxh3_64_hexdigest

from formats.errors import NotFound

router = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).parent / "static"
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {path.name: path.read_bytes() for path in _FOLDER.iterdir() if path.suffix in _TYPES}


def asset_url(name: str) -> str:
    """It changes with the content, so a browser may keep the file for good."""
    return f"/static/{name}?v={xxh3_64_hexdigest(_FILES[name])}"


@router.get("/static/{name}")
async def get_asset(name: str) -> Response:
    if name not in _FILES:
        raise NotFound(f"the dashboard has no file {name!r:.80}")
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}
    return Response(_FILES[name], media_type=_TYPES[Path(name).suffix], headers=headers)
