"""End a command soon after Ctrl-C, SIGTERM or a hang-up, whatever it is doing.

Python acts on a signal only between two steps of its main thread, and then waits for the other
threads. Compiling a kernel or a large decomposition can hold either up for long. So a thread that
the signal itself wakes gives the command a moment to save and leave, and then ends the process.
Files are replaced in one step, so that damages none.
"""

import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress

from latentia.core.storage import atomic, signals

_GRACE = 1.4  # seconds
_received: list[int] = []


def status() -> int:
    """Return the exit status of an interrupted command, which names the signal as a shell would."""
    return 128 + (_received[0] if _received else signal.SIGINT)


def _stop(number: int, _frame: object) -> None:
    _received.append(number)
    if len(_received) == 1:  # a scheduler and a launcher may each send it, and saving takes time
        raise KeyboardInterrupt


def _watch(reader: socket.socket, _writer: socket.socket) -> None:
    while (number := reader.recv(1)[0]) not in signals.STOPS:
        pass
    time.sleep(_GRACE)
    with suppress(OSError, RuntimeError):
        for draft in list(atomic.drafts):
            atomic.discard(draft)
        if sys.stderr.isatty():
            os.write(2, b"\x1b[?25h\n")  # a progress bar has hidden the cursor
    os._exit(128 + number)


def caused(error: BaseException | None) -> bool:
    """Return whether Ctrl-C lies behind an error. Compiled code reports it as a SystemError."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None


def watch() -> None:
    """Start watching. This is for a process that runs one command."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
    for number in signals.unhandled():
        signal.signal(number, _stop)
    threading.Thread(target=_watch, args=(reader, writer), daemon=True).start()
