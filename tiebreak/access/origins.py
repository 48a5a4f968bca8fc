"""Where a request comes from, as far as its headers tell."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import Request

# How their names begin.
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip", "x-client-ip", "x-original-")


def is_loopback(host: str) -> bool:
    if host.lower() == "localhost":
        return True
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return False


def is_local(request: Request) -> bool:
    """False for a web page that points its own name at loopback, and for a proxy's clients."""
    return _is_loopback_url(f"//{request.headers.get('host', '')}") and not _is_proxied(request)


def _is_proxied(request: Request) -> bool:
    # A bare `proxy_pass` adds no header, but nginx then speaks HTTP/1.0, which no browser does.
    if request.scope["http_version"] == "1.0":
        return True
    if any(name.startswith(_PROXY_HEADERS) for name in request.headers):
        return True
    # A browser that follows another site's link to loopback says that it did.
    page = request.headers.get("referer")
    if page is None or request.headers.get("sec-fetch-site") == "cross-site":
        return False
    return not _is_loopback_url(page)


def _is_loopback_url(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname or "")
    except ValueError:
        return False


def is_cross_site(headers: Headers, public_url: str | None) -> bool:
    """Whether a browser sent this for another site's page. Other clients send neither header."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Over plain HTTP, browsers send only Origin.
    if (origin := headers.get("origin")) is None:
        return False
    own = {headers.get("host"), urlsplit(public_url).netloc if public_url else None}
    return origin.partition("://")[2] not in own
