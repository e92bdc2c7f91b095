"""What ``show`` and ``export`` work out for a topic model."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from latentia.cli import terminal
from latentia.core.errors import LatentiaError


def need_input(corpus: object, what: str) -> None:
    """Refuse something that needs documents, if there are none."""
    if corpus is None:
        raise LatentiaError(f"{what} needs documents. Give INPUT after the model file.")


def shares(model: Any, corpus: Any, by: str, period: str | None) -> list[dict[str, Any]]:
    """Return a record for each group of documents."""
    need_input(corpus, "--by")
    table = model.topic_shares(corpus, by, period)
    columns = (table[name].tolist() for name in ("n_documents", "n_tokens", "shares"))
    names = ("group", "n_documents", "n_tokens", "shares")
    return [
        dict(zip(names, row, strict=True)) for row in zip(table["groups"], *columns, strict=True)
    ]


def assess(
    description: dict[str, Any],
    model: Any,
    corpus: Any,
    grouping: tuple[str | None, str | None],
    n_runs: int | None,
    seed: int,
) -> None:
    """Add coherence to a description, and any shares by (column, period) and stability."""
    from latentia.text.shards.corpus import SAMPLE_TOKENS, ShardedCorpus

    corpus = corpus._in_memory(SAMPLE_TOKENS) if isinstance(corpus, ShardedCorpus) else corpus
    if grouping[0] is not None:
        description["groups"] = shares(model, corpus, grouping[0], grouping[1])
    measures = {"coherence": model.coherence(corpus)}
    if n_runs:
        measures["stability"] = model.stability(corpus, n_runs, seed)
    for name, values in measures.items():
        description["quality"][name] = float(values.mean())
        for topic, value in zip(description["topics"], values.tolist(), strict=True):
            topic[name] = value


def say_shares(groups: list[dict[str, Any]]) -> None:
    """Print each group's largest topics."""

    def largest(shares: list[float]) -> str:
        best = sorted(range(len(shares)), key=shares.__getitem__, reverse=True)[:5]
        return "  ".join(
            f"{topic}: {shares[topic]:.0%}" for topic in best if shares[topic] >= 0.005
        )

    rows = ((each["group"], f"{each['n_documents']:,}", largest(each["shares"])) for each in groups)
    terminal.print_table(["Group", ">Documents", "Largest topics"], rows)


def share_rows(model: Any, corpus: Any, by: str, period: str | None) -> Iterator[list[Any]]:
    """Yield a header, and a row for each group."""
    groups = shares(model, corpus, by, period)
    yield [by, "n_documents", "n_tokens", *model.get_feature_names_out()]
    for *about, row in map(dict.values, groups):
        yield [*about, *row]


def word_rows(model: Any, n_words: int, relevance: float) -> Iterator[list[Any]]:
    """Yield a header, and a row for each of each topic's words."""
    yield ["topic", "name", "share", "rank", "word", "probability", "relevance"]
    topics = zip(
        model._topic_names(),
        model._shares().tolist(),
        *model._ranked(n_words, relevance),
        strict=True,
    )
    for topic, (name, share, columns, scores) in enumerate(topics):
        for rank, (column, score) in enumerate(zip(columns, scores.tolist(), strict=True), start=1):
            probability = float(model.topic_word_[topic, column])
            yield [topic, name or "", share, rank, model.vocabulary_[column], probability, score]


def write_pyldavis(model: Any, corpus: Any, output: Path) -> None:
    """Write the arguments of ``pyLDAvis.prepare`` as a JSON object."""
    import json

    from latentia.core.storage.atomic import replacing

    need_input(corpus, "pyldavis")
    with replacing(output) as stream:
        stream.write(json.dumps(model.to_pyldavis(corpus), default=lambda a: a.tolist()).encode())
