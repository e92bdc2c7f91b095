"""How soon the report on the newsgroups posts opens, and whether its search misses a document."""

import tempfile
from pathlib import Path
from statistics import median

import numpy as np

import latentia
from benchmarks.common import Results, parser, timed
from tests import browser
from tests.report.visitor import Chromium, Firefox

N_OPENINGS, N_WORDS = 5, 30
MOST = 400  # documents with a word, so that all its results can be listed


def holders(corpus):
    """Return the ids of the documents with each of some words, from rare ones to common."""
    found = {}
    for id, tokens in zip(corpus.ids, corpus, strict=True):
        for word in set(tokens):
            found.setdefault(word, []).append(str(id))
    words = sorted((len(ids), word) for word, ids in found.items() if len(ids) <= MOST)
    places = len(words) - np.geomspace(1, len(words), N_WORDS).astype(int)
    return {word: found[word] for _, word in (words[place] for place in places)}


def search(visitor, word):
    """Enter a word, and wait for its first results."""
    visitor.js(f"location.hash = new URLSearchParams({{q: {word!r}}})")
    visitor.reads("#found", f"“{word}”")
    visitor.until("document.querySelector('[aria-busy=true]')", None)


def listed(visitor):
    """Return the ids of all the results."""
    while visitor.js("!document.getElementById('more').hidden"):
        shown = len(visitor.each("#matches li"))
        visitor.js("document.getElementById('more').click()")
        visitor.until(f"document.querySelectorAll('#matches li').length > {shown}", True)
    return visitor.each("#matches b")


def visit(visitor, path, expected):
    """Return the seconds to open the page and to search it, and the words with wrong results."""
    visitor.resize(1280)
    openings = [timed(visitor.open, path)[1] for _ in range(N_OPENINGS)]
    searches, n_wrong = [], 0
    for word, ids in expected.items():
        searches.append(timed(search, visitor, word)[1])
        n_wrong += listed(visitor) != ids
    return {
        "opens_in": median(openings),
        "at_worst": max(openings),
        "first_search": searches[0],
        "later_ones": median(searches[1:]),
        "words": len(expected),
        "wrong": n_wrong,
    }


def main():
    """Write a report on 100 topics, with every post in full, and visit it in each browser."""
    options = parser(__doc__).parse_args()
    results = Results("report", options)
    corpus = latentia.read_corpus(options.data / "newsgroups" / "posts.jsonl.xz", min_count=5)
    lda = latentia.LDA(100, n_init=1, random_state=0, n_jobs=options.threads).fit(corpus)
    with tempfile.TemporaryDirectory() as folder:
        path, expected = Path(folder, "report.html"), holders(corpus)
        _, seconds = timed(lambda: latentia.write_report(lda, path, corpus, by="label", text="all"))
        results.add(seconds_to_write=seconds, megabytes=path.stat().st_size / 1e6)
        for kind in [Chromium, Firefox] if browser.find_firefox() else [Chromium]:
            with kind.started(Path(folder)) as visitor:
                results.add(browser=kind.__name__, **visit(visitor, path, expected))


if __name__ == "__main__":
    main()
