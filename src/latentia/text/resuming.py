"""A resumed fit reads its text by the word rules that it began with.

A checkpoint keeps the rules of the corpus that its fit was given, with the stop list itself. It
also keeps the defaults of its day, for any text that the fit splits by itself, such as a file that
GloVe streams. Neither holds anything of a document.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, cast

import msgspec

from latentia.core import progress
from latentia.core.resuming import Fit, is_given
from latentia.core.storage.checkpoint import recalled, recording, require_same
from latentia.text.corpus import AbstractCorpus
from latentia.text.lexicon import as_training_data
from latentia.text.words import defaults, stems
from latentia.text.words.defaults import Defaults
from latentia.text.words.options import WordOptions
from latentia.text.words.tokenizer import tokenizer_of


@dataclass(frozen=True)
class _Record:
    """What a checkpoint keeps of how its text was read."""

    defaults: Defaults
    rules: WordOptions | None = None


def _check_given(path: object, options: WordOptions, rules: WordOptions) -> None:
    """Refuse any option that the user gave and that contradicts the rules."""
    unset = vars(WordOptions())
    given = {n: value for n, value in vars(options).items() if is_given(n, value != unset[n])}
    given.pop("stop_list", None)
    wanted = replace(rules, **given)
    tokenizer = rules.tokenizer and tokenizer_of(wanted.language, wanted.tokenizer)
    stem = stems.algorithm_of(wanted.stem, wanted.language) or False
    wanted = replace(wanted, tokenizer=tokenizer, stem=stem)
    for name in given:
        before, now = getattr(rules, name), getattr(wanted, name)
        if not (isinstance(now, tuple) and _words_in(before) == _words_in(now)):
            require_same(path, name, before, now)


def _words_in(entries: tuple[str, ...]) -> list[str]:
    """Return the words of a list, however they are divided among its entries."""
    return re.findall(r'[^\s,;"]+', " ".join(entries))


@contextmanager
def resumed_options(
    path: str | os.PathLike[str] | None, options: WordOptions
) -> Iterator[WordOptions]:
    """Provide the options to read the text with, inside this context, for a fit that may resume."""
    record = None if path is None else recalled(path, None, "words", _Record)
    if record is None:
        yield options
        return
    with defaults.in_force(record.defaults):
        if record.rules is not None:
            _check_given(path, options, record.rules)
        yield record.rules or options


def _read_again(corpus: AbstractCorpus, options: WordOptions) -> AbstractCorpus:
    """Return a corpus under some options. One that follows them already keeps its vocabulary."""
    if options == corpus.rules or (twin := corpus.read_with(options)).rules == corpus.rules:
        return corpus
    progress.remark(f"Kept the {twin.tokenizer} tokenizer and the word rules of the fit's start.")
    return twin


def keeping_word_rules(fit: Fit) -> Fit:
    """Have ``fit(model, data, checkpoint=path)`` record its word rules, and resume under them."""
    name = fit.__code__.co_varnames[1]

    @wraps(fit)
    def resuming(model: object, *arguments: Any, **options: Any) -> Any:
        path = options.get("checkpoint")
        if path is None or not (arguments or name in options):
            return fit(model, *arguments, **options)
        data = arguments[0] if arguments else options.pop(name)
        if not hasattr(model, "tokenizer"):  # a model that has one splits text by itself
            data = as_training_data(data)
        asked = data.options if isinstance(data, AbstractCorpus) else None
        resumed = path if options.get("resume") else None
        with resumed_options(resumed, asked or WordOptions()) as chosen:
            record = _Record(defaults.current())
            if asked is not None:
                data = _read_again(data, chosen) if resumed else data
                record = _Record(replace(record.defaults, tokenizer=data.tokenizer), data.rules)
            plain = msgspec.to_builtins(record, enc_hook=_number, order="deterministic")
            with recording("words", plain):
                return fit(model, data, *arguments[1:], **options)

    return cast(Fit, resuming)


def _number(value: Any) -> Any:
    """Return a NumPy scalar as Python's."""
    return value.item()
