"""``record`` and ``repeat``, for analyses that are called from Python.

A record cannot say how a program made a data frame. So it keeps a digest of each argument that
holds data, and a repeat is handed those again.
"""

import inspect
import os
import tempfile
from collections.abc import Callable
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec
import numpy as np

import latentia
from latentia import registry
from latentia.core.errors import LatentiaError, listed
from latentia.core.estimator import clone
from latentia.core.methods import in_words
from latentia.core.storage import inputs
from latentia.core.storage.atomic import check_writable
from latentia.records import digests
from latentia.records.comparison import Repeat, changed_files, compared, refuse_changed
from latentia.records.record import OF_A_MACHINE, Record, read, record_of, settings_of, write
from latentia.topics.model import TopicModel

Found = TypeVar("Found")

#: All that a record can run, beside a topic model's ``fit``.
_FUNCTIONS = (
    "bracket",
    "choose_topics",
    "compare",
    "estimate_effects",
    "log_likelihood",
    "robustness",
    "validate",
)
#: The arguments whose lists and dicts are settings. Those of any other may be documents' own.
_LISTS = ("contrast", "missing", "seeds", "topics", "types", "word_rules")


#: A model's settings that are given again, as data are. A record alone may not have an encoder
#: fetched, and a seed text may be a document.
_WITHHELD = ("encoder", "seed_texts")


def record(
    path: str | os.PathLike[str], analysis: Callable[..., Found], /, *args: Any, **kwargs: Any
) -> Found:
    """Run an analysis, and write the record that :func:`repeat` checks it against.

    Parameters
    ----------
    path : path
        The JSON file to write. It holds the versions, the settings, digests of the data, the
        figures of the result and its methods paragraph, but no document's text or id.
    analysis : function
        :func:`estimate_effects`, :func:`validate`, :func:`robustness`, :func:`choose_topics`,
        :func:`log_likelihood`, :func:`bracket`, :func:`compare` or a topic model's ``fit``. Its
        seed must be a whole number.
    *args, **kwargs
        Its arguments.

    Returns
    -------
    What the analysis returns.

    Examples
    --------
    >>> import tempfile
    >>> from latentia import LDA
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     record(f"{folder}/fit.json", LDA(2, random_state=0).fit, ["cat dog", "stock bond"] * 10)
    LDA(n_components=2, random_state=0)
    """
    call = inspect.signature(analysis).bind(*args, **kwargs)
    call.apply_defaults()
    with inputs.protected() as uses:
        check_writable(path := Path(path))
        result, made = _run(analysis, call.arguments, uses, path.parent)
        write(path, made)
    return cast("Found", result)


def repeat(path: str | os.PathLike[str], /, *, changed_inputs: bool = False, **data: Any) -> Repeat:
    """Run a recorded analysis again, and say whether its inputs and its results are the same.

    No code in the record is run, and no file is written.

    Parameters
    ----------
    path : path
        A file that :func:`record` wrote.
    changed_inputs : bool
        Whether to go on with inputs that are not the record's. By default they are refused.
    **data
        Each argument that held data, by its name in the analysis, such as ``model`` and ``corpus``.

    Returns
    -------
    Repeat

    Examples
    --------
    >>> import tempfile
    >>> from latentia import LDA
    >>> texts = ["cat dog", "stock bond"] * 10
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     lda = record(f"{folder}/fit.json", LDA(2, random_state=0).fit, texts)
    ...     repeat(f"{folder}/fit.json", X=texts)
    <Repeat: same_inputs=True, same_results=True>
    """
    old = read(path := Path(path))
    if old.made_by == "command":
        raise LatentiaError(f"{path}: is the record of a command. Run latentia repeat on it.")
    if data.keys() != old.arguments.keys():
        raise LatentiaError(
            f"{path}: has only digests of {listed(list(old.arguments))}. Give just those, by name."
        )
    settings = settings_of(old, path)
    if not changed_inputs:
        changed = [name for name in data if digests.of_value(data[name]) != old.arguments[name]]
        refuse_changed(path, changed + changed_files(old, path.parent))
    try:
        analysis = _analysis(old.analysis, settings, data)
        call = inspect.signature(analysis).bind(**settings, **data)
    except (TypeError, ValueError) as error:
        raise LatentiaError(f"{path}: cannot be repeated: {error}") from error
    call.apply_defaults()
    with tempfile.TemporaryDirectory() as folder, inputs.confined(Path(folder)) as uses:
        result, new = _run(analysis, call.arguments, uses, path.parent)
    return compared(old, new, result)


def _analysis(name: str, settings: dict[str, Any], data: dict[str, Any]) -> Callable[..., Any]:
    """Return the function that a record names. A model's own settings are taken out."""
    if name in _FUNCTIONS:
        function: Callable[..., Any] = getattr(latentia, name)
        return function
    if (kind := name.removeprefix("fit ")) in registry.MODELS:
        own = dict(settings.pop("model", {}))
        if registry.MODELS[kind].family == TopicModel.family and own.keys().isdisjoint(_WITHHELD):
            own |= {key: data.pop(key) for key in _WITHHELD if key in data}
            return registry.model_class(kind)(**own).fit  # type: ignore[attr-defined,no-any-return]
    raise LatentiaError(f"{name!r} is not an analysis that a record may run.")


def _run(
    analysis: Callable[..., Any], given: dict[str, Any], uses: inputs.Uses, folder: Path
) -> tuple[Any, Record]:
    """Return the result and the record. The digests are taken before the data can change."""
    name = getattr(analysis, "__name__", "")
    owner = getattr(analysis, "__self__", None)
    settings: dict[str, Any] = {}
    arguments = {}
    if isinstance(owner, TopicModel) and name == "fit":
        name = f"fit {owner.kind}"
        withheld = {key: value for key, value in owner.get_params().items() if key in _WITHHELD}
        own = clone(owner, **dict.fromkeys(withheld)).settings()
        settings["model"] = {key: value for key, value in own.items() if key not in withheld}
        arguments = {key: digests.of_value(value) for key, value in withheld.items() if value}
    elif name not in _FUNCTIONS or analysis is not getattr(latentia, name):
        raise LatentiaError(
            f"A record is of a topic model's fit, or of {in_words(_FUNCTIONS, 'or')}."
        )
    seeded = settings.get("model", given)
    if name == "choose_topics" and isinstance(given["model"], TopicModel):
        seeded = given["model"].get_params()
    if not isinstance(seeded.get("random_state", 0), Integral):
        raise LatentiaError("An analysis repeats only from a seed. Give random_state a number.")
    for key, value in given.items():
        if key in OF_A_MACHINE:
            continue
        if isinstance(value, str | int | float | os.PathLike | None):
            settings[key] = value
        elif key in _LISTS or isinstance(value, np.generic):
            settings[key] = msgspec.to_builtins(value, enc_hook=_as_setting)
        else:
            arguments[key] = digests.of_value(value)
    result = analysis(**given)
    return result, record_of("function", name, settings, (result,), uses, folder, arguments)


def _as_setting(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else np.asarray(value).tolist()
