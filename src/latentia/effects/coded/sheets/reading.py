"""From filled sheets to :class:`.Codes`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError, listed
from latentia.effects.coded.codes import Codes, digest_of
from latentia.effects.coded.headings import MODEL_LABELLED, is_model
from latentia.effects.coded.sheets.chances import Record, chances_of
from latentia.effects.coded.sheets.marks import Marks, answered, marks_of
from latentia.effects.coded.sheets.matching import SAME_CORPUS, Index, keys_of, rows_of
from latentia.effects.coded.sheets.progress import check_progress
from latentia.effects.coded.sheets.sheet import Sheet, names_of, sheets_of
from latentia.effects.notes import caution
from latentia.io.tables import plain_name
from latentia.text.documents import Documents

#: The share of the other documents that a model must have coded, for its codes to be predictions.
#: They may not depend on whether a document was drawn, as codes of the sample alone would.
_NEARLY_ALL = 0.98
#: So many cases of which a coder marked none suggest that the coder did not look for them.
_MISSED = 5
#: Rows that a random sample would leave so close together less often than this are remarked on.
_UNLIKELY = 1e-9

#: For each coder and row of the corpus, the marks by category.
Answers = dict[str, dict[int, Floats]]


def records_of(sheet: Sheet, index: Index) -> list[Record]:
    """Return the rows that are about a document. One without a coder's name goes by its sheet's."""
    keys = keys_of(sheet)
    rows = rows_of(sheet, keys, index).tolist()
    return [
        Record(sheet, place, row, coder, key)
        for place, (row, coder, key) in enumerate(zip(rows, sheet.coders(), keys, strict=True))
        if row >= 0
    ]


def _marks(sheet: Sheet, records: list[Record], notes: list[str]) -> Marks:
    places = [record.place for record in records]
    if not places:
        raise LatentiaError(f"{sheet.name}: names no document. Fill its column 'row' or 'id'.")
    if n_others := len(sheet) - len(places):
        caution(notes, f"{sheet.name}: left out {n_others:,} rows that have no 'row' or 'id'.")
    about = sheet.take(places)
    marks = marks_of(about, notes)
    coders = about.coders()
    for coder in dict.fromkeys(coders):
        if not is_model(coder):
            own = [place for place, name in enumerate(coders) if name == coder]
            check_progress(about, marks, [record.key for record in records], own, notes)
    return marks


def _in_columns(marks: Marks, everyone: list[Marks], names: list[str]) -> Floats:
    """Put one sheet's marks under the categories of all."""
    own = list(map(plain_name, marks.categories))
    values = np.full((len(marks.values), len(names)), np.nan)
    if marks.are_labels:
        for other in everyone:
            theirs = list(map(plain_name, other.categories))
            if other.are_labels or set(own) & set(theirs):
                done = np.flatnonzero(answered(marks.values))
                values[done[:, None], [names.index(name) for name in theirs]] = 0
    values[:, list(map(names.index, own))] = marks.values
    return values


def _gather(
    sheets: list[Sheet], records: list[list[Record]], notes: list[str]
) -> tuple[list[str], Answers]:
    """Return the categories, and what each coder said of each document."""
    everyone = [_marks(sheet, own, notes) for sheet, own in zip(sheets, records, strict=True)]
    categories: dict[str, str] = {}
    for sheet, marks in zip(sheets, everyone, strict=True):
        if len(set(map(plain_name, marks.categories))) < len(marks.categories):
            raise LatentiaError(f"{sheet.name}: has two columns for one category. Keep one.")
        for category in marks.categories:
            categories.setdefault(plain_name(category), category)
    coders: dict[str, str] = {}
    answers: Answers = defaultdict(dict)
    for own, marks in zip(records, everyone, strict=True):
        for record, new in zip(own, _in_columns(marks, everyone, list(categories)), strict=True):
            if np.isnan(new).all():
                continue
            said = answers[coders.setdefault(record.coder.casefold(), record.coder)]
            old = said.setdefault(record.row, new)
            if (np.abs(old - new) > 0).any():
                raise record.error(
                    "this coder has also given the document other codes. Delete one of the rows, "
                    "or name each one's coder in a column 'coder'."
                )
            said[record.row] = np.fmax(old, new)
    return list(categories.values()), answers


def _as_array(answers: Answers, coders: list[str], rows: Sequence[int], width: int) -> Floats:
    blank = np.full(width, np.nan)
    return np.array([[answers[coder].get(row, blank) for row in rows] for coder in coders])


def _complete(marks: Floats, categories: list[str], notes: list[str]) -> tuple[Any, Any]:
    """Return which rows and categories make a table without gaps, and say what is left out."""
    is_answered = np.asarray(~np.isnan(marks).all(axis=0))
    n_answers = is_answered.sum(axis=0)
    is_kept = 2 * n_answers >= n_answers.max()
    if few := list(compress(categories, ~is_kept)):
        caution(notes, f"Left out categories that most rows do not answer: {listed(few)}.")
    is_done = np.asarray(is_answered[:, is_kept].all(axis=1))
    if not is_done.any():
        raise LatentiaError(
            "No document has an answer for every category. Give sheets of the same categories, "
            "and use the others apart."
        )
    if n_partial := int((~is_done).sum()):
        gaps = list(compress(categories, is_kept & (n_answers < len(is_done))))
        caution(notes, f"Left out {n_partial:,} documents with no answer for {listed(gaps)}.")
    return is_done, is_kept


def _remarks(codes: Codes, n_listed: int) -> list[str]:
    """Say what is not done or not drawn, and what nobody or one coder never marked."""
    notes = []
    if n_undone := n_listed - len(codes.rows):
        notes.append(f"{n_undone:,} of the {n_listed:,} documents in the sheets are not done.")
    if absent := list(compress(codes.categories, codes.values.sum(axis=0) == 0)):
        notes.append(
            f"No coder found {listed(absent)} in any document. Delete the column of any category "
            "that was not looked for."
        )
    span = (np.ptp(codes.rows) + 2) / codes.n_documents
    if span < 1 and len(codes.rows) * span ** (len(codes.rows) - 1) < _UNLIKELY:
        notes.append(
            f"All coded documents lie in rows {codes.rows.min():,} to {codes.rows.max():,}. They "
            "are a random sample only if the corpus is in random order."
        )
    people = codes.marks[codes.judges]
    for judge, own in zip(codes.judges, people, strict=True):
        n_found = ((np.nansum(people, axis=0) > 0) & ~np.isnan(own)).sum(axis=0)
        is_missed = (np.nansum(own, axis=0) == 0) & (n_found >= _MISSED)
        if missed := list(compress(codes.categories, is_missed)):
            caution(
                notes,
                f"{codes.coders[judge]} never marked {listed(missed)}, as others did in the same "
                "documents. That counts as disagreement. If it was not that coder's task, delete "
                "the column from the coder's sheet.",
            )
    return notes


def _predictions(marks: Floats, rows: Integers) -> Floats | None:
    """Return the mean of models' codes, for each category that they gave nearly everywhere."""
    n_answers = (~np.isnan(marks)).sum(axis=0)
    others = np.delete(n_answers, rows, axis=0) if len(rows) < len(n_answers) else n_answers
    if not (is_whole := (others > 0).mean(axis=0) >= _NEARLY_ALL).any():
        return None
    sums = np.nansum(marks, axis=0)
    usual = sums.sum(axis=0) / np.maximum(1, n_answers.sum(axis=0))
    means = np.where(n_answers > 0, sums / np.maximum(1, n_answers), usual)
    return np.where(is_whole, means, np.nan)


def codes_of(codes: Any, documents: Documents) -> Codes:
    """Read one or more sheets, data frames or ``Codes``, about some documents."""
    sheets = sheets_of(codes)
    index = Index(documents)
    records = [records_of(sheet, index) for sheet in sheets]
    for each in codes if isinstance(codes, list | tuple) else [codes]:
        if isinstance(each, Codes) and each.n_documents != len(documents):
            raise LatentiaError(
                f"The codes are of {each.n_documents:,} documents, and the corpus has "
                f"{len(documents):,}. {SAME_CORPUS}"
            )
    if isinstance(codes, Codes):
        return codes
    notes: list[str] = []
    categories, answers = _gather(sheets, records, notes)
    if not answers:
        raise LatentiaError(f"{names_of(sheets)}: no row is done. Give a sheet that is filled.")
    people = [coder for coder in answers if not is_model(coder)]
    if not people and any(not is_model(record.coder) for record in chain(*records)):
        caution(notes, f"No person has done a row, so all codes are {MODEL_LABELLED}.")
    judges = people or list(answers)
    begun = sorted({row for coder in judges for row in answers[coder]})
    judged = _as_array(answers, judges, begun, len(categories))
    is_done, is_kept = _complete(judged, categories, notes)
    rows = np.array(begun)[is_done]

    predictions = None
    if models := [coder for coder in answers if coder not in judges]:
        everywhere = _as_array(answers, models, range(len(documents)), len(categories))
        predictions = _predictions(everywhere[:, :, is_kept], rows)
        if predictions is None:
            notes.append(
                f"The {MODEL_LABELLED} codes do not cover the corpus, so they predict nothing."
            )
    found = Codes(
        tuple(compress(categories, is_kept)),
        rows,
        chances_of(list(chain(*records)), rows, len(documents), notes),
        tuple(answers),
        _as_array(answers, list(answers), rows.tolist(), len(categories))[:, :, is_kept],
        len(documents),
        predictions,
        ids=tuple(index.ids[row] for row in rows),
        digests=tuple(digest_of(documents, row) for row in rows),
    )
    listed_rows = {each.row for each in chain(*records) if not (people and is_model(each.coder))}
    return replace(found, notes=(*notes, *_remarks(found, len(listed_rows))))
