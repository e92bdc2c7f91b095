"""From a request's path to a page or a call."""

from collections.abc import Callable
from typing import Any, get_type_hints

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route

from latentia.core.errors import LatentiaError, collected_warnings
from latentia.views.page import as_json
from latentia.workbench.desk import Desk
from latentia.workbench.journal.state import ConflictError
from latentia.workbench.server.calls import Calls
from latentia.workbench.server.pages import HEADINGS, page_named


def _answer(call: Callable[[Any], Any], body: bytes) -> Response:
    kind, _ = get_type_hints(call).values()
    with collected_warnings():  # a result lists its own, and the terminal has no use for them
        found = call(msgspec.json.decode(body, type=kind))
    if isinstance(found, bytes):
        return Response(found, media_type="application/octet-stream")
    return Response(as_json(found), media_type="application/json")


def _refusal(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 409 if isinstance(error, ConflictError) else 400)


def application(desk: Desk, secret: str) -> Starlette:
    """Return the workbench, under a path that starts with the secret."""
    calls = Calls(desk)

    def start(_: Request) -> Response:
        return RedirectResponse(f"/{secret}/topics")

    def page(request: Request) -> Response:
        if (name := request.path_params["name"]) not in HEADINGS:
            raise HTTPException(404)
        html = page_named(desk, name, request.query_params.getlist("by"))
        return HTMLResponse(html.encode("utf-8", "backslashreplace"))

    def preview(request: Request) -> Response:
        return HTMLResponse(calls.preview(request.path_params["name"]))

    async def call(request: Request) -> Response:
        if (function := calls.by_name.get(request.path_params["name"])) is None:
            raise HTTPException(404)
        return await run_in_threadpool(_answer, function, await request.body())

    routes = [
        Route("/", start),
        Route("/{name}", page),
        Route("/preview/{name}", preview),
        Route("/call/{name}", call, methods=["POST"]),
    ]
    refused = (LatentiaError, msgspec.DecodeError, UnicodeDecodeError)
    return Starlette(
        routes=[Mount(f"/{secret}", routes=routes)],
        exception_handlers=dict.fromkeys(refused, _refusal),
    )
