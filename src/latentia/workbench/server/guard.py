"""Let in only a request that has the secret, and that no other site has made.

The secret starts every path. A cookie would go to every other port of this machine too.
"""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
#: Any other name may be another site's, which its owner has pointed at this machine.
_NAMES = [HOST, "localhost"]
_SECRET_BYTES = 24
_HEADERS = {
    "Cache-Control": "no-store",  # so that no text reaches the browser's cache on disk
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_REFUSAL = "This is not the address of a running workbench. Use the whole one that it printed."


def new_secret() -> str:
    """Return letters and digits that nobody can guess."""
    return secrets.token_hex(_SECRET_BYTES)


def _is_from_elsewhere(method: str, headers: Headers) -> bool:
    """Tell a request by another site. A link that the user follows from one is the user's own."""
    own = f"http://{headers.get('host')}"
    is_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
    is_own_site = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    return headers.get("origin", own) != own or not (is_own_site or is_link)


class Guard:
    """Stands before an application whose paths start with the ``secret``.

    Other users can read the command that opens a browser. So that gets a ``ticket`` in its place,
    which leads to the secret once.
    """

    def __init__(self, app: ASGIApp, secret: str) -> None:
        self._app = app
        self._secret = secret
        self._checked = TrustedHostMiddleware(self._admit, _NAMES, www_redirect=False)
        self.ticket: str | None = None

    def _answer(self, scope: Scope) -> ASGIApp | Response:
        first = scope["path"].removeprefix("/").partition("/")[0].encode(errors="replace")
        if not _is_from_elsewhere(scope["method"], Headers(scope=scope)):
            if secrets.compare_digest(first, self._secret.encode()):
                return self._app
            if self.ticket and secrets.compare_digest(first, self.ticket.encode()):
                self.ticket = None
                return RedirectResponse(f"/{self._secret}/", 303)
        return PlainTextResponse(_REFUSAL, 403)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._answer(scope)(scope, receive, send)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request."""

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._checked(scope, receive, with_headers)
