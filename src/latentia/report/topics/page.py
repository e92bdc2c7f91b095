"""The topics of a report, its facts and its charts."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError, option
from latentia.core.methods import in_words
from latentia.report.maps import principal_axes, relaxed
from latentia.report.request import Request
from latentia.report.topics.documents import TellingWords, add_documents
from latentia.report.topics.shares import add_shares
from latentia.text.lexicon import Lexicon
from latentia.topics import choice
from latentia.topics.fitted import Fitted
from latentia.topics.measures.documents import DocumentTopics
from latentia.topics.measures.health import reliability_text
from latentia.topics.measures.shares import WHY_NOT_THE_FITS, overall_shares
from latentia.topics.measures.words import Topics, frex_of, highest
from latentia.topics.model import TopicModel
from latentia.views.page import Basis, Fact, Page, as_json, curve, rounded

if TYPE_CHECKING:
    from latentia.report.topics.effects import EffectsPart

_BARS = 20  # words in a topic's chart
_FREX = 10  # words in its list by FREX
_RELEVANCES = np.linspace(0, 1, 11)  # the steps of the slider
_TITLE_STEP = 6  # the one that Topics.titles ranks by
_MAX_LOOKED_UP = 100_000  # words; more would make the file large
_MAX_RELAXED = 500  # topics; SMACOF is too slow for more
_RELIABILITY = (
    "How well the documents' weights on a topic should correlate with those of a fit from another "
    "seed, up to 1."
)
_DIVERSITY = "The share of the topics' 25 likeliest words that are distinct. At 1, none recurs."
_COHERENCE = (
    "How much more often than by chance a topic's leading words occur together, from −1 to 1."
)
_OBJECTIVE = (
    "The training objective per token. It shows how far the fit settled, and says nothing of "
    "how well the model predicts."
)


def _places(topic_word: Floats) -> Floats:
    """Place topics so that their distances on the map are near their Hellinger distances."""
    roots = np.sqrt(topic_word)
    products = roots @ roots.T
    points = principal_axes(products)
    distances = np.sqrt((2 - 2 * products).clip(min=0))
    if not 3 <= len(points) <= _MAX_RELAXED or distances.max() < 1e-4:
        return points
    np.fill_diagonal(distances, 0)
    return relaxed(points, distances)


def topic_entries(
    fitted: Topics, reliability: Floats, chosen: Sequence[int]
) -> list[dict[str, Any]]:
    """Describe some topics, each with the words that lead it at any step of the slider."""
    words, shares, phi = fitted.words, fitted.shares, fitted.topic_word
    overall = shares @ phi
    totals = np.maximum(phi.sum(axis=0), 1e-300)
    log_overall = np.log(np.maximum(overall, 1e-300))
    entries = []
    for k in chosen:
        scores = np.log(np.maximum(phi[k], 1e-300)) - np.outer(1 - _RELEVANCES, log_overall)
        leaders = np.array([highest(row, min(_BARS, len(words))) for row in scores])
        title = " ".join(words[word] for word in leaders[_TITLE_STEP, :3])
        columns = np.unique(leaders[phi[k, leaders] > 0])
        frex, _ = frex_of(phi[k], phi[k] / totals, min(_FREX, len(words)), 0.5)
        entries.append(
            {
                "title": fitted.names[k] or title,
                "description": fitted.descriptions[k],
                "aside": k in fitted.set_aside,
                "share": rounded(shares[k]),
                "reliability": reliability_text(reliability[k]),
                "words": [words[column] for column in columns],
                "within": rounded(phi[k, columns]),
                "overall": rounded(overall[columns]),
                "frex": [words[column] for column in frex],
                "documents": [],
            }
        )
    return entries


def _lookup(fitted: Topics, lexicon: Lexicon) -> Iterator[list[Any]]:
    """List the frequent words, each with the topics that hold a fifth or more of its tokens."""
    joint = fitted.topic_word * fitted.shares[:, None]
    totals = joint.sum(axis=0)
    holds = joint >= np.minimum(totals / 5, joint.max(axis=0))
    spellings = sorted(lexicon.spellings.items(), key=lambda each: -totals[each[1]])
    for spelling, column in spellings[:_MAX_LOOKED_UP]:
        if totals[column]:
            yield [spelling, *np.flatnonzero(holds[:, column]).tolist()]


def _contents(documents: str | None, columns: list[str], more: list[str]) -> str:
    """Say what a report holds of the corpus, and how to add to that."""
    sentences = [
        "This file holds the model's words and figures.",
        f"It holds {documents}." if documents else "It holds no document's text or id.",
    ]
    if columns:
        sentences.append(f"It holds the groups of {', '.join(map(repr, columns))}.")
    if more:
        sentences.append(f"To add {'; to add '.join(more)}.")
    return " ".join(sentences)


def _add_examples(page: Page, fitted: Fitted, text: str) -> None:
    """Finish a report that has no documents. If text is asked for, it gets the fit's examples."""
    more = ["coherence, shares by group or documents, make the report with the corpus"]
    if text == "none":
        page.contents = _contents(None, [], more)
        return
    if not fitted.examples:
        raise LatentiaError(
            "A saved model holds no text to put in a report. Give the documents too."
        )
    telling = TellingWords(fitted.topics, fitted.lexicon)
    for k, topic in enumerate(page.data["topics"]):
        topic["documents"] = [
            {**example, "marks": telling(example["excerpt"], k)}
            for example in fitted.examples.best[k]
        ]
    page.contents = _contents("the id and the start of each topic's best documents", [], more)


def _add_measures(
    page: Page,
    model: TopicModel,
    inferred: DocumentTopics,
    request: Request,
    effects: "EffectsPart | None",
) -> list[int]:
    """Add coherence, and the documents and the shares that were asked for. Return those rows."""
    basis = model.fitted().basis_of(inferred.documents) or Basis.UNKNOWN
    coherence = model.coherence(inferred.documents).array
    figures = rounded(coherence, 3), rounded(overall_shares(inferred))
    for topic, value, share in zip(page.data["topics"], *figures, strict=True):
        topic.update(coherence=value, measured=share)
    page.data["why_shares_differ"] = WHY_NOT_THE_FITS
    mean = coherence[inferred.topics.kept].mean()
    page.facts.append(Fact("Coherence (mean NPMI)", f"{mean:.3f}", basis, _COHERENCE))
    page.data["basis"] = basis
    columns = add_shares(page, inferred, request)
    held = None
    rows: list[int] = []
    more = []
    if request.text == "none":
        more.append(f"documents, make it with {option('text', 'best')} or {option('text', 'all')}")
    else:
        labels = {column.name: column for column in columns}
        for column in effects.columns() if effects else ():
            labels.setdefault(column.name, column)
        wanted = effects.documents() if effects else set()
        rows = add_documents(page, inferred, list(labels.values()), request.text, wanted)
        held = f"{len(rows):,} of the {len(inferred.documents):,} documents in full, with their ids"
        if labels:
            held += f" and their {in_words([repr(name) for name in labels])}"
    if not columns:
        more.append(f"shares by a column, name it with {option('by')}")
    page.contents = _contents(held, [column.name for column in columns], more)
    return rows


def _reliability(values: Floats, n_runs: int) -> list[Fact]:
    if not len(measured := values[~np.isnan(values)]):
        return []
    mean = Fact(
        "Reliability (mean)", reliability_text(measured.mean()), Basis.TRAINING, _RELIABILITY
    )
    return [Fact("Runs", f"{n_runs:,}"), mean]


def page_of(model: TopicModel, data: Any, request: Request) -> Page:
    """Return the report. Documents add coherence, search and shares by group."""
    fitted = model.fitted()
    inferred = data if data is None or isinstance(data, DocumentTopics) else model.infer(data)
    topics = fitted.topics if inferred is None else inferred.topics
    n_topics, n_words = topics.topic_word.shape
    facts = [Fact("Topics", f"{n_topics:,}"), Fact("Words", f"{n_words:,}")]
    charts = []
    if record := fitted.record:
        units = "Passages" if model.lexicon.passages else "Documents"
        facts.append(Fact(f"{units} in the fit", f"{record.n_documents:,}"))
        facts.append(Fact("Tokens in the fit", f"{record.n_tokens:,.0f}"))
        facts += _reliability(fitted.reliability[topics.kept], record.n_runs)
        if record.topic_choice:
            charts.extend(choice.charts(record.topic_choice, topics.n_fitted))
        labels = "Pass", "Objective"
        charts += curve("objective", "Fitting", _OBJECTIVE, labels, record.objective or [])
    shares = topics.shares if inferred is None else overall_shares(inferred)
    if aside := sorted(topics.set_aside):
        facts.append(Fact("Tokens set aside", f"{shares[aside].sum():.1%}"))
    facts.append(Fact("Diversity", f"{topics.diversity():.2f}", Basis.TRAINING, _DIVERSITY))
    health = list(map(asdict, fitted.findings(inferred, with_ids=request.text != "none")))
    listed = topic_entries(topics, fitted.reliability, range(n_topics))
    for topic, place in zip(listed, rounded(_places(topics.topic_word)), strict=True):
        topic["place"] = place
    shown: dict[str, Any] = {"topics": listed, "health": health, "columns": []}
    shown |= {"tokenizer": model.lexicon.tokenizer, "search": None, "basis": None, "effects": None}
    files = {"lookup": as_json(list(_lookup(topics, model.lexicon)))}
    page = Page("Topics", facts, charts, view="topics", data=shown, files=files)
    effects = None
    if request.effects is not None:
        from latentia.report.topics.effects import EffectsPart  # it loads pandas and formulaic

        effects = EffectsPart(request.effects, topics.kept, inferred)
    rows: list[int] = []
    if inferred is None:
        _add_examples(page, fitted, request.text)
    else:
        rows = _add_measures(page, model, inferred, request, effects)
    if effects:
        effects.add_to(page, rows)
    return page
