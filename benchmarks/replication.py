"""How many topics come back from another seed, for the default, one run, tomotopy and gensim.

Each fit has its own seed and its own order of the documents. Two fits' topics are paired off,
and a topic comes back if the pair's document weights correlate at 0.9. Every tool's weights are
inferred by Latentia, for the same documents. Fits are kept in the output folder, so an interrupted
benchmark goes on: delete them when the code changes.
"""

import warnings
from itertools import permutations

import numpy as np
from scipy.optimize import linear_sum_assignment

import latentia
from benchmarks import lda_tools
from benchmarks.common import Results, cpu_timed, parser
from latentia.topics.measures.stability import UNRELIABLE

N_TOPICS = 20
COMES_BACK, FALLS = 0.9, 0.7
SAMPLE = 0.9  # of the documents
JUDGED, HELD_OUT = 2500, 500  # documents at most, for the weights and for perplexity
SWEEPS = 1000  # of tomotopy
MEMBERS, PASSES = 8, 5  # of gensim's ensemble
CORPORA = {
    "bills": "bills/bills.csv.gz",
    "AP": "ap/ap.dat",
    "speeches": "sotu/speeches.jsonl.xz",
    "blogs": "poliblog/posts.jsonl.xz",
    "newsgroups": "newsgroups/docword.train.txt.xz",
}


def ours(n_init):
    """Return a tool that fits LDA with this many runs."""

    def fit(counts, seed):
        lda = latentia.LDA(N_TOPICS, n_init=n_init, random_state=seed, n_jobs=1)
        _, seconds = cpu_timed(lda.fit, counts)
        return lda.topic_word_, lda.doc_topic_prior_, seconds, np.array(lda.reliability_)

    return fit


def tomotopy(counts, seed):
    """Fit one chain."""
    (fit,) = lda_tools.fit_tomotopy(counts, N_TOPICS, [SWEEPS], seed=seed)
    return fit.topic_word, fit.doc_topic_prior, fit.seconds, np.full(N_TOPICS, np.nan)


def ensemble(counts, seed):
    """Fit gensim's ensemble, which keeps only the topics that it finds stable."""
    from gensim.matutils import Sparse2Corpus
    from gensim.models import EnsembleLda

    model, seconds = cpu_timed(
        EnsembleLda,
        corpus=list(Sparse2Corpus(counts, documents_columns=False)),
        id2word={column: str(column) for column in range(counts.shape[1])},
        topic_model_class="lda",
        num_topics=N_TOPICS,
        num_models=MEMBERS,
        passes=PASSES,
        eval_every=None,
        random_state=seed,
    )
    topic_word = model.get_topics().reshape(-1, counts.shape[1]) + 1e-12
    n_kept = len(topic_word)
    return topic_word, np.full(n_kept, 1 / N_TOPICS), seconds, np.full(n_kept, np.nan)


TOOLS = {"default": ours("auto"), "single": ours(1), "tomotopy": tomotopy, "gensim": ensemble}


def measured(tool, train, test, seed, share, path):
    """Fit a share of the documents in a new order. Return what is compared, by way of a file."""
    if not path.exists():
        rows = np.random.default_rng(seed).permutation(train.shape[0])
        topic_word, alpha, seconds, reliability = tool(train[rows[: int(share * len(rows))]], seed)
        weights, perplexity = np.zeros((min(JUDGED, train.shape[0]), 0)), np.nan
        if len(alpha):
            model = lda_tools.as_model(lda_tools.Fit(0, seconds, topic_word, alpha))
            weights = model.transform(train[:JUDGED])
            perplexity = latentia.log_likelihood(model, test).perplexity
        np.savez(path, w=weights, seconds=seconds, perplexity=perplexity, reliability=reliability)
    with np.load(path) as stored:
        return dict(stored)


def correlations(first, second):
    """Return the correlation of each topic of one fit with its partner, or 0 if it has none."""
    width = first["w"].shape[1]
    found = np.zeros(width)
    if width and second["w"].shape[1]:
        table = np.nan_to_num(np.corrcoef(first["w"], second["w"], rowvar=False))[:width, width:]
        rows, columns = linear_sum_assignment(table, maximize=True)
        found[rows] = table[rows, columns]
    return found


def summary(fits):
    """Return the figures of some fits, over every ordered pair of them."""
    pairs = list(permutations(fits, 2))
    found = np.concatenate([correlations(*pair) for pair in pairs])
    expected = np.concatenate([first["reliability"] for first, _ in pairs])
    is_measured, fell = len(found) and not np.isnan(expected).any(), found < FALLS
    return {
        "topics": len(found) / len(pairs),
        "come_back": (found >= COMES_BACK).sum() / (N_TOPICS * len(pairs)),
        "perplexity": np.mean([fit["perplexity"] for fit in fits]),
        "seconds": np.mean([fit["seconds"] for fit in fits]),
        "error": np.abs(expected - found).mean() if is_measured else None,
        "best_constant": np.abs(np.median(found) - found).mean() if is_measured else None,
        "fell": int(fell.sum()) if is_measured else None,
        "flagged": int((expected[fell] < UNRELIABLE).sum()) if is_measured else None,
    }


def main():
    """Fit each corpus from each seed with each tool: to all its documents, and to samples."""
    arguments = parser(__doc__)
    arguments.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    arguments.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    arguments.add_argument("--shares", type=float, nargs="+", default=[1, SAMPLE])
    arguments.add_argument("--seeds", type=int, default=3)
    options = arguments.parse_args()
    results = Results("replication", options, ["numba", "tomotopy", "gensim"])
    warnings.simplefilter("ignore")  # of starved topics, and of flat weights
    for n_init in ("auto", 1):  # loads the kernels
        ours(n_init)(np.random.default_rng(0).poisson(0.3, (40, 60)), 0)
    for share in options.shares:
        for name in options.corpora:
            counts = latentia.read_corpus(options.data / CORPORA[name]).counts
            counts = counts[np.random.default_rng(0).permutation(counts.shape[0])]
            cut = min(HELD_OUT, counts.shape[0] // 10)
            seen = np.flatnonzero(counts[cut:].sum(axis=0))
            parts = counts[cut:][:, seen], counts[:cut][:, seen]
            for tool in options.tools:
                stem = options.output / f"replication-{name}-{tool}-{round(100 * share)}"
                fits = [
                    measured(TOOLS[tool], *parts, seed, share, stem.with_suffix(f".{seed}.npz"))
                    for seed in range(options.seeds)
                ]
                results.add(corpus=name, share=share, tool=tool, **summary(fits))


if __name__ == "__main__":
    main()
