"""Find the topics that tell documents apart by their language, and not by their theme.

A document's language is the one whose function words it is full of.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import msgspec
import numpy as np
import stopwordsiso
from scipy.sparse import csr_array

from latentia.core.arrays import Counts, Floats, Integers
from latentia.text.documents import Documents
from latentia.text.words.stop_words import LONG, STOP_LISTS
from latentia.topics.measures.evidence import Evidence

_MIN_FUNCTION_WORDS = 0.1  # of a document's tokens; running text has 0.3 to 0.5
_MIN_LEAD = 1.5  # over the next language, whose words may be spelled alike
#: Distinct function words that a language's documents must have between them. A few may be content
#: words of another language, as *dog* is of English and a function word of Danish.
_MIN_VARIETY = 4
_LONG_ENOUGH = 20  # tokens: a document with none of any list's words is then in another language
_PURE = 0.9  # of a topic's tokens, in the documents of one language
_MAX_SHARE = 0.75  # of the corpus, for a language to be no topic's by chance


@cache
def _function_words() -> tuple[list[str], dict[str, list[int]]]:
    """Return the languages' codes, and for each function word the languages that have it."""
    codes = sorted(stopwordsiso.langs())
    owners = defaultdict(list)
    for number, code in enumerate(codes):
        for word in STOP_LISTS["short"](code) or STOP_LISTS[LONG](code) or ():
            if word.isalpha() or not word.isascii():
                owners[word].append(number)
    return codes, dict(owners)


def of_passages(documents: Documents) -> Integers:
    """Return :func:`languages_of` each passage: by all its document's words, if they are known."""
    if (corpus := documents.corpus) is None:
        return languages_of(documents.passages, documents.words)
    return languages_of(corpus.term_counts, corpus.terms)[documents.passage_rows]


def listed(languages: Integers) -> Integers:
    """Count as unsure the documents that are in no language of the lists, such as tables."""
    return np.where(languages < len(_function_words()[0]), languages, -1)


def languages_of(counts: Counts, terms: Sequence[str]) -> Integers:
    """Return each document's place among the codes: past them for any other, -1 if unsure."""
    codes, owners = _function_words()
    cells = [(row, owner) for row, term in enumerate(terms) for owner in owners.get(term, ())]
    rows, columns = np.array(cells, int).reshape(-1, 2).T
    table = csr_array((np.ones(len(rows), np.float32), (rows, columns)), (len(terms), len(codes)))
    hits = (counts.astype(np.float32) @ table).toarray()
    lengths = counts.sum(axis=1)
    second, best = np.partition(hits, -2, axis=1)[:, -2:].T
    has_enough = best >= np.maximum(2, _MIN_FUNCTION_WORDS * lengths)
    unlisted = np.where(~has_enough & (lengths >= _LONG_ENOUGH), len(codes), -1)
    found = np.where(has_enough & (best >= _MIN_LEAD * second), hits.argmax(axis=1), unlisted)
    for language in np.unique(found[has_enough & (found >= 0)]):
        is_used = (found == language) @ counts > 0
        if is_used[rows[columns == language]].sum() < _MIN_VARIETY:
            found[found == language] = -1
    return found


def with_languages(
    evidence: Sequence[Evidence], doc_topic: Floats | Integers, languages: Integers
) -> list[Evidence]:
    """Mark the topics that have most of one language's tokens, and hardly any of another's.

    Several topics of the corpus's main language are its themes, and are left alone. A topic of two
    languages is not judged by whether its words share documents, since they cannot.
    """
    codes, _ = _function_words()
    known = np.flatnonzero(languages >= 0)
    shape = len(codes) + 1, len(languages)
    tokens = csr_array((np.ones(len(known)), (languages[known], known)), shape) @ doc_topic
    totals, of_topics = tokens.sum(axis=1), tokens.sum(axis=0)
    is_judged = 2 * of_topics > doc_topic.sum(axis=0)
    is_mixed = is_judged & (np.sort(tokens[:-1], axis=0)[-2] > (1 - _PURE) * of_topics)
    marked = [
        msgspec.structs.replace(seen, associated=None) if mixed else seen
        for seen, mixed in zip(evidence, is_mixed, strict=True)
    ]
    for language in np.flatnonzero(totals[:-1]):
        own, total = tokens[language], totals[language]
        topics = np.flatnonzero(is_judged & (own > _PURE * of_topics))
        if language == totals.argmax():
            topics = topics[2 * own[topics] > total]
        if total <= _MAX_SHARE * totals.sum() and 2 * own[topics].sum() > total:
            for topic in topics:
                marked[topic] = msgspec.structs.replace(marked[topic], language=codes[language])
    return marked
