"""``validate``: whether topics measure what coders found."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy.stats import rankdata

from latentia.core.arrays import Floats, Integers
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
_N_FOLDS = 10
_N_KEYWORDS = 3  # of a topic, where a category's name has none


def found_by_topics(inferred: DocumentTopics) -> Floats:
    """Return documents × topics: whether each has each. The rule uses no code, so flatters none."""
    weights = inferred.weights
    kept = weights[:, inferred.topics.kept]
    found = weights >= np.minimum(LARGE, kept.max(axis=1, keepdims=True))
    return np.asarray(found & (weights > 0) & (inferred.documents.lengths > 0)[:, None], float)


def _choices(truth: Truth, found: Floats, rng: np.random.Generator) -> tuple[int, Integers]:
    """Return the column with the best F1, and for each document the best without its fold."""
    order = np.lexsort((rng.random(len(found)), truth.codes))
    folds = np.argsort(order) % _N_FOLDS
    best = [truth.f_scores(found, 1.0 * (folds != fold)).argmax() for fold in range(_N_FOLDS)]
    return int(truth.f_scores(found, np.ones(len(found))).argmax()), np.array(best)[folds]


def _accuracy(truth: Truth, scores: Floats, found: Floats, best: int, picks: Integers) -> Accuracy:
    """Judge each document by the column that was picked without it.

    Where picks differ that is too harsh on the ``best``, whose own figures are too kind. The
    estimates are the harsh ones, and the intervals span both.
    """
    places = np.arange(len(picks))
    held_out = truth.accuracy(scores[places, picks], found[places, picks])
    own = truth.accuracy(scores[:, best], found[:, best])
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
            judged[name] = truth.accuracy(marks[done], 1.0 * (marks[done] >= 0.5))
    return judged


def checks(
    inferred: DocumentTopics,
    codes: Codes,
    keywords: Mapping[str, list[str]],
    level: float,
    rng: np.random.Generator,
    search: Search,
) -> list[Check]:
    """Check each category against the topic of its name, or else against its best topic."""
    topics = inferred.topics
    # Ranks put all topics on one scale, for a category whose folds pick different ones.
    scores = rankdata(inferred.weights, axis=0)[codes.rows]
    found = found_by_topics(inferred)[codes.rows]
    leading = topics.top_words(_N_KEYWORDS, relevance=0.6)
    results = []
    for column, name in enumerate(codes.categories):
        truth = Truth(codes.values[:, column], 1 / codes.probability, level)
        topic = named = topic_of(name, topics)
        picks = np.full(len(codes.rows), topic or 0)
        if topic is None:
            best, places = _choices(truth, found[:, topics.kept], rng)
            topic, picks = topics.kept[best], np.array(topics.kept)[places]
        is_title = named is not None and topics.names[named] is None
        words = keywords.get(plain_name(name)) or ([] if is_title else search.words_of(name))
        hits = np.zeros_like(found)
        for each in {topic, *picks.tolist()}:
            hits[:, each] = search.hits(words or leading[each])[codes.rows]
        has_topic = named is not None or truth.f_scores(found, np.ones(len(found)))[topic] > 0
        check = Check(
            name,
            topic if has_topic else None,
            named is not None,
            float(truth.codes.sum()),
            Interval(*alpha(codes.marks[codes.judges, :, column], level, rng)),
            _accuracy(truth, scores, found, topic, picks) if has_topic else Accuracy(),
            words or (leading[topic] if has_topic else []),
            _accuracy(truth, hits, 1.0 * (hits > 0), topic, picks)
            if words or has_topic
            else Accuracy(),
            _of_models(codes, column, level),
        )
        results.append(check)
    return results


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
    against the topic of its name. Without one it gets its best topic, which is chosen anew for each
    tenth of the sample from the rest, so that the choice does not flatter.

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
        For the folds, and the interval of α.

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
    read = codes_of(codes, inferred.documents)
    notes = list(read.notes)
    check_balance(read, inferred.weights, notes)
    given = _given_keywords(keywords, read)
    search = Search.of(inferred)
    if absent := [w for words in given.values() for w in words if not search.hits([w]).any()]:
        caution(notes, f"Keywords that no document has: {listed(absent)}.")
    return Validation(
        checks(inferred, read, given, level, rng, search),
        read,
        inferred.topics.titles(),
        level,
        notes,
        with_topics(model).methods().text,
    )
