"""Documents keep their counts, passages, ids, columns, texts and embeddings together."""

from dataclasses import replace

import numpy as np
import pytest

from latentia import Corpus, Mixture
from latentia.text.lexicon import Lexicon

TEXTS = ["Cat cat. Dog dog. Moon moon.", "Dog cat.", "Moon cat. Moon dog."]


@pytest.fixture
def documents():
    corpus = Corpus(TEXTS, ids=list("abc"), columns={"year": [1, 2, 3]})
    lexicon = replace(Lexicon.of_corpus(corpus), passages=2)
    return replace(lexicon.read(corpus, "model"), embeddings=np.eye(3))


@pytest.mark.parametrize("rows", [[2, 0], [1], [0, 0], [], slice(1, 3)])
def test_a_part_has_all_that_its_documents_had(documents, rows):
    part, places = documents.take(rows), np.arange(3)[rows].tolist()
    np.testing.assert_array_equal(part.counts.toarray(), documents.counts.toarray()[places])
    np.testing.assert_array_equal(part.embeddings, np.eye(3)[places])
    assert (len(part), part.passages.shape[0]) == (len(places), sum((3, 1, 2)[n] for n in places))
    assert (part.ids, part.texts) == (["abc"[n] for n in places], [TEXTS[n] for n in places])
    assert part.columns == {"year": [n + 1 for n in places]}


def test_a_passage_has_its_documents_inputs_but_no_id_or_text(documents):
    passages = documents.by_passage()
    assert passages.columns == {"year": [1, 1, 1, 2, 3, 3]}
    assert passages.embeddings.argmax(axis=1).tolist() == [0, 0, 0, 1, 2, 2]
    assert (passages.ids, passages.texts, passages.corpus) == (None, None, None)


def test_a_refit_keeps_the_words_that_its_documents_lack(texts):
    model = Mixture(2, random_state=0).fit([*texts, "zebra"])
    again = model.refitted(model.lexicon.read(texts, "Mixture"), random_state=1)
    assert (again.vocabulary_, again.random_state) == (model.vocabulary_, 1)
    assert len(model.stability(texts, n_runs=1)) == 2
