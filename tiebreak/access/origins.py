"""Where a request comes from, as far as its headers tell."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers

_PROXY_HEADERS = ("forwarded", "x-forwarded-for")


def is_loopback(host: str) -> bool:
    if host.lower() == "localhost":
        return True
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return False


def is_local(headers: Headers) -> bool:
    """False for a web page that points its own name at loopback, and for a proxy's clients."""
    host = headers.get("host", "")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return is_loopback(name) and not any(header in headers for header in _PROXY_HEADERS)


def is_cross_site(headers: Headers, public_url: str | None) -> bool:
    """Whether a browser sent this for another site's page. Other clients send neither header."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Over plain HTTP, browsers send only Origin.
    if (origin := headers.get("origin")) is None:
        return False
    own = {headers.get("host"), urlsplit(public_url).netloc if public_url else None}
    return origin.partition("://")[2] not in own
