"""``validate``: whether topics measure what coders found."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError, listed
from latentia.core.validation import Seed, check_float, check_random_state
from latentia.effects.coded.agreement import alpha
from latentia.effects.coded.codebook import topic_of
from latentia.effects.coded.codes import Codes
from latentia.effects.coded.design import check_balance
from latentia.effects.coded.inputs import infer, with_topics
from latentia.effects.coded.keywords import Search
from latentia.effects.coded.sheets.reading import codes_of
from latentia.effects.coded.validation.accuracy import Accuracy, Interval, Truth
from latentia.effects.coded.validation.result import Check, Validation
from latentia.effects.notes import caution
from latentia.io.tables import plain_name
from latentia.topics.measures.documents import DocumentTopics

#: A document can have several categories, so it has any topic with this weight, beside its largest.
LARGE = 1 / 3
_N_RESAMPLES = 200  # of which 74 lack a given document
_N_KEYWORDS = 3  # of a topic, where a category's name has none


def found_by_topics(inferred: DocumentTopics) -> Floats:
    """Return documents × topics: whether each has each. The rule uses no code, so flatters none."""
    weights = inferred.weights
    kept = weights[:, inferred.topics.kept]
    found = weights >= np.minimum(LARGE, kept.max(axis=1, keepdims=True))
    return np.asarray(found & (weights > 0) & inferred.documents.is_known[:, None], float)


def _choices(truth: Truth, found: Floats, rng: np.random.Generator) -> tuple[int, Floats]:
    """Return the column with the best F1, and documents × columns of choices made without each.

    Those are the shares of the bootstrap samples that lack a document in which each column is best.
    """
    n_documents, n_columns = found.shape
    times = rng.poisson(1, (_N_RESAMPLES, n_documents)).astype(float)
    best = np.eye(n_columns)[truth.f_scores(found, times).argmax(axis=1)]
    picks = (times == 0).T @ best
    overall = truth.f_scores(found, np.ones((1, n_documents))).argmax()
    return int(overall), picks / picks.sum(axis=1, keepdims=True)


def _accuracy(truth: Truth, scores: Floats, found: Floats, best: int, picks: Floats) -> Accuracy:
    """Judge each document by the columns that were picked without it.

    Where picks differ that is harsh on the ``best``, whose own figures are too kind. The estimates
    are the harsh ones, and the intervals span both.
    """
    held_out = truth.accuracy(scores, found, picks)
    own = truth.accuracy(scores[:, [best]], found[:, [best]], np.ones((len(picks), 1)))
    return Accuracy(
        *(
            Interval(a.estimate, float(np.fmin(a.lower, b.lower)), float(np.fmax(a.upper, b.upper)))
            for a, b in zip(held_out, own, strict=True)
        )
    )


def _given_keywords(keywords: Any, codes: Codes) -> dict[str, list[str]]:
    if not isinstance(keywords, Mapping | None):
        raise LatentiaError('keywords must map categories to words, as in {"pets": ["cat*"]}.')
    given = {}
    for name, words in (keywords or {}).items():
        if plain_name(str(name)) not in map(plain_name, codes.categories):
            raise LatentiaError(
                f"There are keywords for {name!r}, which is no category. Choose from "
                f"{listed(codes.categories)}."
            )
        several = words if isinstance(words, Iterable) and not isinstance(words, str) else None
        each = str(words).split(",") if several is None else map(str, several)
        given[plain_name(str(name))] = [word.strip() for word in each if word.strip()]
    return given


def _of_models(codes: Codes, column: int, level: float) -> dict[str, Accuracy]:
    """Judge each model-labelled coder against people, in the documents that it has done."""
    judged = {}
    for coder, name in enumerate(codes.coders):
        marks = codes.marks[coder, :, column]
        if coder not in codes.judges and (done := ~np.isnan(marks)).any():
            truth = Truth(codes.values[done, column], 1 / codes.probability[done], level)
            scores = marks[done, None]
            judged[name] = truth.accuracy(scores, 1.0 * (scores >= 0.5), np.ones_like(scores))
    return judged


class Checker:
    """Checks categories against one corpus's topics and words."""

    def __init__(self, inferred: DocumentTopics, level: float, rng: np.random.Generator) -> None:
        self.topics = topics = inferred.topics
        self.weights = inferred.weights
        self.found = found_by_topics(inferred)
        self.search = Search.of(inferred)
        self.leading = [[topics.words[n] for n in row] for row in topics.frex(_N_KEYWORDS)[0]]
        self.level = level
        self.rng = rng

    def _topic(self, truth: Truth, found: Floats, named: int | None) -> tuple[int, Floats]:
        """Return a category's topic, and the topics that judge each document."""
        picks = np.zeros_like(found)
        if named is not None:
            picks[:, named] = 1
            return named, picks
        kept = self.topics.kept
        best, picks[:, kept] = _choices(truth, found[:, kept], self.rng)
        return kept[best], picks

    def check(self, codes: Codes, column: int, keywords: list[str]) -> Check:
        """Check a category against the topic of its name, or else against its best topic."""
        name = codes.categories[column]
        truth = Truth(codes.values[:, column], 1 / codes.probability, self.level)
        found = self.found[codes.rows]
        named = topic_of(name, self.topics)
        topic, picks = self._topic(truth, found, named)
        has_topic = named is not None or bool(truth.codes @ found[:, topic])
        words = keywords or self.search.words_of(name)
        by_topic = by_search = Accuracy()
        if has_topic:
            by_topic = _accuracy(truth, self.weights[codes.rows], found, topic, picks)
        if words or has_topic:
            hits = np.column_stack(
                [self.search.hits(words or each)[codes.rows] for each in self.leading]
            )
            by_search = _accuracy(truth, hits, 1.0 * (hits > 0), topic, picks)
        return Check(
            name,
            topic if has_topic else None,
            named is not None,
            float(truth.codes.sum()),
            Interval(*alpha(codes.marks[codes.judges, :, column], self.level, self.rng)),
            by_topic,
            words or (self.leading[topic] if has_topic else []),
            by_search,
            _of_models(codes, column, self.level),
        )


def validate(
    model: object,
    corpus: Any,
    codes: Any,
    *,
    keywords: Any = None,
    embeddings: Any = None,
    level: float = 0.95,
    random_state: Seed = 0,
) -> Validation:
    """Check topics against a coded sample, beside a keyword search, and coders against each other.

    A document has a topic if that is its largest, or has a third of its weight. A category is set
    against the topic of its name. Without one it gets its best topic. Each document then judges
    the choices that are made without it, so that choosing does not flatter.

    Parameters
    ----------
    model : LDA, PLSA or Mixture
    corpus : Corpus, data frame, or documents in any other form
        All that the sample was drawn from.
    codes : path, data frame or Codes, or a list of them
        See :func:`read_codes`.
    keywords : dict of categories to lists of words, optional
        A * stands for any letters. By default, the words of a category's name, or if the corpus
        lacks them three of its topic's.
    embeddings : array of shape (n_documents, n_dimensions), optional
        For a model that was fitted with them.
    level : float
        Of the intervals, which are for the figures in this whole corpus.
    random_state : int, Generator or None
        For those choices, and the interval of α.

    Returns
    -------
    Validation
        It prints which topics measure their names. ``to_frame()`` has a row for each category.

    Examples
    --------
    >>> from latentia import PLSA, draw_sample
    >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"]).edit(names={0: "pets"})
    >>> texts = ["a cat", "a bond", "a bond for a dog", "bond"] * 100
    >>> codes = draw_sample(model, texts, n=400).to_frame()
    >>> codes["pets"] = codes["text"].str.contains("cat|dog")
    >>> validate(model, texts, codes).to_frame()[["name", "topic", "precision", "recall"]]
       name  topic  precision  recall
    0  pets      0        1.0     0.5
    """
    level = check_float("level", level, 0.5, 0.9999)
    rng = check_random_state(random_state)
    inferred = infer(model, corpus, embeddings)
    return validation_of(inferred, codes, keywords, level, rng, with_topics(model).methods().text)


def validation_of(
    inferred: DocumentTopics,
    codes: Any,
    keywords: Any,
    level: float,
    rng: np.random.Generator,
    about_model: str,
) -> Validation:
    """Do as :func:`validate`, with topics that have been inferred."""
    read = codes_of(codes, inferred.documents)
    notes = list(read.notes)
    check_balance(read, inferred.weights, notes)
    given = _given_keywords(keywords, read)
    checker = Checker(inferred, level, rng)
    if absent := [w for w in chain(*given.values()) if not checker.search.hits([w]).any()]:
        caution(notes, f"Keywords that no document has: {listed(absent)}.")
    return Validation(
        [
            checker.check(read, n, given.get(plain_name(c), []))
            for n, c in enumerate(read.categories)
        ],
        read,
        inferred.topics.titles(),
        level,
        notes,
        about_model,
    )
