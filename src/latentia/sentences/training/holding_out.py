"""A fit's vocabulary, and its training and validation sentences. No seed changes any of them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from latentia.core.errors import LatentiaError
from latentia.sentences.data import UNKNOWN, Sentences, Vocabulary
from latentia.sentences.training.settings import Rules
from latentia.text.corpus import Corpus
from latentia.text.splitting import split_rows

_VALID_SHARE, _MAX_VALID = 0.1, 3000  # of the sentences, when no validation data is given


class Split(NamedTuple):
    """A fit's words, and its sentences in their numbers."""

    vocabulary: Vocabulary
    train: Sentences
    valid: Sentences


def divided(corpus: Corpus, valid: Corpus | None, rules: Rules) -> Split:
    """Hold out a part of a corpus, unless there are sentences to validate on."""
    vocabulary = Vocabulary.of(corpus)
    if valid is not None:
        return Split(vocabulary, vocabulary.read(corpus), vocabulary.read(valid))
    if len(corpus) < 2:
        raise LatentiaError(
            "There is only one sentence, so none can be held out to validate on. "
            "Put a sentence on each line."
        )
    # A sentence that recurs is part of the language, so repeats are not kept together.
    n_valid = int(np.clip(_VALID_SHARE * len(corpus), 1, _MAX_VALID))
    train, valid = corpus.split_at(*split_rows(len(corpus), n_valid, rules.split_seed))
    keeps_all = rules.keeps_held_out_words
    vocabulary = vocabulary.ordered_by(train) if keeps_all else Vocabulary.of(train)
    trained, held_out = vocabulary.read(train), vocabulary.read(valid)
    # Words that training never meets become <unk>, as those of a new text would.
    is_new = ~np.isin(held_out.ids, trained.ids) & (held_out.ids != UNKNOWN)
    ids = np.where(is_new, UNKNOWN, held_out.ids)
    n_unknown = held_out.n_unknown + int(is_new.sum())
    return Split(vocabulary, trained, replace(held_out, ids=ids, n_unknown=n_unknown))
