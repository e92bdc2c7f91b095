"""Make an LDA model of another tool's. No tool is imported, and nothing is unpickled."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from latentia.core.arrays import normalised
from latentia.core.errors import LatentiaError, warn
from latentia.text.lexicon import Lexicon
from latentia.text.words.analyzer import Analyzer
from latentia.topics.interop import analyses
from latentia.topics.lda.model import LDA

#: The weights of topics × words, α, the words, and each topic's tokens.
Parameters = tuple[Any, Any, list[str] | None, Any]


def _words(vocabulary: Any) -> list[str] | None:
    if vocabulary is None:
        return None
    if hasattr(vocabulary, "get_feature_names_out"):
        return list(map(str, vocabulary.get_feature_names_out()))
    if isinstance(vocabulary, Mapping):
        by_word = all(isinstance(word, str) for word in vocabulary)
        words = {n: word for word, n in vocabulary.items()} if by_word else dict(vocabulary)
        if set(words) == set(range(len(words))):
            return [str(words[number]) for number in range(len(words))]
    elif isinstance(vocabulary, Iterable) and not isinstance(vocabulary, str | set):
        return list(map(str, vocabulary))
    raise LatentiaError(
        "The vocabulary must be a list of words, a fitted vectorizer, or a mapping between words "
        "and columns that are numbered from 0 without gaps."
    )


def _of_gensim(theirs: Any) -> Parameters:
    if not theirs.num_updates:
        raise AttributeError
    numbered = type(theirs.id2word).__name__ == "FakeDict"  # stands in when no words were given
    words = None if numbered else _words(theirs.id2word)
    return theirs.get_topics(), theirs.alpha, words, theirs.state.sstats.sum(axis=1)


def _of_scikit_learn(theirs: Any) -> Parameters:
    names = getattr(theirs, "feature_names_in_", None)
    tokens = (theirs.components_ - theirs.topic_word_prior_).clip(min=0).sum(axis=1)
    return theirs.components_, theirs.doc_topic_prior_, _words(names), tokens


def _of_tomotopy(theirs: Any) -> Parameters:
    if not len(theirs.used_vocabs):  # asking such a model for its topics can crash the process
        raise AttributeError
    if theirs.tw:
        warn(
            "This tomotopy model weighs its tokens by IDF or PMI, so its topics are not LDA's: "
            "they understate frequent words, and their likelihood will be poor. For a fair "
            "figure, fit it with tw=TermWeight.ONE."
        )
    topics = [theirs.get_topic_word_dist(k) for k in range(theirs.k)]
    return topics, theirs.alpha, list(theirs.used_vocabs), theirs.get_count_by_topics()


def _reader(theirs: Any) -> Callable[[Any], Parameters]:
    """Go by the first class that is a tool's own: its other models inherit from its LDA."""
    readers = {
        ("gensim", "LdaModel"): _of_gensim,
        ("gensim", "LdaMulticore"): _of_gensim,
        ("sklearn", "LatentDirichletAllocation"): _of_scikit_learn,
        ("tomotopy", "LDAModel"): _of_tomotopy,
    }
    for kind in type(theirs).__mro__:
        if (name := (kind.__module__.partition(".")[0], kind.__name__)) in readers:
            return readers[name]
        if name[0] in ("gensim", "sklearn", "tomotopy"):
            break
    raise LatentiaError(
        f"Cannot import a {type(theirs).__name__}. Give a fitted LDA model of gensim, scikit-learn "
        "or tomotopy, loaded by that tool; for MALLET's state file, run `latentia import`. Any "
        "other topics and prior can go through LDA.from_parameters."
    )


def _branches(step: Any) -> list[Any] | None:
    """Return the parts of a ``ColumnTransformer`` or a ``FeatureUnion`` that give features."""
    if hasattr(step, "output_indices_"):
        places = step.output_indices_
        return [part for name, part, _ in step.transformers_ if places[name].stop]
    if hasattr(step, "transformer_list"):
        return [part for _, part in step.transformer_list if part != "drop"]
    return None


def _unwrapped(step: Any) -> tuple[list[Any], list[str]]:
    """Return the steps that read the input, and a word for each feature that comes out.

    A wrapper around one vectorizer renames "flour" to "words__flour", and that is undone.
    """
    names = _words(step) or []
    if hasattr(step, "steps"):
        inner, renamer = step[0], step[0]
    elif (branches := _branches(step)) is None:
        return [step], names
    elif len(branches) == 1:
        inner, renamer = branches[0], step
    else:
        return branches, names
    readers, words = _unwrapped(inner)
    original = dict(zip(_words(renamer) or [], words, strict=True))
    return readers, [original.get(name, name) for name in names]


def _lexicon(lexicon: Lexicon, readers: list[Any]) -> Lexicon:
    """Have new text read as these steps read it."""
    vectorizers = [each for each in readers if hasattr(each, "build_analyzer")]
    if len(readers) > 1:
        refusal = (
            f"This model's features come from {len(readers)} transformers, so they cannot be found "
            "in one text. Give the counts that the pipeline makes."
        )
        return replace(lexicon, analysis=Analyzer(refusal=refusal))
    if vectorizers:
        return analyses.of_vectorizer(lexicon, vectorizers[0])
    return analyses.of_vocabulary(lexicon)


def import_model(model: object, vocabulary: Any = None) -> LDA:
    """Return another tool's LDA model as an :class:`LDA`, with its topics, prior and word order.

    Parameters
    ----------
    model
        A fitted gensim ``LdaModel`` or ``LdaMulticore``, tomotopy ``LDAModel``, or scikit-learn
        ``LatentDirichletAllocation``, alone or in a pipeline after its vectorizer.
    vocabulary : list of str, mapping, or fitted vectorizer, optional
        The words of a model that knows only column numbers. Without them it scores only counts.
        New text is read as a vectorizer reads it, or else with the words' capitals and phrases.

    Returns
    -------
    LDA

    Examples
    --------
    >>> from sklearn.decomposition import LatentDirichletAllocation
    >>> theirs = LatentDirichletAllocation(2, random_state=0).fit([[9, 0, 1], [0, 9, 1]])
    >>> import_model(theirs, ["cat", "bond", "the"]).top_words(1)
    [['cat'], ['bond']]
    """
    theirs: Any = model  # its tool is not imported, so its class cannot be named
    try:
        if type(theirs).__name__ == "Pipeline":
            places = (n for n, (_, step) in enumerate(theirs.steps) if hasattr(step, "components_"))
            last = next(places, len(theirs.steps) - 1)
            vocabulary = theirs[:last] if vocabulary is None and last else vocabulary
            theirs = theirs[last]
        weights, prior, words, tokens = _reader(theirs)(theirs)
        readers: list[Any] = []
        if vocabulary is not None:
            readers, words = _unwrapped(vocabulary)
    except AttributeError:
        raise LatentiaError(
            f"This {type(theirs).__name__} is not fitted yet. Fit it first."
        ) from None
    lda = LDA.from_parameters(normalised(np.asarray(weights)), prior, words)
    lda.set_topic_tokens(tokens)
    lda.lexicon = _lexicon(lda.lexicon, readers)
    return lda
