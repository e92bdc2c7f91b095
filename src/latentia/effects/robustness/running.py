"""``robustness``: fit under every combination of choices, and estimate the same effects on each."""

import copy
from itertools import product
from numbers import Integral
from statistics import median_low
from typing import Any, Literal

from latentia.core import progress
from latentia.core.errors import LatentiaError, listed, option
from latentia.core.estimator import clone
from latentia.core.validation import Seed, check_float, check_random_state
from latentia.effects.coded.inputs import with_topics
from latentia.effects.notes import caution
from latentia.effects.refits.runs import quietly, whole_tasks, with_n_topics, with_threads
from latentia.effects.robustness import word_rules as rules
from latentia.effects.robustness.findings import Analysis
from latentia.effects.robustness.question import Following, Question, Repeating
from latentia.effects.robustness.result import Robustness
from latentia.effects.robustness.specifications import Specification, around, whole_numbers
from latentia.evaluation.choosing import choose_topics
from latentia.io.frames import index_of
from latentia.text.corpus import Corpus
from latentia.text.embeddings.attaching import embedded
from latentia.text.lexicon import as_input
from latentia.topics.lda.model import LDA
from latentia.topics.model import TopicModel

#: The numbers of topics to choose from, if none is given. They end at LDA's own default.
_CANDIDATES = (2, 3, 5, 8, 13, 20)
_DOCUMENTS_PER_TOPIC = 5  # at the most of those that is tried
_SEEDS = 2**31  # that one is drawn from, so that a user can type it


def robustness(
    corpus: Any,
    formula: str,
    data: Any = None,
    cluster: Any = None,
    random_state: Seed = 0,
    *,
    model: object = None,
    topics: Any = None,
    word_rules: Any = None,
    seeds: Any = 2,
    contrast: Any = None,
    codes: Any = None,
    scope: str = "population",
    weights: Any = None,
    embeddings: Any = None,
    level: float = 0.95,
    missing: Any = None,
    types: Any = None,
    n_jobs: int | None = None,
    client: Any = None,
) -> Robustness:
    """Repeat an analysis of effects over numbers of topics, word rules and seeds.

    Every combination is fitted: by default about 18. The first model's topics are followed through
    the others. A topic that splits is measured as the sum of its parts, and one that is merged or
    lost has no estimate there.

    Parameters
    ----------
    corpus, formula, data, cluster
        As for :func:`estimate_effects`.
    random_state : int, Generator or None
        For the refits, and the first seed unless the model has one.
    model : LDA, PLSA or Mixture, optional
        A fitted model is the first, with its names and merges. It also gives the other fits their
        settings, as an unfitted one does. By default, LDA.
    topics : int, list of int or "auto", optional
        The numbers of topics, of which the first model takes the middle one. One number stands for
        itself, two thirds of it and half as many again. By default it is the model's, or else
        "auto", which chooses it on held-out documents, up to 20.
    word_rules : list of dict, or dict of str to dict, optional
        Changes to the options of :class:`Corpus`, as in ``[{"stem": True}, {"min_count": 5}]``, to
        try beside the words as given. By default, two of stemming, fewer rare words and fewer
        common ones. ``[]`` tries none.
    seeds : int or list of int
        How many, or which.
    contrast : tuple, optional
        A column and two of its values, as in ``("year", 2020, 1950)``, to compare in place of the
        formula's terms.
    codes, scope
        As for :func:`estimate_effects`. The effects are then on the coded categories, and the
        models differ only in how they predict those.
    weights, embeddings, level, missing, types
        As for :func:`estimate_effects`.
    n_jobs : int, optional
        Threads; by default the model's, or every core.
    client : dask.distributed.Client or address, optional
        Run each analysis after the first as one task on this cluster. The result is the same.

    Returns
    -------
    Robustness
        It prints a verdict on each effect, and ``plot()`` draws the estimates.

    Examples
    --------
    >>> texts = ["cat dog vet", "cat dog vet", "cat dog vet", "bond loan bank"] * 10
    >>> texts += ["bond loan bank", "bond loan bank", "bond loan bank", "cat dog vet"] * 10
    >>> found = robustness(texts, "banker", {"banker": [0] * 40 + [1] * 40}, topics=[2])
    >>> [row["verdict"] for row in found.findings]
    ['holds throughout', 'holds throughout']
    """
    level = check_float("level", level, 0.5, 0.9999)
    is_chosen = topics == "auto" if isinstance(topics, str) else topics is None and model is None
    counts = None if topics is None or is_chosen else whole_numbers("topics", topics, 2)
    seeds = whole_numbers("seeds", seeds, 0)
    changes = None if word_rules is None else rules.checked(word_rules)
    seed = _seed(random_state)
    given = None if model is None else _template(model)
    source = _source(corpus, given, embeddings)
    options = {"data": data, "cluster": cluster, "random_state": seed, "weights": weights}
    options |= {"level": level, "missing": missing, "types": types}
    options |= {"codes": codes, "scope": scope}
    with quietly():
        question = Question(source, formula, options, contrast)

    own = getattr(given, "random_state", None)
    if isinstance(seeds, int):
        seeds = [(int(own) if isinstance(own, Integral) else seed) + n for n in range(seeds)]
    first = _first(given, source, "auto" if is_chosen else counts, seeds[0], n_jobs)
    effects = question.effects(first)
    notes = [*effects.notes]
    if not isinstance(counts, list):
        counts = around(counts or first.fitted_topics().n_fitted)
    training = _training(first, source, changes, notes)
    origin = _specification_of(first)
    others = [Specification(*each) for each in product(counts, training, seeds)]
    if not (others := [each for each in others if each != origin]):
        raise LatentiaError(
            "Those choices make only one analysis. Give more topics, word rules or seeds."
        )

    following = (Repeating if question.is_coded else Following)(question, first, effects)
    analyses = [following.first(origin)]
    failures = {}
    with progress.task("Repeating the analysis", len(others)) as advance:
        found = whole_tasks(_analysis, (following, first, training, n_jobs), others, client)
        for each, analysis in zip(others, found, strict=True):
            if isinstance(analysis, str):
                failures[each] = analysis
            else:
                analyses.append(analysis)
            advance(1)
    _remark_on_failures(failures, len(others), notes)
    return Robustness.of(following.study(analyses), first, effects, failures, notes)


def _seed(random_state: Seed) -> int:
    rng = check_random_state(random_state)
    return int(random_state if isinstance(random_state, Integral) else rng.integers(_SEEDS))


def _template(model: object) -> TopicModel:
    given = with_topics(model)
    if not {"n_components", "random_state"} <= given.get_params().keys():
        raise LatentiaError(
            f"{type(given).__name__} has no number of topics and seed to vary. Give LDA, PLSA or "
            "Mixture."
        )
    return given


def _source(corpus: Any, model: TopicModel | None, embeddings: Any) -> Any:
    """Return a corpus, whose texts are split only once, or else a bare matrix."""
    fitted = model if model and model.__sklearn_is_fitted__() else None
    source = as_input(corpus, fitted.lexicon if fitted else None)
    if isinstance(source, list):
        source = Corpus(source, tokenizer=fitted.lexicon.tokenizer if fitted else None)
    if isinstance(source, Corpus):
        source = copy.copy(source)
        if (index := index_of(corpus)) is not None:
            source.source_index = index
        if fitted and not fitted.takes_embeddings:
            source.embeddings = None  # the other fits must be of words alone too
    return fitted.embedded(source, embeddings) if fitted else embedded(source, embeddings)


def _first(
    given: TopicModel | None,
    source: Any,
    counts: int | list[int] | Literal["auto"] | None,
    seed: int,
    n_jobs: int | None,
) -> TopicModel:
    """Return the model whose topics are followed."""
    if given and given.__sklearn_is_fitted__():
        return given
    model = clone(given or LDA(), random_state=seed, **({"n_jobs": n_jobs} if n_jobs else {}))
    if counts == "auto":
        most = max(_CANDIDATES[0], source.shape[0] // _DOCUMENTS_PER_TOPIC)
        with quietly():
            return choose_topics(model, source, [each for each in _CANDIDATES if each <= most])
    if counts is not None:
        model.set_params(n_components=median_low(counts) if isinstance(counts, list) else counts)
    return model.fit(source)


def _specification_of(model: TopicModel) -> Specification:
    fitted = model.fitted()
    seed = model.get_params()["random_state"]
    is_known = fitted.record is not None and isinstance(seed, Integral)
    return Specification(fitted.topics.n_fitted, rules.AS_GIVEN, int(seed) if is_known else None)


def _training(
    first: TopicModel, source: Any, changes: dict[str, dict[str, Any]] | None, notes: list[str]
) -> dict[str, Any]:
    """Return what is fitted to under each word rule."""
    fitted = first.fitted()
    has_rules = isinstance(source, Corpus) and fitted.record is not None
    if changes and not has_rules:
        raise LatentiaError(
            "Word rules can be changed only for a corpus, with a model that Latentia has fitted. "
            f"Leave out {option('word_rules')}."
        )
    others = {}
    with quietly():
        if has_rules:
            source = source.read_with(rules.options_of(fitted, source))
            others = {name: rules.applied(rule, source) for name, rule in (changes or {}).items()}
            others = rules.usual(source) if changes is None else others
        documents = first.read(source)
    if first.takes_embeddings and documents.embeddings is None and first.encoder is None:
        raise LatentiaError(
            "The model was fitted with embeddings, so the other fits need them too. Give "
            f"{option('embeddings')}."
        )
    if idle := [name for name, other in others.items() if other.vocabulary == source.vocabulary]:
        caution(notes, f"Word rules that change no word here, and so are left out: {listed(idle)}.")
    return {rules.AS_GIVEN: documents} | {n: c for n, c in others.items() if n not in idle}


def _analysis(
    shared: tuple[Repeating, TopicModel, dict[str, Any], int | None],
    choices: Specification,
    n_threads: int | None,
) -> Analysis | str:
    """Fit and estimate under some choices. If that cannot be done, return why."""
    following, first, training, n_jobs = shared
    settings = with_n_topics(first, choices.n_topics) | with_threads(first, n_threads or n_jobs)
    data = training[choices.word_rules]
    try:
        with quietly():
            if isinstance(data, Corpus):
                other = clone(first, random_state=choices.seed, **settings).fit(data)
            else:
                other = first.refitted(data, choices.seed, **settings)
            return following.into(other, choices)
    except LatentiaError as error:
        return str(error)


def _remark_on_failures(failures: dict[Specification, str], n_tried: int, notes: list[str]) -> None:
    if not failures:
        return
    choices, reason = next(iter(failures.items()))
    if len(failures) == n_tried:
        raise LatentiaError(f"No other analysis could be run. With {choices}: {reason}")
    caution(
        notes,
        f"{len(failures)} of the {n_tried + 1} analyses could not be run, and no verdict counts "
        f"them. With {choices}: {reason}",
    )
