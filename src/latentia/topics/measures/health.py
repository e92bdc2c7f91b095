"""Find the topics that an analyst should not trust, and say why in plain words.

Held-out likelihood shows none of these faults. The checks read the topics and, where a model has
it, the :mod:`.evidence` from its training documents.
"""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from latentia.core.arrays import Floats, normalised
from latentia.core.errors import LatentiaWarning, warn
from latentia.topics.measures.evidence import MAX_OWNED, Evidence
from latentia.topics.measures.stability import UNRELIABLE
from latentia.topics.measures.words import Topics

#: A topic is starved below this much of an even share of the tokens: 1% at 20 topics.
STARVED = 0.2
#: Two topics are duplicates if Σ √(p q) over so many of their likeliest words is above this.
_N_COMPARED = 20
_MIN_AFFINITY = 0.8
#: A topic is background below this unevenness: in nats, and as a share of the median topic's.
_MAX_UNEVENNESS = 0.2
#: Without documents, it is background above this overlap with the other topics' words.
_MIN_CORPUS_OVERLAP = 0.85
#: The share of a topic's pairs of words that go together: below which it is incoherent, and above
#: which even a small one is a theme.
_MIN_ASSOCIATED = 1 / 3
_WELL_ASSOCIATED = 0.8
N_QUOTED = 6  # words, in a message
_ANNOUNCEMENT = "The fit left starved topics"


@dataclass(frozen=True)
class Finding:
    """A fault that some topics have.

    ``check`` is "starved", "duplicate", "background", "incoherent", "single_document",
    "boilerplate", "language", "unreliable" or "seed_words". ``message`` says what is wrong and what
    to do.
    """

    check: str
    topics: list[int]
    message: str


def findings(
    topics: Topics,
    evidence: Sequence[Evidence | None],
    owners: Sequence[str | None],
    reliability: Floats,
) -> list[Finding]:
    """Check topics, given the evidence on each, which is None where nothing is known.

    ``owners`` has the id of each topic's owner, or None where it has none or is not to be named.
    """
    if len(topics.shares) < 2:
        return []
    examination = _Examination(topics, evidence, owners)
    return [*examination.findings(), *examination.unreliable(reliability)]


def reliability_text(value: float) -> str:
    """Round down, so that a topic just under the limit is not shown as at it. NaN is blank."""
    return "" if math.isnan(value) else f"{math.floor(round(100 * value, 6)) / 100:.2f}"


def paragraphs(found: Sequence[Finding]) -> list[str]:
    """Return each message after a blank line."""
    return [line for finding in found for line in ("", finding.message)]


def announce_starved(topics: Topics, evidence: Sequence[Evidence | None]) -> None:
    """Warn of a new fit's starved topics, since it converges all the same."""
    sizes = topics.shares * len(topics.shares)
    if n_starved := sum(map(is_starved, sizes, evidence)):
        warn(
            f"{_ANNOUNCEMENT}: {n_starved} of {len(sizes)} hold too few tokens to mean much. "
            "See the health checks, or fit fewer topics."
        )


@contextmanager
def unannounced() -> Iterator[None]:
    """Keep that warning back, for trial fits that nobody will read."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", _ANNOUNCEMENT, LatentiaWarning)
        yield


def is_starved(relative_size: float, seen: Evidence | None, limit: float = STARVED) -> bool:
    """Judge a topic by its tokens over the mean topic's.

    A small one is spared if its words are known to go together, in more than a few documents.
    """
    if seen is None or seen.owned > MAX_OWNED / 2 or relative_size < limit / 4:
        return relative_size < limit
    return relative_size < limit and (seen.associated or 0) < _WELL_ASSOCIATED


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


class _Examination:
    """The checks. Each passes over the topics that an earlier one has explained."""

    def __init__(
        self, topics: Topics, evidence: Sequence[Evidence | None], owners: Sequence[str | None]
    ) -> None:
        self._topics = topics
        self._owners = owners
        self._evidence = {k: seen for k, seen in enumerate(evidence) if seen}
        self._left = topics.kept

    def findings(self) -> Iterator[Finding]:
        yield from self._boilerplate()
        yield from self._languages()
        yield from self._starved()
        yield from self._single_document()
        yield from self._duplicates()
        yield from self._background()
        yield from self._incoherent()

    def unreliable(self, reliability: Floats) -> Iterator[Finding]:
        """Find the topics that do not come back, whatever else is wrong with them."""
        remedy = "Fit fewer topics or more runs, or merge topics that share a theme."
        yield from self._found(
            "unreliable",
            [k for k in self._topics.kept if reliability[k] < UNRELIABLE],
            f"may not come back: its reliability is under {UNRELIABLE}. Another seed could give "
            f"another topic, so a finding about it may be an accident. {remedy}",
            f"may not come back: their reliability is under {UNRELIABLE}. Another seed could give "
            f"other topics, so a finding about one may be an accident. {remedy}",
        )

    def _found(self, check: str, topics: list[int], one: str, many: str) -> Iterator[Finding]:
        """Report any topics. ``one`` and ``many`` go on from "Topic 1" and "Topics 1 and 2"."""
        if topics:
            self._left = sorted({*self._left} - {*topics})
            names = self._topics.names
            subject = _listed([f"{k} ({names[k]})" if names[k] else str(k) for k in topics])
            message = f"Topics {subject} {many}" if topics[1:] else f"Topic {subject} {one}"
            yield Finding(check, topics, message)

    def _measured(self) -> list[tuple[int, Evidence]]:
        return [(k, self._evidence[k]) for k in self._left if k in self._evidence]

    def _boilerplate(self) -> Iterator[Finding]:
        while repeating := [(k, seen) for k, seen in self._measured() if seen.repeated]:
            words = repeating[0][1].repeated
            topics = [k for k, seen in repeating if {*words} & {*seen.repeated}]
            quoted = ", ".join(self._topics.words[word] for word in words[:N_QUOTED])
            rest = (
                f"boilerplate: the words {quoted} come together in fixed proportions, as in a "
                "footer, a template or copies of one document. Cut that text out, drop the "
                "duplicates, or add the words to the stop words."
            )
            yield from self._found("boilerplate", topics, f"holds {rest}", f"hold {rest}")

    def _languages(self) -> Iterator[Finding]:
        remedy = (
            "and no other. A theme in two languages is then two topics, or none. Fit with a "
            "multilingual encoder, or fit each language apart."
        )
        for code in dict.fromkeys(seen.language for _, seen in self._measured() if seen.language):
            yield from self._found(
                "language",
                [k for k, seen in self._measured() if seen.language == code],
                f"is merely a language: it has most of the text in {code!r}, {remedy}",
                f"go by language: they have most of the text in {code!r}, {remedy}",
            )

    def _starved(self) -> Iterator[Finding]:
        shares = self._topics.shares
        sizes = shares * len(shares)
        limit = STARVED / len(shares)
        topics = [k for k in self._left if is_starved(sizes[k], self._evidence.get(k))]
        rest = (
            f"under {100 * limit:.2g}% of the tokens, too few to mean much. Fit again with fewer "
            "topics or another seed, or cut long documents into passages."
        )
        yield from self._found(
            "starved", topics, f"is starved: it holds {rest}", f"are starved: each holds {rest}"
        )

    def _is_owned(self, topic: int) -> bool:
        if seen := self._evidence.get(topic):
            return seen.owned > MAX_OWNED
        return self._owners[topic] is not None

    def _single_document(self) -> Iterator[Finding]:
        topics = list(filter(self._is_owned, self._left))
        ids = [self._owners[k] for k in topics]
        named = f" ({_listed(list(map(repr, ids)))})" if ids and None not in ids else ""
        remedy = (
            "not a theme of the corpus. Fit fewer topics, or leave out such a document if it does "
            "not belong."
        )
        yield from self._found(
            "single_document",
            topics,
            f"comes mostly from one document{named}, so it is {remedy}",
            f"each come mostly from one document{named}, so each is {remedy}",
        )

    def _duplicates(self) -> Iterator[Finding]:
        """Group the topics by Σ_w √(p q), over each one's likeliest words."""
        left = np.array(self._left, int)
        columns = self._topics.ranked(_N_COMPARED)[0][left]
        roots = np.sqrt(normalised(self._topics.topic_word[left[:, None], columns]))
        rows = np.repeat(np.arange(len(left)), columns.shape[1])
        shape = len(left), len(self._topics.words)
        table = csr_array((roots.ravel(), (rows, columns.ravel())), shape)
        _, groups = connected_components(table @ table.T > _MIN_AFFINITY)
        rest = "are duplicates: they have much the same words. Merge them, or fit fewer topics."
        for group in np.flatnonzero(np.bincount(groups) > 1):
            yield from self._found("duplicate", left[groups == group].tolist(), rest, rest)

    def _is_background(self, topic: int, usual_unevenness: float) -> bool:
        if seen := self._evidence.get(topic):
            return seen.unevenness < _MAX_UNEVENNESS * min(1, usual_unevenness)
        topic_word = self._topics.topic_word
        shares = self._topics.shares.copy()
        shares[topic] = 0
        others = shares @ topic_word / max(shares.sum(), 1e-300)
        return bool(np.minimum(topic_word[topic], others).sum() > _MIN_CORPUS_OVERLAP)

    def _background(self) -> Iterator[Finding]:
        usual = float(np.median([seen.unevenness for seen in self._evidence.values()] or 1))
        topics = [k for k in self._left if self._is_background(k, usual)]
        yield from self._found(
            "background",
            topics,
            "is background: its words are common to the whole corpus, and tell no documents apart. "
            "Set it aside, or add its words to the stop words.",
            "are background: their words are common to the whole corpus, and tell no documents "
            "apart. Set them aside, or add their words to the stop words.",
        )

    def _incoherent(self) -> Iterator[Finding]:
        associated = {k: seen.associated for k, seen in self._measured()}
        topics = [k for k, x in associated.items() if x is not None and x < _MIN_ASSOCIATED]
        rest = (
            "likeliest words share a document no more often than by chance. Fit fewer topics, or "
            "give more documents."
        )
        yield from self._found(
            "incoherent",
            topics,
            f"is incoherent: most of its {rest}",
            f"are incoherent: most of each one's {rest}",
        )
