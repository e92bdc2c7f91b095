"""A fit's vocabulary, and its training and validation sentences. No seed changes any of them."""

from dataclasses import replace

import numpy as np

from latentia.core.errors import LatentiaError
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.validation import check_random_state, draw_seed
from latentia.sentences.data import UNKNOWN, Sentences, Vocabulary
from latentia.text.corpus import Corpus, split_rows

_VALID_SHARE, _MAX_VALID = 0.1, 3000  # of the sentences, when no validation data is given
#: Every fit holds out the same sentences, so that the validation figures of two fits compare.
_SPLIT_SEED = draw_seed(check_random_state(0))


def divided(
    corpus: Corpus, valid: Corpus | None, checkpoint: Checkpoint
) -> tuple[Vocabulary, Sentences, Sentences]:
    """Return the vocabulary of a corpus, the sentences to train on, and those to validate on."""
    vocabulary = Vocabulary.of(corpus)
    if valid is not None:
        return vocabulary, vocabulary.read(corpus), vocabulary.read(valid)
    train, valid = _split(corpus, _SPLIT_SEED)
    vocabulary = vocabulary.ordered_by(train)
    # The weights in a checkpoint without this rule are for the words of its own seed's split.
    rule_matters = checkpoint.seed != _SPLIT_SEED or vocabulary != Vocabulary.of(train)
    if rule_matters and not checkpoint.follows("one split"):
        train, valid = _split(corpus, checkpoint.seed)
        vocabulary = Vocabulary.of(train)
    trained = vocabulary.read(train)
    return vocabulary, trained, _as_new_text(vocabulary.read(valid), trained)


def _split(corpus: Corpus, seed: int) -> tuple[Corpus, Corpus]:
    if len(corpus) < 2:
        raise LatentiaError(
            "There is only one sentence, so none can be held out to validate on. "
            "Put a sentence on each line."
        )
    # A sentence that recurs is part of the language, so repeats are not kept together.
    n_valid = int(np.clip(_VALID_SHARE * len(corpus), 1, _MAX_VALID))
    return corpus.split_at(*split_rows(len(corpus), n_valid, seed))


def _as_new_text(valid: Sentences, train: Sentences) -> Sentences:
    """Make <unk> of the words that training never meets, as those of a new text would be."""
    is_new = ~np.isin(valid.ids, train.ids) & (valid.ids != UNKNOWN)
    ids = np.where(is_new, UNKNOWN, valid.ids)
    return replace(valid, ids=ids, n_unknown=valid.n_unknown + int(is_new.sum()))
