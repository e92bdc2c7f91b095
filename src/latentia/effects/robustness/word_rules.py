"""Other ways to make words of the same documents."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from itertools import islice
from typing import Any

import numpy as np

from latentia.core.errors import LatentiaError, listed
from latentia.text.corpus import Corpus
from latentia.text.words import stems, stop_words
from latentia.text.words.options import WordOptions
from latentia.topics.fitted import Fitted

#: The name of the rules that the first model was fitted with.
AS_GIVEN = "as given"
#: These options change what a document is, so that no effect could be compared.
_OF_DOCUMENTS = ("passages", "drop_duplicates")
_NAMES = [
    each.name for each in fields(WordOptions) if each.name not in ("stop_list", *_OF_DOCUMENTS)
]
_LISTS = ("stop_words", "keep_words")
_N_USUAL = 2  # rules that are tried by default, beside those given
#: The share of the tokens that a limit on frequency aims to leave out, and the most that it may.
_DROPPED = 0.05, 0.25


def checked(rules: Any) -> dict[str, dict[str, Any]]:
    """Return a user's rules by name. Each is a dict of word options."""
    if isinstance(rules, Mapping) and not all(isinstance(r, Mapping) for r in rules.values()):
        rules = [rules]
    given = list(rules.values()) if isinstance(rules, Mapping) else rules
    if not isinstance(given, Sequence) or not all(isinstance(r, Mapping) for r in given):
        raise LatentiaError(
            "Word rules are a list of dicts of word options, as in [{'stem': True}], or a dict of "
            "such dicts by name."
        )
    if unknown := [name for rule in given for name in rule if name not in _NAMES]:
        raise LatentiaError(
            f"A word rule cannot set {listed(unknown)}. It may set {', '.join(_NAMES)}."
        )
    parsed = [{n: getattr(WordOptions.of(**rule), n) for n in rule} for rule in given]
    for rule in parsed:
        WordOptions(**rule).limits()
    names = list(map(str, rules)) if isinstance(rules, Mapping) else list(map(_name, parsed))
    named: dict[str, dict[str, Any]] = {}
    for name, rule in zip(names, parsed, strict=True):
        if rule and rule not in named.values():
            named[f"{name} ({len(named) + 1})" if name in (AS_GIVEN, *named) else name] = rule
    return named


def _name(rule: Mapping[str, Any]) -> str:
    def spelled(name: str, value: Any) -> str:
        if name in _LISTS:
            return f"{len(value):,} more {name}"
        if isinstance(value, bool):
            return name if value else f"no {name}"
        return f"{name}={value}"

    return ", ".join(spelled(*each) for each in rule.items())


def options_of(fitted: Fitted, corpus: Corpus) -> WordOptions:
    """Return the options that gave a model its words. The corpus may have other ones."""
    lexicon = fitted.lexicon
    if corpus.options is not None and corpus.vocabulary == lexicon.words:
        return corpus.options
    recorded = fitted.record.word_options if fitted.record else {}
    language = lexicon.language or "none"
    usual = stop_words.stop_list(lexicon.tokenizer, language, None, keep_numbers=True)
    known = {name: recorded[name] for name in (*_NAMES, *_OF_DOCUMENTS) if name in recorded}
    return replace(
        WordOptions(**known),
        tokenizer=lexicon.tokenizer,
        language=language,
        stop_words=tuple(sorted(lexicon.stop.words - usual.words | lexicon.stop.patterns)),
        keep_words=tuple(sorted(lexicon.stop.kept | lexicon.stop.kept_patterns)),
        keep_numbers=not lexicon.stop.numbers,
    )


def applied(rule: Mapping[str, Any], corpus: Corpus) -> Corpus:
    """Return the corpus with some of its options changed. Lists of words add to its own."""
    options = corpus.options or WordOptions()
    longer = {name: (*getattr(options, name), *rule[name]) for name in _LISTS if name in rule}
    return corpus.read_with(replace(options, **{**rule, **longer}))


def usual(corpus: Corpus) -> dict[str, Corpus]:
    """Return the corpus under the first few usual rules that change its words."""
    others = ((_name(rule), applied(rule, corpus)) for rule in _usual_rules(corpus))
    least = (1 - _DROPPED[1]) * corpus.counts.sum()
    useful = (
        (name, other)
        for name, other in others
        if other.vocabulary != corpus.vocabulary and other.counts.sum() >= least
    )
    return dict(islice(useful, _N_USUAL))


def _usual_rules(corpus: Corpus) -> Iterator[dict[str, Any]]:
    """Yield stemming or its absence, then leaving out the rarest words, then the commonest."""
    if corpus.stemmer or _has_stemmer(corpus):
        yield {"stem": not corpus.stemmer}
    totals = corpus.counts.sum(axis=0)
    dropped = _DROPPED[0] * totals.sum()
    rising = np.sort(totals)
    limit = rising[np.searchsorted(rising.cumsum(), dropped)]
    yield {"min_count": int(max(limit, rising[0] + 1))}
    shares = (corpus.counts > 0).sum(axis=0) / len(corpus)
    order = np.argsort(-shares)
    limit = shares[order[np.searchsorted(totals[order].cumsum(), dropped)]]
    yield {"max_share": float(f"{limit:.2g}")}


def _has_stemmer(corpus: Corpus) -> bool:
    language = corpus.rules.language if corpus.rules else None
    try:
        return language not in (None, "none") and bool(stems.algorithm_of(True, language))
    except LatentiaError:
        return False
