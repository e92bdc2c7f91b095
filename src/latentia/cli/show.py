"""``latentia show``."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from latentia.cli import options, terminal

if TYPE_CHECKING:
    from latentia.topics.base import TopicModel


def show(
    file: options.ModelFile,
    words: Annotated[int, Option(min=1, help="Words for each topic.")] = 10,
    documents: Annotated[int, Option(min=0, max=5, help="Best documents for each topic.")] = 3,
    json: options.Json = False,
) -> None:
    """Show each topic's words and best documents, and every setting used."""
    from latentia.loading import load

    description = describe(load(file), words, documents)
    if json:
        terminal.say_json(description)
        return
    say_topics(description)
    terminal.say()
    fields = [("model", description["model"])]
    for group in ("settings", "reading", "training", "learned"):
        fields += [(name, _brief(value)) for name, value in description[group].items()]
    terminal.say_fields(fields)


def _brief(value: object) -> str:
    if isinstance(value, list):
        return f"{min(value):.3g} to {max(value):.3g}, in all {sum(value):.3g}"
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
    return "not set" if value is None else str(value)


def describe(model: TopicModel, n_words: int, n_documents: int) -> dict[str, Any]:
    """Return what there is to say of a model, as JSON values."""
    import numpy as np

    seen, lexicon = model._summary, model._lexicon
    topics = []
    for number, phi in enumerate(model.topic_word_):
        best = np.argsort(-phi, kind="stable")[:n_words]
        topics.append(
            {
                "topic": number,
                "share": seen["topic_shares"][number] if seen else None,
                "words": [lexicon.words[word] for word in best],
                "probabilities": phi[best].tolist(),
                "documents": seen["best_documents"][number][:n_documents] if seen else [],
            }
        )
    learned = ("doc_topic_prior_", "topic_word_prior_", "weights_")
    return {
        "model": model._kind,
        "topics": topics,
        "settings": model._settings(),
        "reading": {
            "tokenizer": lexicon.tokenizer,
            "text_column": lexicon.text_column,
            "n_stop_words": len(lexicon.stop.words),
            "keep_numbers": not lexicon.stop.numbers,
            **seen.get("word_options", {}),
        },
        "training": {
            "n_words": len(lexicon.words),
            **{
                name: seen[name]
                for name in ("n_documents", "n_tokens", "algorithm", "n_iter", "converged")
                if name in seen
            },
        },
        "learned": {
            name: np.asarray(getattr(model, name)).tolist()
            for name in learned
            if hasattr(model, name)
        },
    }


def _rows(topics: list[dict[str, Any]]) -> Iterator[tuple[str, str, str]]:
    for topic in topics:
        share = "" if topic["share"] is None else f"{topic['share']:.1%}"
        yield str(topic["topic"]), share, " ".join(topic["words"])
        for document in topic["documents"]:
            yield "", "", "  [{id}] {weight:.0%}  {excerpt}".format(**document)


def say_topics(description: dict[str, Any]) -> None:
    """Print the topics of a description."""
    terminal.say_topics(_rows(description["topics"]))
