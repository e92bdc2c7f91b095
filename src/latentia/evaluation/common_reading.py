"""Find one event for models whose tokenizers are akin, as ``standard`` and ``unicode`` are.

A model gives a probability to any tokens, however they were found. So the text is split once, and
all score those tokens. If the models then know different ones, each has to spell the rest.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from latentia.core.errors import warn
from latentia.text.corpus import AbstractCorpus, Corpus
from latentia.text.lexicon import Lexicon
from latentia.text.model import Exchangeable, LanguageModel
from latentia.text.words.tokenizer import STANDARD, forerunner, tokenizer_named

_FEW = 0.002  # of the tokens: so few read otherwise hardly move a figure


def _reads_plain_words(lexicon: Lexicon, data: Any) -> bool:
    """Whether these documents would give it next to no n-grams, and no words with capitals.

    A vocabulary's "snake_case" is taken for a phrase, which should not keep its model apart.
    """
    if (analysis := lexicon.analysis) is None or analysis.refusal or analysis.gives_plain_words:
        return analysis is None or not analysis.refusal
    if analysis.ngrams != (1, 1) or not isinstance(data, list | Corpus):
        return False
    plain = replace(lexicon, analysis=replace(analysis, case="lower", longest_phrase=1))
    own, without = (each.read(data, "").counts for each in (lexicon, plain))
    return bool(abs(own - without).sum() <= 2 * _FEW * own.sum())


def _shared_tokenizer(models: list[LanguageModel], data: Any) -> str | None:
    """Name the tokenizer to split by, if the models read differently but not too differently."""
    lexicons = [model.lexicon for model in models]
    names = {each.tokenizer for each in lexicons}
    analyses = {each.analysis for each in lexicons}
    if (
        max(len(names), len(analyses)) <= 1
        or len(set(map(forerunner, names))) > 1
        or "whitespace" in names
        or not all(each.named for each in lexicons)
        or not all(_reads_plain_words(each, data) for each in lexicons)
    ):
        return None
    return max(sorted(names), key=_richness)


def _richness(name: str) -> tuple[bool, bool, int]:
    """Rank akin tokenizers by how much they know of words."""
    return name.startswith(STANDARD), tokenizer_named(name).keeps_compounds, len(name)


def _split(data: Any, tokenizer: str) -> Any:
    """Return texts as a corpus of token lists, which no model splits again."""
    texts = data.texts if isinstance(data, Corpus) else data if isinstance(data, list) else None
    if texts is None or not any(isinstance(text, str) and text for text in texts):
        return data
    token_lists = iter(Corpus(texts, tokenizer=tokenizer, language="none"))
    corpus = Corpus(token_lists, tokenizer="whitespace")
    if isinstance(data, Corpus):
        corpus.origin, corpus.owners = data.origin, data.owners
    return corpus


def common_reading(
    models: Iterable[LanguageModel], data: Any, training: Any, open_vocabulary: bool
) -> tuple[Any, Any, bool]:
    """Return the documents, the training text and whether to use an open vocabulary."""
    models = list(models)
    if (tokenizer := _shared_tokenizer(models, data)) is None:
        return data, training, open_vocabulary
    split = _split(data, tokenizer)
    corpus = Corpus(split, tokenizer="whitespace") if isinstance(split, list) else split
    if not isinstance(corpus, AbstractCorpus) or not corpus.named:
        return data, training, open_vocabulary
    changes = []
    if split is not data:
        own = (replace(model.lexicon, phrases=()).tokens(data) for model in models)
        if {tokens and tokens.digest("") for tokens in own} != {split.tokens().digest("")}:
            changes.append(
                f"all are scored on the tokens of {tokenizer!r}, which favours the models that "
                "were fitted with it"
            )
    statistics = corpus.spelling_statistics()
    terms = [corpus.terms[term] for term in np.flatnonzero(statistics.totals)]
    known = {(model.lexicon.columns_of(terms) >= 0).tobytes() for model in models}
    can_spell = training is not None or all(model.training_counts() for model in models)
    of_one_family = len({isinstance(model, Exchangeable) for model in models}) == 1
    if not open_vocabulary and len(known) > 1 and can_spell and of_one_family:
        open_vocabulary = True
        changes.append("they know different words, so they are compared with an open vocabulary")
    if changes:
        warn(
            f"The models split text in different ways: {'; and '.join(changes)}. The figures are "
            "therefore not those that each model gets alone."
        )
    return split, _split(training, tokenizer), open_vocabulary
