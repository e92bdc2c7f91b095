"""What there is to say of a fitted model, as JSON values and as text."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from latentia.cli import terminal

if TYPE_CHECKING:
    from latentia.matrices.completion import Completion
    from latentia.sentences.model import SentenceModel
    from latentia.topics.model import TopicModel
    from latentia.vectors.word_vectors import WordVectors

_MATRIX_RESULTS = ("rank", "residual", "objective", "n_iter", "converged")


def of(model: Any, n_words: int, n_documents: int, relevance: float = 1.0) -> dict[str, Any]:
    """Describe a model of any family."""
    if model._family == "topics":
        return of_topics(model, n_words, n_documents, relevance)
    others: dict[str, Any] = {
        "sentences": of_sentences,
        "vectors": of_vectors,
        "matrices": of_matrix,
    }
    description: dict[str, Any] = others[model._family](model)
    return description


def of_matrix(model: Completion) -> dict[str, Any]:
    """Describe a completed matrix."""
    seen = model._summary
    return {
        "model": model._kind,
        **{name: getattr(model, f"{name}_") for name in _MATRIX_RESULTS},
        "singular_values": model.singular_values_.tolist(),
        "residuals": seen["residuals"],
        "validation": seen.get("validation", []),
        "settings": model._settings(),
        "reading": {},
        "training": {
            "n_rows": len(model.row_vectors_),
            "n_columns": len(model.column_vectors_),
            "n_entries": len(model._seen[1]),
        },
        "learned": {f"{name}_": seen[name] for name in ("tau", "step", "penalty") if name in seen},
    }


def of_vectors(model: WordVectors) -> dict[str, Any]:
    """Describe word vectors."""
    seen, (n_words, dim) = dict(model._summary), model.vectors_.shape
    costs = seen.pop("costs", [])
    return {
        "model": model._kind,
        "costs": costs,
        "settings": model._settings() if costs else {},
        "reading": {"tokenizer": model._lexicon.tokenizer},
        "training": {"n_words": n_words, "dim": dim, **seen},
        "learned": {},
    }


def of_sentences(model: SentenceModel) -> dict[str, Any]:
    """Describe a sentence model."""
    seen, lexicon = dict(model._summary), model._lexicon
    return {
        "model": model._kind,
        "history": seen.pop("history"),
        "settings": model._settings(),
        "reading": {
            "tokenizer": lexicon.tokenizer,
            "text_column": lexicon.text_column,
            **seen.pop("word_options"),
        },
        "learned": seen.pop("diagnostics", {}),
        "training": {"n_words": len(lexicon.words), **seen},
    }


def of_topics(
    model: TopicModel, n_words: int, n_documents: int, relevance: float = 1.0
) -> dict[str, Any]:
    """Describe a topic model."""
    import numpy as np

    seen, lexicon = model._summary, model._lexicon
    topics = []
    ranked = zip(
        model.topic_word_, model._ranked(n_words, relevance)[0], model._topic_names(), strict=True
    )
    for number, (phi, best, name) in enumerate(ranked):
        topics.append(
            {
                "topic": number,
                "name": name,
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
        "topic_choice": model.topic_choice_,
        "quality": {"diversity": model.diversity()},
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


def _rows(topics: list[dict[str, Any]], measures: list[str]) -> Iterator[list[str]]:
    for topic in topics:
        share = "" if topic["share"] is None else f"{topic['share']:.1%}"
        words = f"{topic['name']}: " * bool(topic["name"]) + " ".join(topic["words"])
        yield [str(topic["topic"]), share, *(f"{topic[name]:.3f}" for name in measures), words]
        for document in topic["documents"]:
            yield [
                *[""] * (2 + len(measures)),
                "  [{id}] {weight:.0%}  {excerpt}".format(**document),
            ]


def _say_choice(curve: list[dict[str, Any]], chosen: int) -> None:
    figures = [row["perplexity"] or math.inf for row in curve]
    least, span = min(figures), max(filter(math.isfinite, figures), default=0) - min(figures)
    rows = []
    for row, figure in zip(curve, figures, strict=True):
        bar = "#" * (1 + round(24 * min(1, (figure - least) / span))) if span > 0 else "#"
        verdict = "chosen" if row["n_topics"] == chosen else "within noise" * row["within_noise"]
        sign = "=" if row["kind"] == "exact" else "≤"
        rows.append([str(row["n_topics"]), f"{sign} {figure:,.1f}", bar, verdict])
    terminal.print_table([">Topics", ">Validation perplexity", "", ""], rows)
    terminal.print_line()


def say_topics(description: dict[str, Any]) -> None:
    """Print the topics of a description, below the choice of their number if there was one."""
    topics, headings = description["topics"], {"coherence": ">NPMI", "stability": ">Stability"}
    if description["topic_choice"]:
        _say_choice(description["topic_choice"], len(topics))
    measures = [name for name in headings if name in topics[0]]
    terminal.print_table(
        [">Topic", ">Share", *map(headings.__getitem__, measures), "Words"], _rows(topics, measures)
    )


def say_result(description: dict[str, Any]) -> None:
    """Print what a fit found."""
    print_line = {"glove": _say_vectors, "lstm": _say_sentences, "vae": _say_sentences}
    print_line |= {"svt": _say_matrix, "soft-impute": _say_matrix}
    print_line.get(description["model"], say_topics)(description)


def _say_matrix(description: dict[str, Any]) -> None:
    values, ending = (
        description["singular_values"],
        "converged" if description["converged"] else "not converged",
    )
    terminal.print_fields(
        [
            (
                "Matrix",
                "{n_rows:,} × {n_columns:,}, with {n_entries:,} entries".format(
                    **description["training"]
                ),
            ),
            ("Rank", description["rank"]),
            (
                "Singular values",
                " ".join(f"{each:.4g}" for each in values[:8]) + " …" * (len(values) > 8),
            ),
            ("Relative residual", f"{description['residual']:.3g}"),
            ("Objective", f"{description['objective']:.7g}"),
            ("Iterations", f"{description['n_iter']}, {ending}"),
        ]
    )


def _say_vectors(description: dict[str, Any]) -> None:
    seen = description["training"]
    fields = [("Vectors", f"{seen['n_words']:,} words × {seen['dim']} dimensions")]
    if costs := description["costs"]:
        fields += [
            ("Non-zero counts", f"{seen['n_nonzeros']:,}"),
            ("Cost", f"{costs[-1]:.5f} during the last epoch"),
            ("Objective", f"{seen['objective']:,.2f} at the final vectors"),
        ]
    terminal.print_fields(fields)


def _say_sentences(description: dict[str, Any]) -> None:
    best = min(description["history"], key=lambda record: record["valid_perplexity"])
    sign, kind = ("=", "exact") if best["valid_kind"] == "exact" else ("≤", "from the ELBO")
    figure = f"{sign} {best['valid_perplexity']:,.2f} ({kind}), at epoch {best['epoch']:.4g}"
    fields = [("Validation perplexity", figure)]
    if use := description["learned"]:
        fields += [
            ("KL", f"{use['kl_per_sentence']:.2f} nats a sentence"),
            ("Active units", f"{use['active_units']} of {len(use['kl_by_dimension'])}"),
            ("Mutual information", f"{use['mutual_information']:.2f} nats, estimated from above"),
            ("Another sentence's z", f"costs {use['swap_cost']:.2f} nats of reconstruction"),
        ]
    terminal.print_fields(fields)
