"""The Gibbs sweep for many topics, whose cost follows the topics that a document uses.

With q_k = (n_wk + β) / (n_k + Vβ), a token's weights split into n_dk q_k, which is sparse, and
α_k q_k, whose sum is kept up to date and which is seldom drawn from. A tile goes word by word, so
q stays in the nearest cache.

On all but tiny corpora, up to sixteen tokens of one word draw together, so that none waits for the
last one's result. They are of different documents, and each sees the others' earlier topics.

The order and the split are those of Yu, Hsieh, Yun, Vishwanathan and Dhillon (2015), "A scalable
asynchronous distributed algorithm for topic modeling", with vector instructions for its tree.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from latentia.core.arrays import WIDTH, Counts, Floats, Integers, offsets, padded_zeros
from latentia.core.compute.allocation import empty, zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import (
    at_most,
    fill,
    gather,
    load,
    locate,
    locate_each,
    matches,
    ones_at,
    prefetch,
    store,
    total,
    trailing_zeros,
    uniform,
    uniforms,
)
from latentia.topics.lda.chain import Chain, Step
from latentia.topics.lda.priors import CountHistogram, document_histogram, word_histogram

_AHEAD = 6  # tokens, whose rows are fetched before they are needed


class _Rows(NamedTuple):
    """A sparse table whose rows have room to grow. ``spans`` holds each one's start and stop."""

    spans: Integers
    topics: Integers
    counts: Integers

    @classmethod
    def of(cls, table: Counts, room: Integers) -> Self:
        """Spread a table out. Its unused entries count nothing, of a topic past the last."""
        starts = offsets(room)
        spans = np.column_stack([starts[:-1], starts[:-1] + np.diff(table.indptr)])
        topics, counts = (padded_zeros(1, starts[-1], kind)[0] for kind in (np.uint16, np.int32))
        topics[:] = table.shape[1]
        places = _places(spans)
        topics[places], counts[places] = table.indices, table.data
        return cls(spans, topics, counts)

    def table(self, n_topics: int) -> Counts:
        """Undo :meth:`of`."""
        places = _places(self.spans)
        starts = offsets(self.spans[:, 1] - self.spans[:, 0])
        entries = self.counts[places], self.topics[places], starts
        return csr_array(entries, (len(self.spans), n_topics))


def _places(spans: Integers) -> Integers:
    sizes = spans[:, 1] - spans[:, 0]
    starts = offsets(sizes)
    return np.asarray(np.repeat(spans[:, 0] - starts[:-1], sizes) + np.arange(starts[-1]))


class SparseChain(Chain):
    """A chain whose tables hold only their non-zero counts.

    During a sweep a document's entries stay in their places, and one that counts nothing may be
    used again. They are sorted before each, so that a sweep depends on the tokens' topics alone.
    """

    word_by_word = True

    def _count(self) -> Integers:
        tiles, n_topics = self.tiles, self.n_topics
        ones = np.ones(len(self.topics), np.int32)
        table = csr_array((ones, (tiles.documents, self.topics)), (len(self.lengths), n_topics))
        if self.admitted is not None:
            table = table + self.admitted
        n_vectors = np.ceil(np.minimum(table.sum(axis=1), n_topics) / WIDTH).astype(int)
        self._documents = _Rows.of(table, WIDTH * n_vectors)
        table = csr_array((ones, (tiles.words, self.topics)), (self.n_words, n_topics))
        room = table.sum(axis=1, dtype=np.int64)
        if self._earlier is not None:
            earlier = csr_array(self._earlier)[np.argsort(tiles.word_rows)]
            table, room = table + earlier, room + np.diff(earlier.indptr)
        self._words = _Rows.of(table, np.minimum(room, n_topics) + 1)
        return np.asarray(table.sum(axis=0, dtype=np.int64))

    def _step(self, alpha: Floats, beta: float, key: int) -> Step:
        _tidy(*self._documents, self.n_topics)
        tokens = self.tiles.documents, self.tiles.words, self.topics
        state = *tokens, self._documents, self._words, self.totals
        settings = alpha, np.float32(beta), min(self.slack, WIDTH), key
        return lambda start, stop, change: _resample(start, stop, *state, change, *settings)

    def tables(self) -> tuple[Counts, Counts]:
        """Return documents × topics and word rows × topics."""
        _tidy(*self._documents, self.n_topics)
        return self._documents.table(self.n_topics), self._words.table(self.n_topics)

    def document_counts(self) -> Integers:
        """Return documents × topics, in full, and topic after topic in memory."""
        return np.asarray(self.tables()[0].toarray(order="F"))

    def histograms(self) -> tuple[CountHistogram, CountHistogram]:
        """Return the documents' table and the words', reduced for learning their priors."""
        doc_topic, word_topic = self.tables()
        return document_histogram(doc_topic, self.lengths), word_histogram(word_topic, self.totals)

    def blend(self, table: Floats, weight: float, share: float) -> float:
        """Give the words' table this share in a mean. Raising its weight spares a dense pass."""
        if share == 1:
            table[:] = 0
        weight = 1.0 if share == 1 else weight / (1 - share)
        _add(table, *self._words, np.float32(share * weight))
        return weight


@kernel
def _add(
    table: Floats, spans: Integers, topics: Integers, counts: Integers, weight: np.float32
) -> None:
    for row in range(len(spans)):
        for place in range(spans[row, 0], spans[row, 1]):
            table[row, topics[place]] += weight * np.float32(counts[place])


@kernel
def _tidy(spans: Integers, topics: Integers, counts: Integers, n_topics: int) -> None:
    """Sort each row's entries, and drop those that count nothing."""
    in_row, present = zeros(n_topics, np.int32), zeros(n_topics // 64 + 1, np.int64)
    for row in range(len(spans)):
        for place in range(np.uint64(spans[row, 0]), np.uint64(spans[row, 1])):
            own, count = topics[place], counts[place]
            in_row[own], topics[place], counts[place] = count, n_topics, 0
            present[np.uint64(own >> 6)] |= np.int64(count > 0) << (own & 63)
        last = spans[row, 0]
        for group in range(len(present)):
            bits, present[group] = present[group], 0
            while bits:
                topic = np.uint64(64 * group + trailing_zeros(bits))
                topics[np.uint64(last)], counts[np.uint64(last)] = topic, in_row[topic]
                last, bits = last + 1, bits & bits - 1
        spans[row, 1] = last


@kernel
def _resample(  # noqa: C901 (its steps are inner functions, since those are compiled in place)
    start: int,
    stop: int,
    documents: Integers,
    words: Integers,
    topics: Integers,
    doc_topic: _Rows,
    word_topic: _Rows,
    totals: Integers,
    change: Integers,
    alpha: Floats,
    beta: np.float32,
    group: int,
    key: int,
) -> None:
    """Resample the tokens of one tile, and add the change in each topic's total to ``change``."""
    spans, doc_topics, doc_counts = doc_topic
    word_spans, word_topics, word_counts = word_topic
    # Unsigned indices spare each access a check for a negative one.
    n_topics, width = len(totals), len(alpha)
    mass = beta * np.float32(len(word_spans))
    # The present word's counts, and the topics that it has had. An unused entry weighs q[n_topics].
    in_word, had = zeros(width, np.int32), empty(width + stop - start, np.uint16)
    q, scale = zeros(width + WIDTH, np.float32), zeros(width, np.float32)
    # Σ α_k q_k over each of up to sixteen runs of topics: the part of β, and that of the word.
    of_beta, of_word = zeros(WIDTH, np.float64), zeros(WIDTH, np.float64)
    run_bits = 4
    while WIDTH << run_bits < width:
        run_bits += 1
    # For each token of a group: its lanes' running sums, their ends, and where its draw falls.
    sums, ends = empty(WIDTH * width, np.float32), zeros(WIDTH * WIDTH, np.float32)
    lanes, rests = empty(WIDTH, np.float32), empty(WIDTH, np.float32)
    movers, targets = empty(WIDTH, np.int64), empty(WIDTH, np.int64)

    def load_word(word: int) -> int:
        """Set q for a word, and return how many topics it has."""
        first, size = word_spans[word, 0], word_spans[word, 1] - word_spans[word, 0]
        store(of_word, 0, fill(0.0))
        for place in range(size):
            entry = np.uint64(first + place)
            k, n = word_topics[entry], word_counts[entry]
            had[np.uint64(place)], in_word[k], q[k] = k, n, (np.float32(n) + beta) * scale[k]
            of_word[np.uint64(k >> run_bits)] += n * np.float64(scale[k] * alpha[k])
        return int(size)

    def store_word(word: int, n_had: int) -> None:
        entry = word_spans[word, 0]
        for place in range(n_had):
            k = had[np.uint64(place)]
            word_topics[np.uint64(entry)], word_counts[np.uint64(entry)] = k, in_word[k]
            entry += in_word[k] > 0
            in_word[k], q[k] = 0, beta * scale[k]
        word_spans[word, 1] = entry

    def add_tokens(k: int, n: int) -> None:
        n_before, before = in_word[k], np.float64(scale[k] * alpha[k])
        in_word[k] += n
        change[k] += n
        scale[k] = np.float32(1) / (np.float32(totals[k] + change[k]) + mass)
        q[k] = (np.float32(in_word[k]) + beta) * scale[k]
        after = np.float64(scale[k] * alpha[k])
        of_beta[np.uint64(k >> run_bits)] += beta * (after - before)
        of_word[np.uint64(k >> run_bits)] += in_word[k] * after - n_before * before

    def fetch(token: np.uint64) -> None:
        in_document, of_next_word = spans[documents[token], 0], word_spans[words[token], 0]
        prefetch(doc_topics, in_document)
        prefetch(doc_counts, in_document)
        prefetch(doc_counts, in_document + WIDTH)
        prefetch(word_topics, of_next_word)
        prefetch(word_counts, of_next_word)

    def weigh(token: np.uint64, member: int, cursor: int, prior_mass: float) -> int:
        """Add a token's sums, without its own count. Beyond them, each lane has a part of α q."""
        own = topics[token]
        running = fill(0)
        entry, last = spans[documents[token], 0], spans[documents[token], 1]
        whole = q[own]
        n_others = np.float32(totals[own] + change[own] - 1)
        q[own] = (np.float32(in_word[own] - 1) + beta) / (n_others + mass)
        while entry < last:
            in_document = load(doc_counts, entry) - ones_at(matches(doc_topics, entry, own))
            running = running + in_document * gather(q, doc_topics, entry)
            store(sums, cursor, running)
            entry, cursor = entry + WIDTH, cursor + WIDTH
        part = (prior_mass + alpha[own] * (np.float64(q[own]) - whole)) / WIDTH
        store(ends, WIDTH * member, running + fill(np.float32(part)))
        q[own] = whole
        return cursor

    def passed(first: int, last: int, lane: int, rest: np.float32) -> int:
        """Go down a lane of ``sums``, and return how far from ``first`` it passes ``rest``."""
        place = lane
        while first < last:
            place += WIDTH * (at_most(load(sums, first), rest) >> lane & 1)
            first += WIDTH
        return place

    def draw(first_token: int, last_token: int) -> int:
        """List a group's tokens that may move, each with its new entry, or -1 to draw from α q."""
        found = locate_each(ends, 0, WIDTH, uniforms(key, first_token))
        store(lanes, 0, found[0])
        store(rests, 0, found[1])
        n_movers = cursor = 0
        for token in range(first_token, last_token):
            document, member = documents[np.uint64(token)], np.uint64(token - first_token)
            size = (spans[document, 1] - spans[document, 0] + WIDTH - 1) & -WIDTH
            place = passed(cursor, cursor + size, int(lanes[member]), rests[member])
            entry = (spans[document, 0] + place) | (size - 1 - place) >> 63
            is_same = doc_topics[np.uint64(entry & ~(entry >> 63))] == topics[np.uint64(token)]
            movers[np.uint64(n_movers)], targets[np.uint64(n_movers)] = token, entry
            n_movers, cursor = n_movers + 1 - (is_same & (entry >= 0)), cursor + size
        return n_movers

    def draw_from_prior(token: int) -> np.uint16:
        point, run = uniform(~key, token) * total(load(of_beta, 0) + load(of_word, 0)), 0
        for earlier in range(WIDTH - 1):
            point -= of_beta[earlier] + of_word[earlier]
            run += point >= 0
        lowest = min(run, (n_topics - 1) >> run_bits) << run_bits
        running, size = fill(0), min(1 << run_bits, n_topics - lowest)
        for k in range(0, size, WIDTH):
            running = running + load(alpha, lowest + k) * load(q, lowest + k)
            store(sums, k, running)
        lane, rest, _ = locate(running, uniform(key, -1 - token))
        return np.uint16(lowest + min(passed(0, size, lane, rest), size - 1))

    def find(column: Integers, document: int, value: Any) -> int:
        """Return the first entry of a document that has a value, or else the end of its span."""
        entry, last, found = spans[document, 0] - WIDTH, spans[document, 1], 0
        while entry + WIDTH < last and found == 0:
            entry += WIDTH
            found = matches(column, entry, value)
        return int(entry + trailing_zeros(found) if found else last)

    def move(token: int, entry: int, n_had: int) -> int:
        document, old = documents[np.uint64(token)], topics[np.uint64(token)]
        doc_counts[np.uint64(find(doc_topics, document, old))] -= 1
        add_tokens(old, -1)
        if entry < 0:
            drawn = draw_from_prior(token)
            entry = find(doc_topics, document, drawn)
            if entry == spans[document, 1]:
                entry = find(doc_counts, document, np.int32(0))
                doc_topics[np.uint64(entry)] = drawn
                spans[document, 1] = max(spans[document, 1], entry + 1)
        doc_counts[np.uint64(entry)] += 1
        topics[np.uint64(token)] = had[np.uint64(n_had)] = new = doc_topics[np.uint64(entry)]
        add_tokens(new, 1)
        return n_had + int(in_word[new] == 1)

    for topic in range(n_topics):
        scale[topic] = np.float32(1) / (np.float32(totals[topic]) + mass)
        q[topic] = beta * scale[topic]
        of_beta[topic >> run_bits] += beta * np.float64(scale[topic] * alpha[topic])
    at = start
    while at < stop:
        present = words[np.uint64(at)]
        n_listed = load_word(present)
        while at < stop and words[np.uint64(at)] == present:
            first_member, limit = at, min(stop, at + group)
            previous = -1
            n_sums = 0
            of_prior = total(load(of_beta, 0) + load(of_word, 0))
            while at < limit and words[np.uint64(at)] == present:
                if documents[np.uint64(at)] <= previous:
                    break
                fetch(np.uint64(min(at + _AHEAD, stop - 1)))
                n_sums = weigh(np.uint64(at), at - first_member, n_sums, of_prior)
                previous, at = int(documents[np.uint64(at)]), at + 1
            for mover in range(draw(first_member, at)):
                n_listed = move(movers[mover], targets[mover], n_listed)
        store_word(present, n_listed)
