"""The page of word vectors finds the word that a query in Python finds."""

import pytest

from latentia import GloVe


@pytest.mark.parametrize(
    ("tokenizer", "text", "found"),
    [
        ("standard+tr", "kir kır izmir su", {"KIR": "kır", "KİR": "kir", "İzmir'de": "izmir"}),
        ("standard", "café a_b_c 12 x", {"CAFE\u0301?": "café", "A b-c": "a_b_c", "١٢": "12"}),
        ("whitespace", "Rome rome Red_Sea red_sea", {"ROME": "rome", "Red Sea": "Red_Sea"}),
    ],
)
def test_a_query_is_read_as_the_text_was(reader, report, tokenizer, text, found):
    glove = GloVe(3, n_epochs=1, tokenizer=tokenizer, random_state=0).fit([text] * 5)
    reader.open(report(glove))
    for query, word in found.items():
        assert glove.neighbours(query) == glove.neighbours(word)
        reader.search(query)
        reader.sees("#chosen-word", word)
