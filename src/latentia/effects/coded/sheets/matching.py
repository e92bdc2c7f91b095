"""Find the document that each of a sheet's rows is about, and refuse a sheet of another corpus."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from latentia.core.arrays import Integers
from latentia.core.errors import LatentiaError, listed
from latentia.effects.coded.codes import digest_of
from latentia.effects.coded.sheets.keys import SampleKey
from latentia.effects.coded.sheets.sheet import Sheet
from latentia.text.documents import Documents
from latentia.text.matching.cells import comparable

_COMPARED = 200  # characters at the start of a text. A sheet may hold no more than its start
_DIGEST = re.compile(r"d[0-9a-f]{6}")
SAME_CORPUS = "Give the corpus that the sample was drawn from, whole and in the same order."


def _outline(text: str) -> str:
    """Return the start of a text as it survives a spreadsheet, which may change its punctuation."""
    return re.sub(r"[\W_]+", "", text[: 4 * _COMPARED].casefold())[:_COMPARED]


def _rows_by(names: Iterable[str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, name in enumerate(names):
        if name:
            rows[name].append(row)
    return dict(rows)


@dataclass(frozen=True)
class Index:
    """A corpus's rows, by their ids and by their texts."""

    documents: Documents

    @cached_property
    def ids(self) -> list[str]:
        """Each document's id."""
        return [self.documents.id_of(row).strip() for row in range(len(self.documents))]

    @cached_property
    def _by_id(self) -> dict[str, list[int]]:
        return _rows_by(self.ids)

    @cached_property
    def _by_spelling(self) -> dict[str, list[int]]:
        return _rows_by(name.casefold() for name in comparable(self.ids))

    @cached_property
    def _by_text(self) -> dict[str, list[int]]:
        return _rows_by(map(self.outline, range(len(self.documents))))

    def outline(self, row: int) -> str:
        """Return what is compared of a document's text."""
        return _outline(self.documents.text(row) or "")

    def with_id(self, name: str) -> list[int]:
        """Return the documents of an id, which may have lost its zeros as 007 does."""
        for spelling in (name, name.removeprefix("'")):
            if spelling in self._by_id:
                return self._by_id[spelling]
        return self._by_spelling.get(comparable([name])[0].casefold(), [])

    def with_text(self, text: str) -> list[int]:
        """Return the documents that start as a text does."""
        return self._by_text.get(_outline(text), []) if text else []


def keys_of(sheet: Sheet) -> list[SampleKey | None]:
    """Return each row's key, where it has one."""
    cells = sheet.cells("key")
    keys = [SampleKey.read(cell) if cell else None for cell in cells]
    for place, (cell, key) in enumerate(zip(cells, keys, strict=True)):
        if cell and key is None and any(keys):
            raise sheet.error(
                place, f"the key {cell!r} is damaged. Copy it from the sheet as it was written."
            )
    return keys


def _by_number(sheet: Sheet, place: int, n_documents: int) -> int:
    cell = sheet.cells("row")[place]
    # A spreadsheet may show 1234 as 1,234 or 1234.00.
    digits = re.fullmatch(r"(\d{1,3}(?:[.,'’\s]\d{3})+|\d{1,18})(?:[.,]00?)?", cell, re.ASCII)
    if not digits or (row := int(re.sub(r"\D", "", digits[1]))) >= n_documents:
        raise sheet.error(
            place,
            f"{cell!r} is no row of the corpus, whose rows go from 0 to {n_documents - 1:,}. "
            + SAME_CORPUS,
        )
    return row


def _by_id(sheet: Sheet, place: int, index: Index) -> int:
    name = sheet.cells("id")[place]
    rows = index.with_id(name)
    if len(rows) != 1 and (alike := index.with_text(sheet.cells("text")[place])):
        rows = [row for row in alike if row in rows or not rows]
    if len(rows) == 1:
        return rows[0]
    if rows:
        raise sheet.error(
            place, f"{len(rows):,} documents have this id. Add a column 'row', counted from 0."
        )
    raise sheet.error(
        place,
        f"no document has the id {name!r}. The corpus's are like {index.ids[0]!r}. If a "
        "spreadsheet has changed the ids, add a column 'row', counted from 0. " + SAME_CORPUS,
    )


def _check_digest(sheet: Sheet, place: int, given: int, own: str) -> None:
    if given and own and given != int(own, 16):
        raise sheet.error(place, f"the corpus has another text in that row. {SAME_CORPUS}")


def _locate(sheet: Sheet, place: int, key: SampleKey | None, index: Index) -> int:
    n_documents = len(index.documents)
    if key is None:
        has_row = sheet.cells("row")[place]
        row = _by_number(sheet, place, n_documents) if has_row else _by_id(sheet, place, index)
        if _DIGEST.fullmatch(digest := sheet.cells("digest")[place]):
            _check_digest(sheet, place, int(digest, 16), digest_of(index.documents, row))
        return row
    if key.n_documents != n_documents or key.row >= n_documents:
        raise LatentiaError(
            f"{sheet.name}: was drawn from {key.n_documents:,} documents, and the corpus has "
            f"{n_documents:,}. {SAME_CORPUS}"
        )
    _check_digest(sheet, place, key.digest, digest_of(index.documents, key.row))
    return key.row


def _witness(sheet: Sheet, place: int, row: int, index: Index) -> bool | None:
    """Return whether a record's text, or else its id, is that of its row. None if it has neither.

    One that is no document's may have been mangled. One that is another's is an error.
    """
    if index.documents.texts and _DIGEST.fullmatch(sheet.cells("digest")[place]):
        return True  # it has been checked
    text = _outline(sheet.cells("text")[place])
    if text and (own := index.outline(row)):
        if own.startswith(text) or text.startswith(own):
            return True
        what, others = "text", index.with_text(sheet.cells("text")[place])
    elif name := sheet.cells("id")[place]:
        if row in (others := index.with_id(name)):
            return True
        what = "id"
    else:
        return None
    if others:
        raise sheet.error(
            place,
            f"has the {what} of the corpus's row {others[0]:,}, not of row {row:,}. If only some "
            f"of the sheet's columns were sorted, go back to a copy from before. {SAME_CORPUS}",
        )
    return False


def rows_of(sheet: Sheet, keys: list[SampleKey | None], index: Index) -> Integers:
    """Return each record's row of the corpus. One that names no document, as a total, has −1."""
    if not (any(keys) or sheet.has("row") or sheet.has("id")):
        raise LatentiaError(
            f"{sheet.name}: has no column 'row' or 'id', to say which documents were coded. Its "
            f"columns are {listed(list(sheet.columns))}."
        )
    rows = np.full(len(sheet), -1)
    seen = {}
    for place, key in enumerate(keys):
        if key or sheet.cells("row")[place] or sheet.cells("id")[place]:
            rows[place] = row = _locate(sheet, place, key, index)
            seen[place] = _witness(sheet, place, row, index)
    unlike = [place for place, agrees in seen.items() if agrees is False]
    is_proven = index.documents.texts and any(key and key.digest for key in keys)
    if 2 * len(unlike) > len(seen) and not is_proven:
        raise sheet.error(
            unlike[0],
            f"its text or id is not that of the corpus's document, and so for {len(unlike):,} of "
            f"{len(seen):,} records. {SAME_CORPUS} If it is, and only the sheet's texts or ids "
            "have changed, delete that column.",
        )
    return rows
