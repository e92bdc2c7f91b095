"""A user's own models in a ranking.

An autoregressive model that can read text scores the texts that the others score. Any other model
scores its own ids, and joins those whose event is the same.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from latentia.core.errors import LatentiaError
from latentia.core.estimate import Event
from latentia.core.interface import ScoringOptions
from latentia.evaluation.outside.target import Target
from latentia.evaluation.settling import Entry
from latentia.evaluation.subjects import Subject
from latentia.sentences.data import Sentences
from latentia.sentences.own.autoregressive import Autoregressive
from latentia.sentences.own.interface import OwnModel
from latentia.sentences.own.texts import Texts


def among(models: Mapping[str, object]) -> dict[str, OwnModel[object]]:
    """Return the models that are a user's own."""
    return {name: model for name, model in models.items() if isinstance(model, OwnModel)}


def score_texts(models: Collection[OwnModel[object]], data: Any) -> bool:
    """Return whether they are all to score whole texts. Otherwise they score their own ids."""
    if not (models and all(isinstance(each.model, Autoregressive) for each in models)):
        return False
    if not isinstance(data, list) or not data:
        return not hasattr(data, "new_tensor")
    first = next((each for each in data if np.size(each)), "")
    return isinstance(first, str) or isinstance(first[0], str)


def of_texts(name: str, model: OwnModel[object], target: Target, options: ScoringOptions) -> Entry:
    """Return the probability of each text and its end."""
    if target.texts is None:
        raise LatentiaError(
            "It scores whole texts. Give text, not counts, with no space inside a token, and use "
            "neither pLSA nor document completion."
        )
    subject = Subject.of(model, Texts(target.texts, target.ids), "auto", False, None, options)
    return Entry(name, replace(subject.estimate(options), event=target.event))


def subject_of(model: OwnModel[object], data: Any, method: str, options: ScoringOptions) -> Subject:
    """Return a model with its own ids for the documents, if no probe finds it faulty."""
    model.scoring.check(method, model.name)
    if method in model.unsound:
        raise LatentiaError(f"{method} gives no probability and no bound, so it ranks nothing.")
    return Subject.of(model, model.read(data), method, False, None, options)


def _words(sentences: Sentences) -> Iterator[list[str]]:
    spelled = np.array(sentences.words, object)[sentences.ids]
    return (words.tolist() for words in np.split(spelled, sentences.starts[1:-1]))


def scores_words_of(
    subject: Subject, event: Event, event_of: Callable[[Any], Event | None]
) -> bool:
    """Return whether a model that is told the lengths scores just the words of a topic model.

    A topic model gives one probability to every order of the words, so that of this one too.
    """
    sentences: Sentences = subject.data
    is_alike = sentences.length_given and len(sentences.ids) == event.n_tokens
    return is_alike and event_of(list(_words(sentences))) == event


def mismatch(first: str, ours: Event, other: str, theirs: Event) -> LatentiaError:
    """Return the error for two models whose events differ, of which one scores its own ids."""
    if ours.n_bytes:
        cause = f"{other} scores its own tokens, and cannot spell the words that it lacks"
        remedy = "Leave the open vocabulary out, and give the models one vocabulary"
    elif ours.length_given != theirs.length_given:
        told = first if ours.length_given else other
        cause = f"only {told} is told each text's length"
        remedy = (
            "A model of your own that is told it sets length_given = True, and is given token ids "
            "with no end mark"
        )
    elif ours.n_tokens != theirs.n_tokens:
        cause = f"they score {ours.n_tokens:,} and {theirs.n_tokens:,} tokens"
        remedy = "Give them one tokenizer and one vocabulary, and an end mark to both or to neither"
    else:
        cause = "their tokens differ, or are not known to be the same"
        remedy = "Give a model of your own a list `vocabulary`, with the word of each id"
    return LatentiaError(
        f"{first} and {other} give probabilities to different events, so they cannot be ranked: "
        f"{cause}. {remedy}."
    )
