"""Codes from people's sheets, and from a function such as a language model."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from latentia.core import progress
from latentia.core.errors import LatentiaError, listed, option
from latentia.effects.coded.codebook import described
from latentia.effects.coded.codes import Codes
from latentia.effects.coded.headings import MODEL_LABELLED, heading_of
from latentia.effects.coded.inputs import without_words
from latentia.effects.coded.sample import Sample
from latentia.effects.coded.sheets.labels import NO_LABEL, split_labels
from latentia.effects.coded.sheets.marks import mark_in
from latentia.effects.coded.sheets.reading import codes_of
from latentia.effects.notes import caution
from latentia.io.frames import as_text
from latentia.io.tables import plain_name

#: After so many errors in a row a service is down, and the answers so far are returned.
_PATIENCE = 10


def read_codes(codes: Any, corpus: Any) -> Codes:
    """Read coders' sheets, to see what they hold. Other functions take the sheets themselves.

    Parameters
    ----------
    codes : path, data frame or Codes, or a list of them
        Sheets that :func:`draw_sample` wrote, or any table with ``row`` or ``id``, ``probability``
        unless the sample was uniform, and ``coder`` if it has several. It has a column of yes and
        no for each category, or a column of labels.
    corpus : Corpus, data frame, or documents in any other form
        All that the sample was drawn from.

    Returns
    -------
    Codes

    Examples
    --------
    >>> sheet = {"row": [0, 2, 3], "label": ["pets", "none", "pets; money"]}
    >>> codes = read_codes(sheet, ["a cat", "a bond", "rain", "cat food stocks"])
    >>> codes.categories, codes.values.tolist()
    (('money', 'pets'), [[0.0, 1.0], [0.0, 0.0], [1.0, 1.0]])
    """
    return codes_of(codes, without_words(corpus))


def _marks(answer: Any, names: list[str]) -> list[float | None]:
    """Return a function's answer for each category, with None where it is not understood."""
    plain = list(map(plain_name, names))
    if isinstance(answer, Mapping):
        given = {plain_name(str(name)): value for name, value in answer.items()}
        return [_marks(given.get(key), [name])[0] for key, name in zip(plain, names, strict=True)]
    is_list = isinstance(answer, Iterable) and not isinstance(answer, str)
    parts = list(answer) if is_list else [answer]
    labels = [as_text(part).strip().rstrip(".") for part in parts]
    said = {plain_name(each) for cell in split_labels(labels, set(plain)) for each in cell}
    if (said or is_list) and said <= {*plain, *NO_LABEL}:
        return [float(name in said) for name in plain]
    are_marks = not is_list or all(isinstance(part, Real | np.bool_) for part in parts)
    if are_marks and len(parts) == len(names):
        marks = [mark_in(label, name, True) for label, name in zip(labels, names, strict=True)]
        return [None if mark is None or np.isnan(mark) else mark for mark in marks]
    return [None] * len(names)


def _answers(function: Callable[[str], Any], texts: list[str], notes: list[str]) -> dict[str, Any]:
    """Call a function once for each text. An error does not lose the answers that were paid for."""
    answers: dict[str, Any] = {}
    errors = []
    n_running = 0
    with progress.task("Coding", len(distinct := dict.fromkeys(texts))) as advance:
        for text in distinct:
            try:
                answers[text] = function(text)
                n_running = 0
            except Exception as error:
                if not answers:
                    raise
                errors.append(error)
                n_running += 1
            advance(1)
            if n_running == _PATIENCE:
                break
    if errors:
        caution(
            notes,
            f"The function failed {len(errors):,} times, last with {errors[-1]!r}. "
            f"{len(distinct) - len(answers):,} texts are not done.",
        )
    return answers


def code_with(
    function: Callable[[str], Any], corpus: Any, categories: Any = None, *, name: str | None = None
) -> Codes:
    """Have a function code documents. Its codes are marked model-labelled wherever they show.

    Given beside people's codes, those of a whole corpus are predictions that people's correct.

    Parameters
    ----------
    function : callable
        From a text to a category's name, a list of names, "none", or a dict of names to yes, no or
        a probability. For one category, that value alone will do. None leaves the text not done.
    corpus : Sample, Corpus, or documents in any other form
    categories : list of str, optional
        By default, a sample's.
    name : str, optional
        Of the coder, such as a language model's. By default, the function's.

    Returns
    -------
    Codes

    Examples
    --------
    >>> codes = code_with(lambda text: "cat" in text, ["a cat", "a bond"], ["pets"], name="rule")
    >>> codes.coders, codes.values.tolist()
    (('model-labelled: rule',), [[1.0], [0.0]])
    """
    if isinstance(corpus, Sample):
        documents = corpus.inferred.documents
        table = {"row": corpus.rows.tolist(), "probability": corpus.probability.tolist()}
        categories = corpus.categories if categories is None else categories
    else:
        documents = without_words(corpus)
        table = {"row": list(range(len(documents)))}
    if categories is None:
        raise LatentiaError(f"Name what the function looks for, with {option('categories')}.")
    if documents.texts is None:
        raise LatentiaError("A function codes texts, and these are only counts. Give the texts.")
    names = list(described(categories))
    notes: list[str] = []
    texts = [documents.text(row) or "" for row in table["row"]]
    answers = _answers(function, texts, notes)
    marks = [_marks(answers.get(text), names) for text in texts]
    pairs = zip(map(answers.get, texts), marks, strict=True)
    if odd := [str(answer)[:60] for answer, own in pairs if answer is not None and None in own]:
        message = f"{len(odd):,} answers are not understood: {listed(list(dict.fromkeys(odd)))}."
        if len(odd) == len(texts):
            raise LatentiaError(f"{message} Return some of {listed(names)}, or 'none'.")
        caution(notes, f"{message} They count as not done.")
    name = name or getattr(function, "__name__", type(function).__name__)
    table["coder"] = [f"{MODEL_LABELLED}: {name}"] * len(texts)
    table |= {heading_of(each): [own[n] for own in marks] for n, each in enumerate(names)}
    codes = codes_of(table, documents)
    return replace(codes, notes=(*notes, *codes.notes))
