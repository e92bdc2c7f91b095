"""Make the items of intrusion tasks, and write them as sheets."""

import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from latentia.core.arrays import Integers
from latentia.core.errors import LatentiaError, warn
from latentia.core.validation import Seed, check_int, check_random_state
from latentia.effects.coded.inputs import infer, with_topics
from latentia.effects.coded.sheets.keys import Key
from latentia.effects.coded.sheets.writing import beside, text_columns, write_sheets
from latentia.topics.measures.words import Topics
from latentia.views.results import Result
from latentia.views.tables import Block, Table

#: The heading of the answers.
ANSWER = "intruder"
#: As Chang et al. showed them: a topic's words beside the intruder, the most topics beside a
#: document's intruder, and the words that stand for each of those.
_N_WORDS, _N_TOPICS, _TOPIC_WORDS = 5, 3, 8
_N_CANDIDATES = 20  # of another topic's likeliest words, among which an intruder is found
#: A short document has one or two topics, and a third would be as foreign as the intruder.
_LEAST_WEIGHT = 0.1


@dataclass(frozen=True)
class ItemKey(Key):
    """An item of a task."""

    letter = "i"
    layout = ">HIIBB?"

    #: The digest of the topics.
    topics: int
    item: int
    #: The topic whose words are shown, or the document's largest.
    topic: int
    #: The place of the intruder among the options, from 0.
    answer: int
    n_options: int
    shows_topics: bool


def digest_of(topics: Topics) -> int:
    """Return sixteen bits that tell some topics from others, whatever they are named."""
    return zlib.crc32(ascii(topics.top_words(_N_WORDS, 1)).encode()) & 0xFFFF


@dataclass(frozen=True, eq=False, repr=False)
class Intrusion(Result):
    """A task for each coder, as :func:`word_intrusion` and :func:`topic_intrusion` return them.

    ``to_frame()`` has the items of all coders. The answers are hidden in its column ``key``.
    """

    headings: Sequence[str]
    #: For each coder, the cells of each item.
    sheets: Sequence[Sequence[Sequence[Any]]]

    def to_table(self) -> Table:
        """Return a row for each item."""
        rows = [[n + 1, *row] for n, sheet in enumerate(self.sheets) for row in sheet]
        return Table(["coder", *self.headings], rows)

    def to_blocks(self) -> list[Block]:
        """Return what coders are to do."""
        what = "topic that the text is not about"
        if "text" not in self.headings:
            what = "word that does not belong with the others"
        return [
            f"Coders: {len(self.sheets)}. Items for each: {len(self.sheets[0])}. Under {ANSWER!r}, "
            f"they write the number of the {what}."
        ]

    def write(self, path: str | os.PathLike[str]) -> list[Path]:
        """Write a sheet for each coder. No file that exists is replaced.

        Parameters
        ----------
        path : path
            For words.xlsx, several coders get words-1.xlsx, words-2.xlsx and so on.

        Returns
        -------
        list of Path

        Examples
        --------
        >>> import tempfile
        >>> from latentia import Mixture
        >>> texts = ["cat dog pup kit paw fur", "bond stock bank loan debt cash"] * 10
        >>> task = word_intrusion(Mixture(2, random_state=0).fit(texts), n_coders=2)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     [path.name for path in task.write(f"{folder}/words.csv")]
        ['words-1.csv', 'words-2.csv']
        """
        paths = [beside(Path(path), str(n + 1)) for n in range(len(self.sheets))]
        tables = (Table(self.headings, sheet) for sheet in self.sheets)
        return write_sheets(dict(zip(paths if paths[1:] else [Path(path)], tables, strict=True)))


def _shuffled(own: list[str], intruder: str, rng: np.random.Generator) -> tuple[list[str], int]:
    """Return the options in random order, and the place of the intruder."""
    order = rng.permutation(len(own) + 1)
    return [[*own, intruder][n] for n in order], int(order.argmax())


def _check_enough(topics: Topics) -> None:
    if len(topics.kept) < 2 or len(topics.words) <= _N_WORDS:
        raise LatentiaError(
            f"An intruder comes from another topic, so a task needs two topics and {_N_WORDS + 1} "
            "words. Fit more."
        )


def _intruders(topics: Topics, topic: int, likeliest: Integers) -> Integers:
    """Return other topics' likely words that are the least usual in this one."""
    columns = np.setdiff1d(likeliest[topics.kept], likeliest[topic, :_N_WORDS])
    # A word that leads another item would give itself away.
    unseen = np.setdiff1d(columns, likeliest[topics.kept, :_N_WORDS])
    lifts = topics.topic_word[topic] / np.maximum(topics.shares @ topics.topic_word, 1e-300)
    is_foreign = lifts <= np.quantile(lifts[columns], 1 / 3)
    best = unseen[is_foreign[unseen]]
    return np.asarray(best if len(best) else columns[is_foreign[columns]])


def word_intrusion(model: object, n_coders: int = 3, random_state: Seed = 0) -> Intrusion:
    """Make a task that asks which of six words is not among a topic's five likeliest.

    Each coder sees each topic once, since a second item would give the first away.

    Parameters
    ----------
    model : LDA, PLSA or Mixture
    n_coders : int
        Each gets other intruders.
    random_state : int, Generator or None

    Returns
    -------
    Intrusion
        ``write()`` makes the sheets, and :func:`score_intrusion` reads them.

    Examples
    --------
    >>> from latentia import Mixture
    >>> texts = ["cat dog pup kit paw fur", "bond stock bank loan debt cash"] * 10
    >>> word_intrusion(Mixture(2, random_state=0).fit(texts)).to_frame().shape
    (6, 9)
    """
    topics = with_topics(model).fitted_topics()
    _check_enough(topics)
    rng = check_random_state(random_state)
    likeliest, _ = topics.ranked(_N_CANDIDATES)
    intruders = {topic: _intruders(topics, topic, likeliest) for topic in topics.kept}
    digest = digest_of(topics)
    sheets = []
    for coder in range(check_int("n_coders", n_coders)):
        rows = []
        for topic in rng.permutation(topics.kept).tolist():
            own = [topics.words[column] for column in likeliest[topic, :_N_WORDS]]
            options, answer = _shuffled(own, topics.words[rng.choice(intruders[topic])], rng)
            key = ItemKey(digest, coder, topic, answer, len(options), False)
            rows.append([str(key), *options, None])
        sheets.append(rows)
    return Intrusion(["key", *(f"word {n + 1}" for n in range(_N_WORDS + 1)), ANSWER], sheets)


def topic_intrusion(
    model: object,
    corpus: Any,
    n: int = 30,
    n_coders: int = 3,
    random_state: Seed = 0,
    *,
    embeddings: Any = None,
) -> Intrusion:
    """Make a task that asks which topic is not a document's.

    An item shows up to three topics that have a tenth of the document's weight, and one of its
    least.

    Parameters
    ----------
    model : LDA, PLSA or Mixture
    corpus : Corpus, data frame, or texts
    n : int
        The documents for each coder, who all get different ones.
    n_coders : int
    random_state : int, Generator or None
    embeddings : array of shape (n_documents, n_dimensions), optional
        For a model that was fitted with them.

    Returns
    -------
    Intrusion
        ``write()`` makes the sheets, and :func:`score_intrusion` reads them.

    Examples
    --------
    >>> from latentia import Mixture
    >>> texts = ["cat dog pup kit paw fur", "bond stock bank loan debt cash"] * 10
    >>> task = topic_intrusion(Mixture(2, random_state=0).fit(texts), texts, n=5, n_coders=1)
    >>> list(task.to_frame())
    ['coder', 'key', 'text', 'topic 1', 'topic 2', 'topic 3', 'topic 4', 'intruder']
    """
    n = check_int("n", n)
    n_coders = check_int("n_coders", n_coders)
    rng = check_random_state(random_state)
    topics = with_topics(model).fitted_topics()
    _check_enough(topics)
    inferred = infer(model, corpus, embeddings)
    if inferred.documents.texts is None:
        raise LatentiaError("Coders read texts, and these are only counts. Give the texts.")
    rows = rng.permutation(np.flatnonzero(inferred.documents.is_known))
    if len(rows) < n_coders:
        raise LatentiaError("Fewer documents have a known word than there are coders. Give more.")
    if len(rows) < n * n_coders:
        warn(f"There are only documents enough for {(n := len(rows) // n_coders)} to each coder.")
    drawn = rows[: n * n_coders].tolist()
    headings, texts = text_columns([inferred.documents.text(row) or "" for row in drawn])
    words = [", ".join(each) for each in topics.top_words(_TOPIC_WORDS, 1)]
    digest = digest_of(topics)
    items = []
    for row, text in zip(drawn, texts, strict=True):
        weights = inferred.weights[row]
        order = sorted(rng.permutation(topics.kept).tolist(), key=lambda k: -weights[k])
        others = order[1 : min(_N_TOPICS, len(order) - 1)]
        own = [order[0], *(k for k in others if weights[k] >= _LEAST_WEIGHT)]
        intruder = rng.choice(order[max(len(own), len(order) // 2) :])
        options, answer = _shuffled([words[k] for k in own], words[intruder], rng)
        key = ItemKey(digest, row, own[0], answer, len(options), True)
        items.append([str(key), *text, *options, *[None] * (_N_TOPICS + 2 - len(options))])
    headings = ["key", *headings, *(f"topic {k + 1}" for k in range(_N_TOPICS + 1)), ANSWER]
    return Intrusion(headings, [items[coder::n_coders] for coder in range(n_coders)])
