"""Divide each word's tokens among the topics afresh, given the documents' topics.

In a chain, the few tokens of a rare word hold each other in one topic for hundreds of sweeps, and a
mean of the samples is slow to forget that. Text is also more repetitive than the model, so they
hold on harder than new documents bear out. Here each token has a share of each of its document's
topics, which is updated without the token's own part in either table:

    γ_k ∝ (n_dk − γ_k + α_k) (n_wk − γ_k + β_k) / (n_k + Vβ_k).

That is CVB0 (Asuncion, Welling, Smyth and Teh 2009, "On smoothing and inference for topic models").
With the documents' table held, words are independent, and no share outlasts its word's turn.

β_k is raised above β, which lets a word follow its documents. What is added is in proportion to
n_k, so that it favours no topic. The result predicts real text better than the mean does, and text
that was drawn from the model about as well.
"""

import numpy as np
from scipy.sparse import csr_array, vstack

from latentia.core.arrays import Counts, Csr, Floats, csr, normalised
from latentia.core.compute.allocation import empty
from latentia.core.compute.jit import kernel
from latentia.core.compute.threads import ThreadPool
from latentia.text.counts import row_shards
from latentia.topics.lda.inference.posterior import Posterior

_STEPS = 4  # for each word; ten gain about 0.3% more at most
_MOST_ADDED = 0.4  # of a topic's tokens, by the raised β; more would drown a small corpus
_SLIGHT = 0.05  # of a token, or of the most that a document has; without such, a table is sparse
_SHARD_ENTRIES = 50_000  # enough work to be worth handing to a thread


def raised(beta: float, totals: Floats, n_words: int) -> Floats:
    """Return β_k. It rises further with more topics, as a chain then sees less of the posterior."""
    added = min(len(totals) ** (1 / 3) * beta, _MOST_ADDED * totals.mean() / n_words)
    return np.asarray(beta + added * totals / totals.mean())


def _expected(
    word_topic: Floats, counts: Counts, alpha: Floats, beta: float, workers: ThreadPool
) -> Counts:
    """Return each document's expected tokens by topic, without the slightest."""
    posterior = Posterior(normalised(word_topic.T, plus=beta), alpha)

    def of(rows: slice) -> Counts:
        tokens = posterior.expected_tokens(counts[rows])
        least = _SLIGHT * tokens.max(axis=1, keepdims=True).clip(max=1)
        return csr_array(np.where(tokens > least, tokens, 0))

    return vstack(list(workers.map(of, row_shards(counts, _SHARD_ENTRIES))), "csr")


def polished(
    word_topic: Floats,
    counts: Counts,
    doc_topic: Counts | None,
    alpha: Floats,
    beta: float,
    workers: ThreadPool,
) -> Floats:
    """Return new words × topics tokens. With no sample of ``doc_topic``, its mean is inferred."""
    if doc_topic is None:
        inferred = _expected(word_topic, counts, alpha, beta, workers)
        result = polished(word_topic, counts, inferred, alpha, beta, workers)
        # Inference favours the likelier of two topics that are alike, so each gets its size back.
        ratios = (result.sum(axis=0) + _SLIGHT) / (word_topic.sum(axis=0) + _SLIGHT)
        result /= ratios.clip(min=1)
        result += word_topic * (1 - ratios).clip(min=0)
        return result
    word_topic = np.array(word_topic, np.float32, order="C")
    totals = word_topic.sum(axis=0, dtype=np.float64)
    betas = raised(beta, totals, len(word_topic))
    scales = 1 / (totals + len(word_topic) * betas)
    by_topic = tuple(each.astype(np.float32) for each in (alpha, betas, scales))
    by_word = counts.T.tocsr()
    tables = _compact(by_word), _compact(doc_topic), word_topic, np.float32(beta), by_topic
    workers.each(
        lambda words: _polish(words.start, words.stop, *tables), row_shards(by_word, _SHARD_ENTRIES)
    )
    return word_topic


def _compact(table: Counts) -> Csr:
    """Give a table the one set of types that is compiled. Unsigned indices need no check."""
    starts, columns, values = csr(table)
    return starts.astype(np.uint64), columns.astype(np.uint32), values.astype(np.float32)


@kernel
def _polish(
    start: int,
    stop: int,
    by_word: Csr,
    doc_topic: Csr,
    word_topic: Floats,
    beta: np.float32,
    by_topic: tuple[Floats, ...],
) -> None:
    (word_starts, documents, repeats), (doc_starts, doc_topics, doc_counts) = by_word, doc_topic
    alpha, betas, scales = by_topic
    zero, one = np.float32(0), np.uint64(1)
    # A cell for each topic of each of a word's documents: its γ, and all factors but the word's.
    topics = empty(len(doc_topics), np.uint32)
    shares, factors = empty(len(doc_topics), np.float32), empty(len(doc_topics), np.float32)
    ends = empty(len(doc_starts), np.uint64)
    row, weights = empty(len(alpha), np.float32), empty(len(alpha), np.float32)
    for word in range(np.uint64(start), np.uint64(stop)):
        first, n_entries = word_starts[word], word_starts[word + one] - word_starts[word]
        for k in range(len(row)):
            row[k] = 0
        cell = ends[0] = np.uint64(0)
        for entry in range(n_entries):
            document, total = documents[first + entry], zero
            lowest, highest = doc_starts[document], doc_starts[document + one]
            for place in range(lowest, highest):
                k = doc_topics[place]
                weights[k] = doc_counts[place] * scales[k] * (word_topic[word, k] + beta)
                total += weights[k]
            for place in range(lowest, highest):
                k = topics[cell] = doc_topics[place]
                share = shares[cell] = weights[k] / total
                factors[cell] = (max(doc_counts[place] - share, zero) + alpha[k]) * scales[k]
                row[k] += repeats[first + entry] * share
                cell += one
            ends[entry + one] = cell
        for _ in range(_STEPS):
            for entry in range(n_entries):
                total = zero
                for at in range(ends[entry], ends[entry + one]):
                    k = topics[at]
                    weights[k] = factors[at] * (max(row[k] - shares[at], zero) + betas[k])
                    total += weights[k]
                for at in range(ends[entry], ends[entry + one]):
                    share = weights[topics[at]] / total
                    row[topics[at]] += repeats[first + entry] * (share - shares[at])
                    shares[at] = share
        for k in range(len(row)):
            word_topic[word, k] = max(row[k], zero)
