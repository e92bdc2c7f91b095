"""Starved topics, coherence and perplexity of one run of LDA and of tomotopy, on five corpora.

Both tools fit the same counts. Their topics are scored by the same particle filter on the same
held-out tenth, and by NPMI in the same training documents.
"""

import hashlib
from importlib.metadata import version

import numpy as np

import latentia
from benchmarks import lda_tools
from benchmarks.common import Results, parser

SWEEPS = 1000  # of tomotopy
STARVED = 0.2  # of an even share of the tokens, so 1% at 20 topics
#: Each corpus's file, and its number of topics.
CORPORA = {
    "speeches": ("sotu/speeches.jsonl.xz", 20),
    "survey": ("gadarian/answers.csv", 10),
    "AP": ("ap/ap.dat", 20),
    "blogs": ("poliblog/posts.jsonl.xz", 20),
    "newsgroups": ("newsgroups/docword.train.txt.xz", 50),
}


def parts(file):
    """Return a corpus's training documents, and its held-out counts."""
    corpus, given = latentia.read_corpus(file), file.with_name("docword.test.txt.xz")
    train, test = (corpus, latentia.read_corpus(given)) if given.exists() else corpus.split(0.1, 0)
    return train, test.counts


def peer(counts, n_topics, seed, folder):
    """Return tomotopy's fit. On one thread it is the same every time, so it is kept in a file."""
    digest = hashlib.sha256(f"{version('tomotopy')} {counts.shape} {n_topics} {seed}".encode())
    for array in (counts.indptr, counts.indices, counts.data):
        digest.update(array.astype(np.int64))
    path = folder / f"tomotopy-{digest.hexdigest()[:16]}.npz"
    if not path.exists():
        (fit,) = lda_tools.fit_tomotopy(counts, n_topics, [SWEEPS], seed=seed)
        np.savez_compressed(path, **fit._asdict())
    with np.load(path) as stored:
        return lda_tools.Fit(**stored)


def measures(fit, train, test, threads):
    """Return a fit's starved topics, its mean NPMI and its held-out perplexity."""
    model = lda_tools.as_model(fit, train.vocabulary)
    # Tokens that came as lists, as the blogs' do, may be in any order: a document is one window.
    return (
        (fit.shares < STARVED / len(fit.shares)).sum(),
        model.coherence(train if train.tokenizer != "whitespace" else train.counts).mean(),
        lda_tools.perplexity(fit, test, threads),
    )


def main():
    """Fit each corpus from each seed with both tools, and compare the means."""
    arguments = parser(__doc__)
    arguments.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    arguments.add_argument("--topics", type=int, nargs="+", help="in place of each corpus's own")
    arguments.add_argument("--seeds", type=int, default=3)
    options = arguments.parse_args()
    results, threads = Results("quality", options, ["numba", "tomotopy"]), options.threads
    for name in options.corpora:
        file, usual = CORPORA[name]
        train, test = parts(options.data / file)
        for n_topics in options.topics or [usual]:
            figures = [
                measures(fit, train, test, threads)
                for seed in range(options.seeds)
                for fit in (
                    lda_tools.fit_latentia(train.counts, n_topics, random_state=seed),
                    peer(train.counts, n_topics, seed, options.output),
                )
            ]
            ours, theirs = np.mean(figures[::2], axis=0), np.mean(figures[1::2], axis=0)
            row = {"corpus": name, "topics": n_topics}
            for place, measure in enumerate(("starved", "npmi", "perplexity")):
                row |= {measure: ours[place], f"tomotopy_{measure}": theirs[place]}
            behind = (ours - theirs) * [1, -1, 1]
            results.add(**row, as_good=bool((behind <= [1, 0.02, 0]).all()))


if __name__ == "__main__":
    main()
