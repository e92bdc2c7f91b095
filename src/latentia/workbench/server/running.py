"""Serve an application on loopback, from a thread of its own."""

import os
import socket
import threading

import uvicorn
from starlette.types import ASGIApp

from latentia.core.errors import LatentiaError, option
from latentia.workbench.server.guard import HOST

_LAST_REQUESTS = 1  # seconds that they get at the end. A change is on disk or unconfirmed.


def listening(port: int) -> socket.socket:
    """Take a port, or for 0 any that is free. Requests wait there until it is served."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise LatentiaError(
            f"Port {port} cannot be used ({os.strerror(error.errno or 0)}). Give another, or leave "
            f"out {option('port')}."
        ) from error


class Server:
    """Runs until it is stopped, or until the process ends."""

    def __init__(self, app: ASGIApp, listener: socket.socket) -> None:
        config = uvicorn.Config(
            app,
            loop="asyncio",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,  # the program's own logging stays as it is
            log_level="error",
            access_log=False,  # a path holds the secret
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_LAST_REQUESTS,
        )
        # A small answer would otherwise wait 40 ms for the acknowledgement of its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._server = uvicorn.Server(config)
        # Not Thread.join, which once Ctrl-C has broken into it takes the thread for ended.
        self._ended = threading.Event()

        def serve() -> None:
            try:
                with listener:
                    self._server.run([listener])
            finally:
                self._ended.set()

        threading.Thread(target=serve, name="latentia-workbench", daemon=True).start()

    def wait(self) -> None:
        """Return once it has stopped."""
        while not self._ended.wait(0.5):  # on Windows, a wait without end would not see Ctrl-C
            pass

    def stop(self) -> None:
        """Stop, and free the port."""
        self._server.should_exit = True
        self.wait()
