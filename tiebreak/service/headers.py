"""The headers that tell browsers what an answer may do."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_NOTHING_ELSE = b"default-src 'none'; base-uri 'none'; frame-ancestors 'none'; "
_PAGE_POLICY = _NOTHING_ELSE + (
    b"script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; font-src 'self'; "
    b"img-src 'self' data:; connect-src 'self'; form-action 'self'"
)
# A weekly report is one self-contained file.
_REPORT_POLICY = _NOTHING_ELSE + b"style-src 'unsafe-inline'; img-src data:; form-action 'none'"

_ALWAYS = [
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"referrer-policy", b"same-origin"),  # with no-referrer, a form's Origin would be null
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
]


class SecurityHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                is_report = scope["path"].startswith("/v1/reports/") and message["status"] == 200
                policy = _REPORT_POLICY if is_report else _PAGE_POLICY
                headers = [*message["headers"], *_ALWAYS, (b"content-security-policy", policy)]
                if not any(name == b"cache-control" for name, _ in message["headers"]):
                    headers.append((b"cache-control", b"no-store"))
                message["headers"] = headers
            await send(message)

        await self._app(scope, receive, send_with_headers)
