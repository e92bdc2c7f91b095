"""Rank models on one event, by their brackets."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, combinations, count
from typing import Any, TypeAlias

from latentia.core.brackets.interface import UNBIASED, Budget
from latentia.core.brackets.result import Bracket
from latentia.core.errors import LatentiaError, option, warn
from latentia.core.estimate import Estimate
from latentia.core.estimator import Estimator, check_fitted
from latentia.core.interface import Bracketable, ScoringOptions, require
from latentia.core.validation import Seed, check_int, check_random_state, draw_seed
from latentia.evaluation import recipes, settling
from latentia.evaluation.common_reading import common_reading
from latentia.evaluation.open_vocabulary import OpenVocabularyText
from latentia.evaluation.outside import autoregressive
from latentia.evaluation.outside.autoregressive import Autoregressive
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
Outside: TypeAlias = Autoregressive | DeclaredScores
#: From a number of samples, if any, to options that all have one seed.
Options: TypeAlias = Callable[[int | None], ScoringOptions]


@dataclass(frozen=True)
class _Scored:
    """A Latentia model with its first figure."""

    name: str
    model: LanguageModel
    subject: Subject
    estimate: Estimate

    def entry(self, options: Options) -> Entry:
        def bracketing(budget: Budget) -> Bracket:
            return self.subject.bracket(options(None), budget)

        is_sampled = self.estimate.method in UNBIASED and isinstance(self.model, Bracketable)
        is_seeded = recipes.is_seeded(self.model)
        return Entry(
            self.name, self.estimate, bracketing if is_sampled else None, is_seeded=is_seeded
        )


def _comparable(model: object, name: object) -> tuple[LanguageModel | Outside, str]:
    """Return a model that can be ranked, and what to call it if it has no name."""
    if isinstance(model, DeclaredScores):
        return model, model.path.name if model.path else "declared scores"
    if isinstance(model, Autoregressive):
        return model, type(model).__name__
    if not isinstance(model, Estimator):
        missing = [each for each in autoregressive.MEMBERS if not hasattr(model, each)]
        raise LatentiaError(
            f"Expected a Latentia model, not {type(model).__name__}. Pass another tool's topic "
            f"model through import_model, give a language model {', '.join(missing)}, or give its "
            "log probabilities as DeclaredScores."
        )
    check_fitted(model)
    own = require(model, LanguageModel, name)
    return own, own.title()


def _pairs(models: Iterable[object]) -> list[tuple[object, object]]:
    return list(models.items()) if isinstance(models, Mapping) else [(None, m) for m in models]


def _named(models: object) -> tuple[dict[str, LanguageModel | Outside], dict[str, list[str]]]:
    """Return every model under a name of its own, and the names of each group's fits."""
    if not isinstance(models, Iterable):
        raise LatentiaError("Expected a list of models, or a mapping from names to models.")
    named: dict[str, LanguageModel | Outside] = {}
    groups: dict[str, list[str]] = {}

    def unused(name: object) -> str:
        names = chain([str(name)], (f"{name} ({n})" for n in count(2)))
        return next(each for each in names if each not in named and each not in groups)

    def add(name: object, model: object) -> str:
        comparable, title = _comparable(model, name)
        named[name := unused(title if name is None else name)] = comparable
        return name

    for given, model in _pairs(models):
        if not isinstance(model, list | tuple | Mapping):
            add(given, model)
            continue
        fits = _pairs(model)
        title = _comparable(fits[0][1], given)[1] if fits else "A group"
        names = groups[group := unused(title if given is None else given)] = []
        for number, (name, fit) in enumerate(fits):
            names.append(add(f"{group}[{number}]" if name is None else name, fit))
        recipes.check_group(group, {name: named[name] for name in names})
    if not named:
        raise LatentiaError("There are no models to compare. Give at least one.")
    return named, groups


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


def _outside_entries(models: Mapping[str, Outside], target: Target, given: Any) -> list[Entry]:
    if models and target.texts and (row := target.first_change(given)) is not None:
        warn(
            f"The text to be scored is what the Latentia models' tokenizer leaves of it, such as "
            f"{target.texts[row][:60]!r}. That hampers a model which expects capitals and "
            "punctuation. To keep them, fit with the tokenizer 'whitespace'."
        )
    entries = []
    for name, model in models.items():
        with _errors_of(name):
            if isinstance(model, DeclaredScores):
                entries.append(Entry(name, model.estimate(target)))
            else:
                entries.append(Entry(name, autoregressive.estimate(model, target)))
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
        Fitted Latentia models, :class:`DeclaredScores`, or autoregressive models of your own. One
        of those has ``end_id``, ``encode(text)``, ``decode(ids)`` and ``logits(ids)``, whose
        len(ids) + 1 rows each predict the next token. It makes the vocabulary open. Its figure is
        a lower bound, unless it sets ``one_encoding = True``: no other ids spell the same text.
    data, method, open_vocabulary, training, random_state, n_jobs, device, client
        As for :func:`log_likelihood`. ``training`` also gives the baseline its counts.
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
    named, groups = _named(models)
    rng = check_random_state(random_state)
    seed = random_state if isinstance(random_state, int) else draw_seed(rng)
    first = None if n_samples is None else check_int("n_samples", n_samples)
    budget = replace(Budget.checked(tolerance, max_seconds, max_samples), first_samples=first)
    own = {name: model for name, model in named.items() if isinstance(model, LanguageModel)}
    others = {name: model for name, model in named.items() if not isinstance(model, LanguageModel)}
    given, training = (
        each if each is None or isinstance(each, ShardedCorpus) else as_input(each)
        for each in (data, training)
    )
    ids = [str(each) for each in given.ids] if isinstance(given, Corpus) else None
    is_open = open_vocabulary or any(isinstance(each, Autoregressive) for each in others.values())
    data, training, is_open = common_reading(own.values(), given, training, is_open)

    def options(n_samples: int | None) -> ScoringOptions:
        # One seed serves all, so that document completion has one split.
        rng = check_random_state(seed)
        return ScoringOptions(rng, n_samples, n_jobs, device=device, client=client)

    scored = list[_Scored]()
    for name, model in own.items():
        with _errors_of(name):
            model.scoring.check(method, type(model).__name__)
            rng = check_random_state(seed)
            text = OpenVocabularyText.of(model, data, method, training, rng) if is_open else None
            subject = Subject(model, data, method, text)
            few = min(model.scoring.first_samples, budget.max_samples or 2**62)
            scored.append(_Scored(name, model, subject, subject.estimate(options(first or few))))
        _check_comparable(scored[0], scored[-1], is_open)
    target = _target(scored[0], ids) if scored else Target.verbatim(given, ids)
    entries = [each.entry(options) for each in scored] + _outside_entries(others, target, given)
    if scored and not any(model.scoring.is_baseline for model in own.values()):
        name = f"{BASELINE} (2)" if BASELINE in named or BASELINE in groups else BASELINE
        entries.append(Entry(name, _baseline(scored, training, options(None))))
    entries = _grouped(entries, groups)
    fits = {name for names in groups.values() for name in names}
    settling.settle(entries, target.lengths, budget)
    return _comparison(entries, target, {name: named[name] for name in named if name not in fits})
