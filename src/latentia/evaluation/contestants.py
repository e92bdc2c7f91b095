"""The models of a comparison, each under a name of its own, and the groups among them."""

from collections.abc import Iterable, Mapping
from itertools import chain, count
from typing import TypeAlias

from latentia.core.errors import LatentiaError, UnsupportedModelError
from latentia.core.estimator import Estimator, check_fitted
from latentia.core.interface import require
from latentia.evaluation import recipes
from latentia.evaluation.outside.declared import DeclaredScores
from latentia.sentences.kinds import adapted
from latentia.sentences.own.interface import OwnModel
from latentia.text.model import LanguageModel

Contestant: TypeAlias = LanguageModel | OwnModel[object] | DeclaredScores


def _comparable(model: object, name: object) -> tuple[Contestant, str]:
    """Return a model that can be ranked, and what to call it if it has no name."""
    if isinstance(model, DeclaredScores):
        return model, model.path.name if model.path else "declared scores"
    if isinstance(model, Estimator):
        check_fitted(model)
        ours = require(model, LanguageModel, name)
        return ours, ours.title()
    try:
        adapter = adapted(model)
    except UnsupportedModelError as error:
        remedy = "Or give its log probabilities as DeclaredScores."
        raise UnsupportedModelError(f"{error} {remedy}") from error
    return adapter, adapter.name


def _pairs(models: Iterable[object]) -> list[tuple[object, object]]:
    return list(models.items()) if isinstance(models, Mapping) else [(None, m) for m in models]


def named(models: object) -> tuple[dict[str, Contestant], dict[str, list[str]]]:
    """Return every model under a name of its own, and the names of each group's fits."""
    if not isinstance(models, Iterable):
        raise LatentiaError("Expected a list of models, or a mapping from names to models.")
    found: dict[str, Contestant] = {}
    groups: dict[str, list[str]] = {}

    def unused(name: object) -> str:
        names = chain([str(name)], (f"{name} ({n})" for n in count(2)))
        return next(each for each in names if each not in found and each not in groups)

    def add(name: object, model: object) -> str:
        comparable, title = _comparable(model, name)
        found[name := unused(title if name is None else name)] = comparable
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
        recipes.check_group(group, {name: fit for name, (_, fit) in zip(names, fits, strict=True)})
    if not found:
        raise LatentiaError("There are no models to compare. Give at least one.")
    return found, groups
