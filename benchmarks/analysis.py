"""NPMI beside gensim's c_npmi, and how near `--topics auto` lands to a planted number."""

import numpy as np

import latentia
from benchmarks.common import Results, parser, timed


def coherence(options, results):
    """Give both tools the same token lists, words and window."""
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    corpus = latentia.read_corpus(options.data / "newsgroups" / "posts.jsonl.xz", min_count=5)
    lda, texts = (
        latentia.LDA(50, n_init=1, random_state=0, n_jobs=options.threads).fit(corpus),
        list(corpus),
    )
    lda.coherence(corpus)  # loads the kernel
    settings = {
        "coherence": "c_npmi",
        "window_size": 10,
        "topn": 10,
        "dictionary": Dictionary(texts),
    }
    peers = {
        processes: timed(
            CoherenceModel(
                topics=lda.top_words(10), texts=texts, processes=processes, **settings
            ).get_coherence
        )
        for processes in (1, options.threads)
    }
    theirs, peer_seconds = min(peers.values(), key=lambda pair: pair[1])
    for name, data in (("token lists", texts), ("a Corpus", corpus)):
        ours, seconds = timed(lda.coherence, data)
        results.add(
            input=name,
            npmi=ours.mean(),
            seconds=seconds,
            gensim_npmi=float(theirs),
            gensim_seconds=peer_seconds,
            times_faster=peer_seconds / seconds,
        )


def planted(n_topics, n_words, n_documents, length, alpha, seed):
    """Draw counts from LDA with sparse, well-separated topics."""
    rng = np.random.default_rng(seed)
    phi = rng.dirichlet(np.full(n_words, 0.03), n_topics)
    mixes = rng.dirichlet(np.full(n_topics, alpha), n_documents) @ phi
    return rng.multinomial(
        rng.poisson(length, n_documents), mixes / mixes.sum(axis=1, keepdims=True)
    )


def main():
    """Run both."""
    options = parser(__doc__).parse_args()
    results = Results("analysis", options, ["gensim"])
    coherence(options, results)
    for shape in ((1000, 1000, 100, 0.1), (500, 600, 50, 0.3), (2000, 3000, 20, 0.05)):
        chosen = {}
        for truth in (5, 10, 20):
            fits = (
                latentia.choose_topics(
                    latentia.LDA(random_state=seed, n_jobs=options.threads),
                    planted(truth, *shape, seed),
                )
                for seed in range(3)
            )
            chosen[f"truth {truth}"] = ", ".join(str(fit.n_components) for fit in fits)
        results.add(
            **dict(zip(("words", "documents", "length", "alpha"), shape, strict=True)), **chosen
        )


if __name__ == "__main__":
    main()
