"""Work out how another tool read its text, so that new text reaches the same words."""

from dataclasses import replace
from typing import Any

import regex

from latentia.core.errors import LatentiaError
from latentia.text.lexicon import Lexicon
from latentia.text.words import unicode_words
from latentia.text.words.analyzer import MAX_NGRAM, SCIKIT_LEARN, Analyzer
from latentia.text.words.stop_words import StopList

_SPACED = r"\S+"
_PROBES = 2000  # words
_REMEDY = "Give the documents as the other tool's token lists, or as counts."


def _of_ngrams(words: list[str]) -> Analyzer | None:
    """Recognise a vectorizer's features, in which "new york" is counted beside "new" and "york"."""
    runs = [w.split(" ") for w in words if " " in w]
    singles = {w for w in words if " " not in w}
    if not runs or not all(map(regex.compile(r"\w\w+(?: \w\w+)*").fullmatch, words)):
        return None
    if singles and sum(map(singles.issuperset, runs)) < 0.8 * len(runs):
        return None
    sizes = [min(MAX_NGRAM, len(run)) for run in runs]
    is_lower = all(word == word.lower() for word in words)
    ngrams = 1 if singles else min(sizes), max(sizes)
    return Analyzer("lower" if is_lower else "kept", None, SCIKIT_LEARN, ngrams)


def of_vocabulary(lexicon: Lexicon) -> Lexicon:
    """Match the capitals and the phrases of a vocabulary, which is all that some tools keep."""
    if not lexicon.named:
        return lexicon
    if analysis := _of_ngrams(lexicon.words):
        # A run skips the stop words, and a vocabulary with none of the usual ones had that list.
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        parts_used = {part for word in lexicon.words for part in word.split(" ")}
        stop = ENGLISH_STOP_WORDS if parts_used.isdisjoint(ENGLISH_STOP_WORDS) else frozenset()
        return replace(lexicon, stop=StopList(stop), analysis=analysis)
    parts = [regex.split("[_ ]", word) for word in lexicon.words]
    longest = min(MAX_NGRAM, max(len(each) if all(each) else 1 for each in parts))
    is_cased = any(word != word.lower() for word in lexicon.words)
    if longest == 1 and not is_cased:
        return lexicon
    sample = [part for each in parts[:: len(parts) // _PROBES + 1] for part in each if part]
    are_words = sum(unicode_words.split_cased(p) == [p] for p in sample) >= 0.9 * len(sample)
    if not are_words and longest == 1:
        return lexicon  # white space alone splits it, with its capitals
    case: Any = "known" if is_cased else "lower"
    analysis = Analyzer(case, pattern=None if are_words else _SPACED, longest_phrase=longest)
    return replace(lexicon, tokenizer="unicode" if are_words else "whitespace", analysis=analysis)


def of_vectorizer(lexicon: Lexicon, vectorizer: Any) -> Lexicon:
    """Take over a scikit-learn vectorizer's steps. If they cannot be, have text refused."""
    stop = frozenset(vectorizer.get_stop_words() or ())
    lexicon = replace(lexicon, stop=StopList(stop))
    low, high = (min(MAX_NGRAM, size) for size in vectorizer.ngram_range)
    accents: Any = vectorizer.strip_accents if isinstance(vectorizer.strip_accents, str) else None
    own = Analyzer("lower" if vectorizer.lowercase else "kept", accents, None, (low, high))
    own = replace(own, pattern=vectorizer.token_pattern or SCIKIT_LEARN)
    functions = vectorizer.tokenizer, vectorizer.preprocessor, vectorizer.strip_accents
    if vectorizer.analyzer == "word" and not any(map(callable, functions)):
        return replace(lexicon, analysis=own)
    # A function cannot be stored, but it may do what a pattern does.
    words = lexicon.words[:: len(lexicon.words) // _PROBES + 1]
    probes = [f"{word} {word.title()}, {word}s {word}ing." for word in words]
    try:
        theirs = list(map(vectorizer.build_analyzer(), probes))
    except (AttributeError, TypeError, OSError):
        theirs = probes
    if all(isinstance(each, str) for each in theirs):  # it was given token lists
        return of_vocabulary(lexicon)
    guesses = [
        replace(own, case=case, pattern=pattern)
        for case in ("lower", "kept")
        for pattern in (own.pattern, _SPACED, None)
    ]
    misses = {guess: _n_misread(guess, lexicon, probes, theirs) for guess in guesses}
    best = min(guesses, key=misses.__getitem__)
    if misses[best]:
        refusal = (
            "This model's vectorizer read text by steps that cannot be stored, and without them "
            f"{misses[best]:,} of {len(probes):,} words tried are misread. {_REMEDY}"
        )
        best = Analyzer(refusal=refusal)
    return replace(lexicon, analysis=best)


def _n_misread(guess: Analyzer, lexicon: Lexicon, probes: list[str], theirs: list[Any]) -> int:
    known = lexicon.spellings
    try:
        ours = list(map(guess.splitter(known, lexicon.stop.words), probes))
    except LatentiaError:
        return len(probes)
    pairs = zip(ours, theirs, strict=True)
    return sum(
        sorted(filter(known.__contains__, a)) != sorted(filter(known.__contains__, b))
        for a, b in pairs
    )
