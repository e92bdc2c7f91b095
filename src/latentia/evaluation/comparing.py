"""Rank models on one event, by their brackets."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, TypeAlias

from latentia.core.brackets.interface import UNBIASED, Budget
from latentia.core.brackets.result import Bracket
from latentia.core.errors import LatentiaError, option, warn
from latentia.core.estimate import Estimate, Event
from latentia.core.interface import Bracketable, Scorable, ScoringOptions
from latentia.core.validation import Seed, check_int, check_random_state, draw_seed
from latentia.evaluation import contestants, recipes, settling
from latentia.evaluation.common_reading import common_reading
from latentia.evaluation.contestants import Contestant
from latentia.evaluation.outside import own
from latentia.evaluation.outside.declared import DeclaredScores
from latentia.evaluation.outside.target import Target, spelled_texts
from latentia.evaluation.ranking import Comparison, Row
from latentia.evaluation.recipes import Group
from latentia.evaluation.settling import Entry
from latentia.evaluation.subjects import Subject
from latentia.text.corpus import Corpus
from latentia.text.lexicon import as_input
from latentia.text.model import Exchangeable, LanguageModel
from latentia.text.shards.corpus import ShardedCorpus
from latentia.text.words.tokenizer import forerunner

BASELINE = "unigram baseline"
#: From a number of samples, if any, to options that all have one seed.
Options: TypeAlias = Callable[[int | None], ScoringOptions]
#: From a model to the options of its first figure.
First: TypeAlias = Callable[[Scorable], ScoringOptions]


@dataclass(frozen=True)
class _Scored:
    """A Latentia model with its first figure."""

    name: str
    model: LanguageModel
    subject: Subject
    estimate: Estimate


def _entry(name: str, subject: Subject, estimate: Estimate, options: Options) -> Entry:
    """Return a first figure, with the way to bracket it as a figure of the same event."""

    def bracketing(budget: Budget) -> Bracket:
        both = subject.bracket(options(None), budget)
        return both.map(lambda side: replace(side, event=estimate.event))

    is_sampled = estimate.method in UNBIASED and isinstance(subject.model, Bracketable)
    is_seeded = recipes.is_seeded(subject.model)
    return Entry(name, estimate, bracketing if is_sampled else None, is_seeded=is_seeded)


@contextmanager
def _errors_of(name: str) -> Iterator[None]:
    try:
        yield
    except LatentiaError as error:
        raise type(error)(f"{name}: {error}") from error


def _check_comparable(first: _Scored, other: _Scored, is_open: bool) -> None:
    if other.estimate.kind == "not_a_bound":
        raise LatentiaError(
            f"{other.name}: {other.estimate.method} gives no probability and no bound, so it ranks "
            "nothing. Use the method document_completion."
        )
    estimates = first.estimate, other.estimate
    ours, theirs = (each.event for each in estimates)
    if ours == theirs:
        return
    lexicons = first.model.lexicon, other.model.lexicon
    use_open = f"Use an open vocabulary ({option('open_vocabulary', True)})"
    mixed = isinstance(first.model, Exchangeable) != isinstance(other.model, Exchangeable)
    splits = {forerunner(each.tokenizer) for each in lexicons}
    if bool(ours.part_given) != bool(theirs.part_given):
        cause = "pLSA gives no probability to a new document, only to half of it given the rest"
        remedy = "Leave it out" if mixed else "Use the method document_completion for all of them"
    elif not is_open and len({each.stems and each.stems.algorithm for each in lexicons}) > 1:
        cause, remedy = "they differ in stemming, and a stem is not a word", use_open
    elif len(splits) > 1 and (is_open or not mixed):
        names = " and ".join(sorted(each.tokenizer for each in lexicons))
        cause = f"they split text by different tokenizers, {names}"
        remedy = "Give the documents as lists of tokens, or fit the models with one tokenizer"
    elif len({each.phrases for each in lexicons}) > 1:
        cause, remedy = "they join different phrases", "Fit them to one corpus, or without phrases"
    elif is_open and len({each.analysis for each in lexicons}) > 1:
        cause, remedy = "one reads capitals or n-grams", "Give the documents as lists of tokens"
    elif mixed:
        cause = "a topic model is told the lengths, and skips the words that it lacks"
        remedy = use_open
    else:
        sizes = (f"{e.n_tokens:,} ({e.n_unknown:,} unknown)" for e in estimates)
        cause = f"their vocabularies differ, so they score {' and '.join(sizes)} tokens"
        remedy = f"{use_open}, or fit them with one vocabulary"
    raise LatentiaError(
        f"{first.name} and {other.name} give probabilities to different events, so they cannot be "
        f"ranked: {cause}. {remedy}."
    )


def _baseline(scored: list[_Scored], training: Any, options: ScoringOptions) -> Estimate:
    if texts := [each.subject.text for each in scored if each.subject.text]:
        return max((text.baseline() for text in texts), key=lambda each: each.total)
    lead = scored[0]
    model = next((each.model for each in scored if each.model.training_counts()), lead.model)
    seen = model.training_counts(training)
    return model.baseline(lead.subject.data, lead.estimate, seen, options)


def _target(lead: _Scored, ids: list[str] | None) -> Target:
    """Return what the Latentia models have scored."""
    data, text, estimate = lead.subject.data, lead.subject.text, lead.estimate
    lengths = text.lengths if text else lead.model.scored_lengths(data, estimate.method)
    texts = spelled_texts(lead.model.lexicon, data) if estimate.event.n_bytes else None
    return Target(estimate.event, lengths, texts, ids, estimate.n_unknown)


def _warn_if_changed(target: Target, given: Any) -> None:
    if target.texts and (row := target.first_change(given)) is not None:
        warn(
            f"The text to be scored is what the Latentia models' tokenizer leaves of it, such as "
            f"{target.texts[row][:60]!r}. That hampers a model which expects capitals and "
            "punctuation. To keep them, fit with the tokenizer 'whitespace'."
        )


def _of_ids(
    subjects: Mapping[str, Subject], lead: _Scored | None, options: Options, first: First
) -> list[Entry]:
    """Score users' models on their own ids, which have to be the event of any Latentia ``lead``."""
    entries: list[Entry] = []

    def event_of(words: list[list[str]]) -> Event | None:
        if lead is None or not isinstance(lead.model, Exchangeable):
            return None
        if (lead.model.lexicon.columns_of(sorted({w for each in words for w in each})) < 0).any():
            return None
        return replace(lead.subject, data=words).estimate(first(lead.model)).event

    for name, subject in subjects.items():
        with _errors_of(name):
            estimate = subject.estimate(first(subject.model))
        if (other := lead or next(iter(entries), None)) and other.estimate.event != estimate.event:
            event = other.estimate.event
            if not own.scores_words_of(subject, event, event_of):
                raise own.mismatch(other.name, event, name, estimate.event)
            estimate = replace(estimate, event=event)
        entries.append(_entry(name, subject, estimate, options))
    return entries


def _as_input(data: Any) -> Any:
    return data if data is None or isinstance(data, ShardedCorpus) else as_input(data)


def _of_ours(
    models: Mapping[str, LanguageModel],
    data: Any,
    method: str,
    training: Any,
    is_open: bool,
    first: First,
) -> list[_Scored]:
    """Score Latentia's models, and refuse any whose event is not the first one's."""
    scored = list[_Scored]()
    for name, model in models.items():
        with _errors_of(name):
            model.scoring.check(method, type(model).__name__)
            subject = Subject.of(
                model, data, method, is_open, training if is_open else None, first(model)
            )
            scored.append(_Scored(name, model, subject, subject.estimate(first(model))))
        _check_comparable(scored[0], scored[-1], is_open)
    return scored


def _of_target(models: Mapping[str, Contestant], target: Target, options: Options) -> list[Entry]:
    """Score the models that are handed the others' event: as texts, or on the user's word."""
    entries, adapters = [], own.among(models)
    for name, model in models.items():
        with _errors_of(name):
            if isinstance(model, DeclaredScores):
                entries.append(Entry(name, model.estimate(target)))
            else:
                entries.append(own.of_texts(name, adapters[name], target, options(None)))
    return entries


def _grouped(entries: list[Entry], groups: Mapping[str, list[str]]) -> list[Entry]:
    """Put one entry in the place of each group's fits."""
    left = {entry.name: entry for entry in entries}
    together = [Group(name, list(map(left.pop, fits))) for name, fits in groups.items()]
    return [*together, *left.values()]


def _ranked(entries: list[Entry], target: Target) -> Comparison:
    differences = {
        (better.name, worse.name): settling.difference(better, worse, target.lengths)
        for better, worse in settling.ranked_pairs(entries)
    }
    entries = sorted(entries, key=lambda entry: -entry.estimate.total)

    def row(entry: Entry) -> Row:
        behind = differences.get((entries[0].name, entry.name))
        return Row(entry.name, entry.estimate, behind, entry.bracket, list(map(row, entry.fits)))

    settled = all(each.settled for each in differences.values())
    return Comparison(list(map(row, entries)), differences, settled, target.texts)


def _comparison(entries: list[Entry], target: Target, lone: Mapping[str, object]) -> Comparison:
    """Rank the entries, and again by recipe if any ``lone`` models are seeds of one."""
    found = recipes.found_among(lone)
    table = replace(_ranked(entries, target), recipes=found)
    repeats = {
        later
        for names in found
        for earlier, later in combinations(names, 2)
        if recipes.is_repeat(lone[earlier], lone[later])
    }
    distinct = ([name for name in names if name not in repeats] for names in found)
    if groups := {f"recipe of {names[0]}": names for names in distinct if len(names) > 1}:
        kept = [entry for entry in entries if entry.name not in repeats]
        return replace(table, by_recipe=_ranked(_grouped(kept, groups), target))
    return table


def compare(
    models: Iterable[object] | Mapping[str, object],
    data: Any,
    method: str = "auto",
    *,
    open_vocabulary: bool = False,
    training: Any = None,
    n_samples: int | None = None,
    max_samples: int | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    device: str | None = None,
    client: Any = None,
    tolerance: float = 0.01,
    max_seconds: float | None = None,
) -> Comparison:
    """Rank models by held-out likelihood, beside the unigram baseline.

    A likelihood that has to be sampled gets a :func:`bracket`, which is narrowed until no value
    within it would change the order. Each difference gets a paired 95% interval over the documents,
    widened by the brackets. Different events are refused. To judge a recipe and not one fit, give
    a list of its fits from several seeds in a model's place: it is ranked by their mean, and its
    intervals allow for other seeds.

    Parameters
    ----------
    models : list of models, or mapping from names to them
        Fitted Latentia models, :class:`DeclaredScores`, or models of your own. A masked or a
        latent-variable one is as for :func:`audit`, and scores its own ids. An autoregressive one
        has ``end_id``, ``encode(text)``, ``decode(ids)`` and ``logits(ids)``, whose len(ids) + 1
        rows each predict the next token. On text, it makes the vocabulary open, and its figure is
        a lower bound unless it sets ``one_encoding = True``: no other ids spell the same text.
    data, method, open_vocabulary, training, random_state, n_jobs, device, client
        As for :func:`log_likelihood`. ``training`` also gives the baseline its counts. A sampler
        is the method of the masked models alone.
    n_samples : int, optional
        The samples to start with; by default 512 particles, or at least 16 importance samples.
    max_samples : int, optional
        The most to go up to; by default 64 times as many. Beyond it there is a warning.
    tolerance : float
        The width of bracket to aim for first. Where the ranking needs it, that is lowered.
    max_seconds : float, optional
        A time limit for all the brackets together.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from latentia import Mixture
    >>> sharp = Mixture.from_parameters([[0.9, 0.1], [0.1, 0.9]], [0.5, 0.5], ["a", "b"])
    >>> table = compare({"sharp": sharp}, ["a a a", "b b b b", "a a a a", "b b b"])
    >>> [row.name for row in table], table[1].behind.within_noise
    (['sharp', 'unigram baseline'], False)
    """
    named, groups = contestants.named(models)
    rng = check_random_state(random_state)
    seed = random_state if isinstance(random_state, int) else draw_seed(rng)
    asked = None if n_samples is None else check_int("n_samples", n_samples)
    budget = replace(Budget.checked(tolerance, max_seconds, max_samples), first_samples=asked)

    def options(n_samples: int | None) -> ScoringOptions:
        # One seed serves all, so that document completion has one split.
        rng = check_random_state(seed)
        return ScoringOptions(rng, n_samples, n_jobs, device=device, client=client)

    def first(model: Scorable) -> ScoringOptions:
        return options(asked or min(model.scoring.first_samples, budget.max_samples or 2**62))

    ours = {name: model for name, model in named.items() if isinstance(model, LanguageModel)}
    theirs = own.among(named)
    samplers = {name for model in theirs.values() for name in model.variants}
    usual = "auto" if method in samplers else method  # for the models that have no samplers
    data = list(data) if isinstance(data, Iterator) else data
    score_texts = own.score_texts(theirs.values(), data)
    subjects = {}
    for name, adapter in {} if score_texts else theirs.items():
        with _errors_of(name):
            chosen = method if adapter.variants else usual
            subjects[name] = own.subject_of(adapter, data, chosen, options(None))
    given = data if subjects and not ours else _as_input(data)
    ids = [str(each) for each in given.ids] if isinstance(given, Corpus) else None
    data, training, is_open = common_reading(
        ours.values(), given, _as_input(training), open_vocabulary or score_texts
    )
    scored = _of_ours(ours, data, usual, training, is_open, first)
    entries = [_entry(each.name, each.subject, each.estimate, options) for each in scored]
    entries += _of_ids(subjects, scored[0] if scored else None, options, first)
    if scored:
        target = _target(scored[0], ids)
    elif subjects:
        target = Target(entries[0].estimate.event, subjects[entries[0].name].lengths(""), None, ids)
    else:
        target = Target.verbatim(given, ids)
    if others := {name: named[name] for name in named if name not in ours | subjects}:
        _warn_if_changed(target, given)
        entries += _of_target(others, target, options)
    if scored and not any(model.scoring.is_baseline for model in ours.values()):
        name = f"{BASELINE} (2)" if BASELINE in named or BASELINE in groups else BASELINE
        entries.append(Entry(name, _baseline(scored, training, options(None))))
    entries = _grouped(entries, groups)
    settling.settle(entries, target.lengths, budget)
    fits = {name for names in groups.values() for name in names}
    return _comparison(entries, target, {name: named[name] for name in named if name not in fits})
