"""For each line of input, serve the planted study from a new process, which a test then kills.

Forking spares each the imports. A line has a journal, and the SQL statement at which the server is
to kill itself, or 0.
"""

import itertools
import os
import signal
import sqlite3
import sys

from latentia import explore
from tests.workbench import study

TEXTS = [" ".join(study.WORDS)]


def serve(journal, fatal):
    bench = explore(study.model(), TEXTS, journal=journal, browser=False)
    connect, statements = sqlite3.connect, itertools.count(1)

    def watched(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_trace_callback(lambda _: next(statements) == fatal and signal.raise_signal(9))
        return db

    sqlite3.connect = watched
    print(os.getpid(), bench.address, flush=True)
    bench.wait()


if __name__ == "__main__":
    explore(study.model(), TEXTS, journal=sys.argv[1], browser=False).stop()  # loads all
    for line in sys.stdin:
        fatal, journal = line.strip().split(" ", 1)
        if not (child := os.fork()):
            try:
                serve(journal, int(fatal))
            finally:
                os._exit(1)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
