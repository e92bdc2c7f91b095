"""Say how a topic model was made, in sentences for a methods paragraph."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from latentia.core.methods import in_words
from latentia.text.lexicon import Lexicon
from latentia.topics.fitted import Fitted
from latentia.topics.records import FitRecord

#: What each kind of model is called, and how it is fitted in memory.
_MODELS = {
    "lda": (
        "latent Dirichlet allocation (Blei et al. 2003)",
        "collapsed Gibbs sampling (Griffiths and Steyvers 2004)",
    ),
    "plsa": ("probabilistic latent semantic analysis (Hofmann 1999)", "EM"),
    "mixture": ("a mixture of unigrams (Nigam et al. 2000)", "EM"),
    "unigram": ("a unigram model", "counting"),
}
_STREAMED = "incremental EM (Neal and Hinton 1998), started from a fit to a sample"
_PRIORS = {"doc_topic_prior": "topic weights", "topic_word_prior": "words"}
#: The settings that have sentences of their own.
_TOLD = {"n_components", "n_init", "seed_words", "seed_texts", "random_state", "encoder", *_PRIORS}


class Described(Protocol):
    """What is asked of a topic model."""

    @property
    def kind(self) -> str:
        """Its name in files."""

    def fitted(self) -> Fitted:
        """Return all that it knows."""

    def settings(self) -> dict[str, Any]:
        """Return its settings."""


def describe_fit(model: Described) -> str:
    """Return the sentences on a model's words, its fit and its edits."""
    fitted = model.fitted()
    name, algorithm = _MODELS.get(model.kind, (f"the model {type(model).__name__}", None))
    n_topics = fitted.topics.n_fitted
    if (record := fitted.record) is None:
        sentences = [
            f"The topic model was {name}, with {n_topics:,} topics over "
            f"{len(fitted.lexicon.words):,} words, whose parameters were estimated elsewhere."
        ]
    else:
        algorithm = _STREAMED if record.algorithm == "streamed" else algorithm
        sentences = [
            *_words(fitted, record),
            f"We fitted {name} with {n_topics:,} topic{'s' * (n_topics > 1)}"
            f"{f' by {algorithm}' if algorithm else ''}.",
            *_embeddings(model),
            *_run(model.settings(), record),
        ]
    return " ".join([*sentences, *_edits(fitted)])


def _words(fitted: Fitted, record: FitRecord) -> Iterator[str]:
    lexicon = fitted.lexicon
    options = record.word_options
    steps = []
    if options.get("drop_duplicates"):
        steps.append("dropped duplicate documents")
    if lexicon.passages:
        steps.append(f"cut the documents into passages of up to {lexicon.passages:,} words")
    had_text = lexicon.text_column or len(fitted.fingerprints.kept)
    if had_text and lexicon.tokenizer != "whitespace":
        steps.append(f"split the texts into words with the {lexicon.tokenizer!r} tokenizer")
    if lexicon.phrases:
        steps.append(f"joined {'frequent' if options.get('phrases') else 'listed'} phrases")
    if lexicon.stems:
        steps.append(f"stemmed words with Snowball's {lexicon.stems.algorithm!r} stemmer")
    if steps:
        yield f"We {in_words(steps)}."
    if removed := _left_out(lexicon, options):
        yield f"We left out {in_words(removed)}."
    yield (
        f"The model saw {record.n_documents:,} {'passages' if lexicon.passages else 'documents'}, "
        f"with {record.n_tokens:,.0f} tokens of {len(lexicon.words):,} distinct words."
    )


def _left_out(lexicon: Lexicon, options: dict[str, Any]) -> list[str]:
    removed = ["numbers"] if lexicon.stop.numbers else []
    if lexicon.stop.words:
        language = "" if lexicon.language in (None, "none") else f" (language {lexicon.language!r})"
        removed.append(f"the {len(lexicon.stop.words):,} words of a stop list{language}")
    if lexicon.stop.patterns:
        removed.append(f"words that fit {in_words(sorted(lexicon.stop.patterns), 'or')}")
    if options.get("min_count", 1) > 1:
        removed.append(f"words that occur fewer than {options['min_count']:,} times")
    if options.get("max_share", 1) != 1:
        removed.append(f"words in more than the share {options['max_share']} of the documents")
    if options.get("max_words"):
        removed.append(f"all but the {options['max_words']} most frequent words")
    return removed


def _embeddings(model: Described) -> Iterator[str]:
    if (anchors := getattr(model, "anchors", None)) is None:
        return
    encoder = model.settings().get("encoder")
    if encoder and Path(encoder).is_absolute():  # its folders are nobody else's business
        encoder = Path(encoder).name
    source = f" from the encoder {encoder}" if encoder else ""
    yield (
        f"The topics also followed the documents' embeddings{source}, of {anchors.n_dimensions:,} "
        f"dimensions: we found {len(anchors):,} anchors among those, and gave each document tokens "
        "of the anchors near it."
    )


def _run(settings: dict[str, Any], record: FitRecord) -> Iterator[str]:
    if tried := [trial["n_topics"] for trial in record.topic_choice]:
        basis = "likelihood on held-out documents"
        if any(trial.get("reliability") is not None for trial in record.topic_choice):
            basis = f"the topics' reliability, health and coherence, and then by {basis}"
        yield f"That number was chosen among {in_words(sorted(tried))}, by {basis}."
    if record.n_runs > 1:
        yield (
            f"The topics started from the consensus of {record.n_runs:,} short runs from random "
            "starts, pooled with the documents by singular vectors and a varimax rotation."
        )
    if record.algorithm == "batches":
        yield "The documents came in batches, and each batch carried the fit on."
    for setting, over in _PRIORS.items():
        if settings.get(setting) is not None:
            yield f"The Dirichlet prior on {over} was fixed at {settings[setting]}."
    if learned := [over for setting, over in _PRIORS.items() if settings.get(setting, 0) is None]:
        priors = "priors on {} were" if len(learned) > 1 else "prior on {} was"
        yield f"The Dirichlet {priors.format(' and on '.join(learned))} learned (Minka 2000)."
    if seeds := settings.get("seed_words"):
        yield f"Seed words steered {len(seeds):,} of the topics."
    if record.converged is False:
        yield f"The fit was stopped after {record.n_iter:,} iterations, before it had converged."
    others = [
        f"{name}={value}"
        for name, value in settings.items()
        if name not in _TOLD and isinstance(value, int | float)  # text may be a document's
    ]
    if "random_state" in settings:
        seed = settings["random_state"]
        start = "The seed was not recorded" if seed is None else f"The seed was {seed}"
        yield f"{start}, and the other settings were {in_words(others)}." if others else f"{start}."


def _edits(fitted: Fitted) -> Iterator[str]:
    topics = fitted.topics
    if merged := [sources for sources in topics.sources if len(sources) > 1]:
        yield (
            f"Afterwards, {sum(map(len, merged)):,} topics were merged into {len(merged):,}, which "
            f"left {len(topics.names):,}."
        )
    if topics.set_aside:
        yield f"We set {len(topics.set_aside):,} of the topics aside."
