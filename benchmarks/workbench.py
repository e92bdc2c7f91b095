"""How soon the workbench answers on a large corpus, and how its memory grows with the corpus.

It runs the real command on planted documents, and times each answer at a client and in Chromium.
SQLite's full-text search is the peer, and checks how many documents each search finds.
"""

import contextlib
import json
import sqlite3
import subprocess
import sys
import time
from itertools import product
from statistics import median

import numpy as np
import pandas as pd
import psutil

import latentia
from benchmarks.common import Results, parser, timed
from tests.report.visitor import Chromium
from tests.workbench.study import Client

N_TOPICS, N_WORDS, MEAN_TOKENS = 100, 30_000, 60
STOP_WORDS = ["the", "of", "and", "to", "in", "a", "for", "is"]
SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]
N_TRIES = 5


def planted(n_documents):
    """Return a model, and documents that it might have drawn, with stop words strewn in."""
    rng = np.random.default_rng(0)
    words = rng.permutation(["".join(each) for each in product(SYLLABLES, repeat=3)])[:N_WORDS]
    zipf = 1 / np.arange(5, N_WORDS + 5)
    phi = np.array([0.8 * rng.permutation(zipf**1.2) / (zipf**1.2).sum() for _ in range(N_TOPICS)])
    phi += 0.2 * zipf / zipf.sum()
    lengths = 1 + rng.gamma(2, MEAN_TOKENS / 2, n_documents).astype(int)
    rows = np.repeat(np.arange(n_documents), lengths)
    topics = rng.integers(N_TOPICS, size=(n_documents, 4))
    topics = topics[rows, rng.choice(4, len(rows), p=[0.55, 0.25, 0.15, 0.05])]
    tokens = np.empty(len(rows), object)
    for k in range(N_TOPICS):
        own = np.flatnonzero(topics == k)
        tokens[own] = words.astype(object)[rng.choice(N_WORDS, len(own), p=phi[k])]
    stops = np.flatnonzero(rng.random(len(rows)) < 1 / 3)
    odds = 1 / np.arange(1, len(STOP_WORDS) + 1)
    tokens[stops] = rng.choice(np.array(STOP_WORDS, object), len(stops), p=odds / odds.sum())
    prices = np.flatnonzero(rng.random(len(rows)) < 0.002)
    tokens[prices] = rng.choice(np.array(["$100", "100", "100%", "$25"], object), len(prices))
    days = np.datetime64("2000-01-01") + rng.integers(9000, size=n_documents)
    table = {
        "id": [f"doc-{n}" for n in range(n_documents)],
        "text": [" ".join(each) + "." for each in np.split(tokens, lengths.cumsum()[:-1])],
        "country": rng.choice(words[:200], n_documents),
        "day": days.astype(str),
        "score": rng.normal(50, 10, n_documents).round(2),
    }
    model = latentia.LDA.from_parameters(phi, [0.03] * N_TOPICS, words.tolist())
    return model, pd.DataFrame(table)


def prepared(folder, n_documents):
    """Return the files of a model and its corpus, which are made once."""
    model, corpus = folder / "planted.model", folder / f"planted-{n_documents}.parquet"
    if not corpus.exists():
        topics, table = planted(n_documents)
        topics.save(model)
        table.to_parquet(corpus)
    return model, corpus


@contextlib.contextmanager
def serving(model, corpus, threads):
    """Run the command on a new journal. Yield its process and its address."""
    journal = corpus.with_suffix(".journal")
    journal.unlink(missing_ok=True)
    command = [sys.executable, "-m", "latentia", "explore", model, corpus, "--journal", journal]
    command += ["--threads", str(threads), "--no-browser"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stdout.readline().strip()
        finally:
            server.terminate()


def searches(words):
    """Return queries in our spelling and in SQLite's. It cannot tell $100 from 100."""
    common, rare = words[0], words[-1]
    both = [rare, common, "the", f"{common} {words[1]}", f"{common[:3]}*", "b*", '"of the"']
    both += [f'"the {common}"', '"the of the and"']
    return {**dict(zip(both, both, strict=True)), '"the b*"': '"the b" *', "$100": None}


def filters(words):
    """Return selections by columns and by topics."""
    country, days = ["country", "is", words[3]], ["day", "from", "2012-06-01"]
    return [
        {"where": [country]},
        {"where": [days, ["score", "to", "45"]]},
        {"where": [["id", "has", "99"]]},
        {"topic": 40, "least": 0.05},
        {"topic": 41},
        {"topic": 42, "order": "least", "page": 4000},
        {"q": '"of the" b*', "where": [days], "topic": 43, "least": 0.05},
    ]


def peer_searches(corpus, queries):
    """Return the seconds of SQLite's index, and for each query its count and seconds."""
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE texts USING fts5(text, content='')")
        texts = pd.read_parquet(corpus, columns=["text"]).itertuples(index=False)
        seconds = timed(db.executemany, "INSERT INTO texts VALUES (?)", texts)[1]

        def count(query):
            return len(db.execute("SELECT rowid FROM texts(?)", [query]).fetchall())

        return seconds, {ours: timed(count, own) for ours, own in queries.items() if own}


def merge(tab, first):
    """Merge two topics, and ask for all that the page then shows but further costs."""
    tab.do("merge", topics=[[first], [first + 1]])
    tab.page("topics")
    tab.call("topic", number=first)
    tab.call("merges")


def actions(tab, words, n_documents):
    """Return the kinds of action, each with several calls to time."""
    rows = np.random.default_rng(0).integers(n_documents, size=20).tolist()
    reading = {
        "search": [lambda q=q: tab.call("documents", q=q) for q in searches(words)],
        "filter": [lambda each=each: tab.call("documents", **each) for each in filters(words)],
        "open a document": [lambda row=row: tab.call("document", number=row) for row in rows],
    }
    return {
        **reading,
        "merge": [lambda k=k: merge(tab, 2 * k) for k in range(N_TRIES)],
        **{f"{name}, while the merged model infers": calls for name, calls in reading.items()},
    }


def in_chromium(address, words):
    """Return the seconds from each gesture until the page has shown its answer."""
    idle = "document.readyState === 'complete' && !document.querySelector('[aria-busy=true]')"
    with Chromium.started(None) as visitor:
        page = visitor.page

        def gesture(script):
            """Time it on the page's own clock, which goes on across a new load."""
            start = page.evaluate(f"(start => {{ {script}; return start; }})(Date.now())")
            if "click" in script:
                page.wait_for_function(f"() => performance.timeOrigin >= {start}")
            return (
                page.wait_for_function(f"() => {idle} && Date.now()").json_value() - start
            ) / 1e3

        def show(**view):
            return gesture(f"view.become(new URLSearchParams({json.dumps(view)}))")

        page.goto(f"{address}documents")
        gesture("")
        found = {"search": [show(q=query) for query in searches(words)]}
        found["filter"] = [
            show(topic=each.get("topic", ""), where=json.dumps(each.get("where", [])))
            for each in filters(words)
        ]
        found["open a document"] = [show(document=997 * n) for n in range(N_TRIES)]
        page.goto(f"{address}topics")
        found["merge"] = []
        for _ in range(N_TRIES):
            gesture("")
            found["merge"].append(
                gesture("document.querySelector('#suggestions .tools button').click()")
            )
    return found


def peak_bytes(server):
    """Return the most memory that a process has held. Only Linux keeps that."""
    with contextlib.suppress(OSError), open(f"/proc/{server.pid}/status") as status:  # noqa: PTH123
        return next(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    return server.memory_info().rss


def measure(results, options, n_documents):
    """Time every action at one size. Return the row on memory."""
    model, corpus = prepared(options.output, n_documents)
    words = latentia.load(model).vocabulary_
    start = time.perf_counter()
    with serving(model, corpus, options.threads) as (server, address):
        memory = {"documents": n_documents, "starts_in": time.perf_counter() - start}
        memory["cpu_seconds"] = sum(server.cpu_times()[:2])
        (tab := Client(address)).page("topics")
        ours = {q: timed(tab.call, "documents", q=q) for q in searches(words)}
        for name, calls in actions(tab, words, n_documents).items():
            time.sleep(2 * ("infers" in name and "search" in name))  # until that has begun
            cpu = sum(server.cpu_times()[:2])
            seconds = [timed(call)[1] for call in calls]
            if name == "search":  # the first time too
                seconds += [each for _, each in ours.values()]
            cpu = (sum(server.cpu_times()[:2]) - cpu) / len(calls)
            times = {"median_ms": 1e3 * median(seconds), "worst_ms": 1e3 * max(seconds)}
            results.add(documents=n_documents, action=name, **times, mean_cpu_ms=1e3 * cpu)
        for name, seconds in (in_chromium(address, words) if options.browser else {}).items():
            times = {"median_ms": 1e3 * median(seconds), "worst_ms": 1e3 * max(seconds)}
            results.add(
                documents=n_documents, action=f"{name}, in Chromium", **times, mean_cpu_ms=None
            )
        while options.memory and not tab.call("documents")["is_exact"]:
            time.sleep(0.5)
        memory["peak_mb"] = peak_bytes(server) / 1e6
    if options.peer:
        indexing, theirs = peer_searches(corpus, searches(words))
        results.add(
            documents=n_documents,
            sqlite_indexes_in=indexing,
            searches=len(theirs),
            other_counts=sum(ours[q][0]["n_found"] != count for q, (count, _) in theirs.items()),
            time_to_sqlites=sum(ours[q][1] for q in theirs) / sum(s for _, s in theirs.values()),
        )
    return memory


def main():
    """Run it."""
    options = parser(__doc__, data_required=False)
    options.add_argument("--documents", type=int, nargs="+", default=[50_000, 100_000, 200_000])
    for name, about in {
        "browser": "time no page in Chromium",
        "peer": "leave out SQLite",
        "memory": "do not wait for the merged model's weights, which the peak includes",
    }.items():
        options.add_argument(f"--no-{name}", dest=name, action="store_false", help=about)
    options = options.parse_args()
    results = Results("workbench", options, ("starlette", "uvicorn"))
    for row in [measure(results, options, size) for size in options.documents]:
        results.add(**row, kb_a_document=1e3 * row["peak_mb"] / row["documents"])


if __name__ == "__main__":
    main()
