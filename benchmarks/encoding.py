"""The time to encode texts, beside sentence-transformers with its defaults, and what is lost.

sentence-transformers would drop the end of a long text, so it is given the same windows. Times
leave out the loading of the model, and nothing is taken from the cache. With --seeds, the adjusted
mutual information (AMI) between people's labels and LDA's topics is measured on both sets of
vectors.
"""

import os
import time

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sklearn.metrics import adjusted_mutual_info_score

import latentia
from benchmarks.common import Results, parser, timed
from benchmarks.meaning import ENGLISH, SETS
from latentia.core.arrays import unit_rows
from latentia.text.embeddings import encoders


def by_peer(peer, windows):
    """Return the mean of each text's windows, as sentence-transformers encodes them."""
    owners = np.repeat(np.arange(len(windows)), list(map(len, windows)))
    pieces, sizes = zip(*(window for each in windows for window in each), strict=True)
    vectors = peer.encode(list(pieces))
    sums = np.zeros((len(windows), vectors.shape[1]), np.float32)
    np.add.at(sums, owners, vectors * np.array(sizes)[:, None])
    return unit_rows(sums)


def agreement(corpus, labels, vectors, options):
    """Return the mean AMI over the seeds."""
    scores = []
    for seed in range(options.seeds):
        model = latentia.LDA(len(set(labels)), random_state=seed, n_jobs=options.threads)
        topics = model.fit_transform(corpus, embeddings=vectors).argmax(axis=1)
        scores.append(adjusted_mutual_info_score(labels, topics))
    return float(np.mean(scores)) if scores else None


def measured(name, size, peer, options):
    """Return the figures of a seeded sample of one set."""
    file, column, *_ = SETS[name]
    corpus = latentia.read_corpus(options.data / file)
    corpus = corpus[np.sort(np.random.default_rng(0).permutation(len(corpus))[:size])]
    texts, windows = corpus.texts, encoders._windows(corpus.texts, peer)
    calls = (
        lambda rows: latentia.encode([texts[row] for row in rows], ENGLISH),
        lambda rows: by_peer(peer, [windows[row] for row in rows]),
    )
    vectors, seconds, cpu = ([], []), np.zeros(2), np.zeros(2)
    for rows in np.array_split(np.arange(len(texts)), options.turns):
        for side, call in enumerate(calls):
            start = time.process_time()
            found, wall = timed(call, rows)
            vectors[side].append(found)
            seconds[side] += wall
            cpu[side] += time.process_time() - start
    ours, theirs = map(np.vstack, vectors)
    cosines = (ours * theirs).sum(axis=1)[theirs.any(axis=1)]
    labels = corpus.columns[column]
    corpus = latentia.Corpus(texts)
    return {
        "set": name,
        "texts": len(texts),
        "tokens": sum(size for each in windows for _, size in each),
        "seconds": seconds[0],
        "peer_seconds": seconds[1],
        "ratio": seconds[0] / seconds[1],
        "cpu_ratio": cpu[0] / cpu[1],
        "mean_cosine": float(cosines.mean()),
        "least_cosine": float(cosines.min()),
        "ami": agreement(corpus, labels, ours, options),
        "peer_ami": agreement(corpus, labels, theirs, options),
    }


def main():
    """Measure the bank questions and the posts."""
    options = parser(__doc__)
    options.add_argument("--questions", type=int, default=10_003)
    options.add_argument("--posts", type=int, default=4000)
    options.add_argument("--seeds", type=int, default=3)
    options.add_argument("--turns", type=int, default=1, help="on a busy machine, take several")
    options = options.parse_args()
    os.environ["LATENTIA_CACHE"] = "none"
    torch.set_num_threads(options.threads)
    results = Results("encoding", options, ["sentence-transformers", "torch", "onnxruntime"])
    peer = SentenceTransformer(ENGLISH, device="cpu")
    peer.encode(["Both are warm."])
    latentia.encode(["Both are warm."], ENGLISH)
    for name, size in ("banking", options.questions), ("newsgroups", options.posts):
        if size:
            results.add(**measured(name, size, peer, options))


if __name__ == "__main__":
    main()
