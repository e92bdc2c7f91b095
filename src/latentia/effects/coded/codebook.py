"""The categories that coders look for, with a description and examples of each."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from latentia.core.arrays import Integers
from latentia.core.errors import LatentiaError
from latentia.effects.coded.keywords import Search
from latentia.io.tables import plain_name
from latentia.topics.measures.documents import DocumentTopics, shortened
from latentia.topics.measures.examples import ranked_rows
from latentia.topics.measures.words import Topics
from latentia.views.tables import Table

_N_EXAMPLES = 3
_N_CANDIDATES = 60  # for those, as some are copies of each other or of the sample's documents
_N_WORDS = 8  # that describe a topic
_EXAMPLE_LENGTH = 600  # characters


def topic_of(category: str, topics: Topics) -> int | None:
    """Return the topic that has a category's name. A number is a label's, and never a topic's."""
    for names in (topics.names, topics.headings(), topics.titles()):
        named = [
            k for k, name in enumerate(names) if plain_name(name or "") == plain_name(category)
        ]
        if len(named) == 1:
            return named[0]
    return None


def described(categories: Any) -> dict[str, str]:
    """Return the description of each category that a user gave, or else an empty one."""
    several = isinstance(categories, Iterable) and not isinstance(categories, str)
    names = list(categories) if several else [categories]
    spelled = [" ".join(str(name).split()) for name in names]
    if not spelled or not all(spelled) or len(set(map(plain_name, spelled))) < len(spelled):
        raise LatentiaError(f"Each category needs a name of its own, unlike {spelled!r}.")
    abouts = categories.values() if isinstance(categories, Mapping) else [""] * len(names)
    return {name: str(about or "") for name, about in zip(spelled, abouts, strict=True)}


def topics_as_categories(topics: Topics) -> list[str]:
    """Return the named topics that are not set aside, or all of those if none has a name."""
    if named := [name for k in topics.kept if (name := topics.names[k])]:
        return named
    titles = topics.titles()
    return [titles[k] if titles.count(titles[k]) == 1 else f"topic_{k}" for k in topics.kept]


def _examples(
    inferred: DocumentTopics, search: Search, category: str, drawn: Integers
) -> Iterator[str]:
    """Yield a topic's best documents, or those with the words of another category's name."""
    documents = inferred.documents
    if (topic := topic_of(category, inferred.topics)) is not None:
        merit = inferred.weights[:, topic].copy()
    else:
        words = search.words_of(category)
        merit = np.prod([search.hits([word]) for word in words], axis=0) * bool(words)
        merit = merit / np.maximum(1, documents.lengths)
    merit[drawn] = 0
    seen = {documents.text(row) for row in drawn.tolist()} - {None}
    for row in ranked_rows(merit, documents.lengths, _N_CANDIDATES):
        if (text := documents.text(row)) is not None and text not in seen:
            seen.add(text)
            yield shortened(
                text if topic is None else inferred.passage(row, topic), _EXAMPLE_LENGTH
            )


def codebook(inferred: DocumentTopics, categories: Mapping[str, str], drawn: Integers) -> Table:
    """Return a row for each category. No example is among the ``drawn`` rows, or a copy of one."""
    search = Search.of(inferred)
    words = inferred.topics.top_words(_N_WORDS, relevance=0.6)
    rows = []
    for name, about in categories.items():
        if not about and (topic := topic_of(name, inferred.topics)) is not None:
            usual = f"Often has words such as: {', '.join(words[topic])}."
            about = inferred.topics.descriptions[topic] or usual
        examples = _examples(inferred, search, name, drawn)
        rows.append([name, about, *(next(examples, None) for _ in range(_N_EXAMPLES))])
    return Table(
        ["category", "description", *(f"example {n + 1}" for n in range(_N_EXAMPLES))], rows
    )
