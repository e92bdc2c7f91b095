"""What coders found in a random sample of documents."""

import os
import unicodedata
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.effects.coded.headings import MODEL_LABELLED, heading_of, is_model
from latentia.io.writing.tables import write_table
from latentia.text.documents import Documents
from latentia.views.results import Result
from latentia.views.tables import Block, Right, Table


def digest_of(documents: Documents, row: int) -> str:
    """Return a short digest of a document's text, or nothing if only its counts are known.

    It starts with a letter, so that no spreadsheet takes it for a number.
    """
    if (text := documents.text(row)) is None:
        return ""
    letters = "".join(unicodedata.normalize("NFKC", text).split())
    return f"d{zlib.crc32(letters.encode(errors='replace')) & 0xFFFFFF:06x}"


@dataclass(frozen=True, eq=False, repr=False)
class Codes(Result):
    """The codes of a sample, as :func:`read_codes` and :func:`code_with` return them.

    Attributes
    ----------
    categories, coders : tuple of str
    rows : ndarray
        The documents that are done, ascending, as rows of ``model.transform(corpus)``.
    probability : ndarray
        The chance of each to be drawn and done.
    marks : ndarray of shape (coders, rows, categories)
        1 or 0, and NaN where a coder gave no answer.
    n_documents : int
        Of the corpus.
    predictions : ndarray of shape (n_documents, categories), or None
        Model-labelled codes of the whole corpus that came beside people's. A category that they
        lack is NaN.
    notes : tuple of str
    """

    categories: tuple[str, ...]
    rows: Integers
    probability: Floats
    coders: tuple[str, ...]
    marks: Floats
    n_documents: int
    predictions: Floats | None = None
    notes: tuple[str, ...] = ()
    #: Of each row's document. They tell another corpus from the one that was coded.
    ids: tuple[str, ...] = ()
    digests: tuple[str, ...] = ()

    @property
    def model_labelled(self) -> bool:
        """Whether no coder is a person."""
        return all(map(is_model, self.coders))

    @property
    def judges(self) -> list[int]:
        """The coders whose marks make the ``values``: the people, if there are any."""
        people = [n for n, coder in enumerate(self.coders) if not is_model(coder)]
        return people or list(range(len(self.coders)))

    @cached_property
    def values(self) -> Floats:
        """Rows × categories: the mean of the marks, so 0.5 where two coders disagree."""
        return np.asarray(np.nanmean(self.marks[self.judges], axis=0))

    @property
    def description(self) -> str:
        """Who coded how much, in words."""
        share = f"{len(self.rows):,} of {self.n_documents:,} documents"
        if self.model_labelled:
            return f"{share}, {MODEL_LABELLED}"
        n_coders = len(self.judges)
        return f"{share}, coded by {n_coders} coder{'s' * (n_coders > 1)}"

    def to_table(self) -> Table:
        """Return a row for each coder and document, in the form that ``codes`` takes."""
        rows = []
        for coder, place in np.argwhere(~np.isnan(self.marks).all(axis=2)).tolist():
            marks = [_plain(mark) for mark in self.marks[coder, place].tolist()]
            name = self.ids[place] if self.ids else None
            digest = self.digests[place] if self.digests else None
            chance = float(self.probability[place])
            rows.append([int(self.rows[place]), name, chance, self.coders[coder], *marks, digest])
        if self.predictions is not None:
            model = next(filter(is_model, self.coders))
            for row in np.setdiff1d(np.arange(self.n_documents), self.rows).tolist():
                marks = [_plain(mark) for mark in self.predictions[row].tolist()]
                rows.append([row, None, None, model, *marks, None])
        headings = map(heading_of, self.categories)
        return Table(["row", "id", "probability", "coder", *headings, "digest"], rows)

    def to_blocks(self) -> list[Block]:
        """Return how often each category was found."""
        shares = np.average(self.values, axis=0, weights=1 / self.probability)
        counts = zip(self.categories, self.values.sum(axis=0), shares, strict=True)
        rows = [[name, f"{count:g}", f"{share:.1%}"] for name, count, share in counts]
        table = Table(["Category", Right("Cases"), Right("Weighted share")], rows)
        return [f"{self.description}.", table, *self.notes]

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the codes as one table, in which model-labelled ones stay marked.

        Parameters
        ----------
        path : path
            Its extension gives the format, such as .csv or .xlsx.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from latentia import code_with
        >>> codes = code_with(lambda text: "cat" in text, ["a cat", "a bond"], "pets", name="rule")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     codes.write(path := pathlib.Path(folder, "codes.csv"))
        ...     print(path.read_text().splitlines()[1][:30])
        0,1,1.0,model-labelled: rule,1
        """
        table = self.to_table()
        write_table(Path(path), table.names, table.rows)


def _plain(mark: float) -> float | None:
    if np.isnan(mark):
        return None
    return int(mark) if mark.is_integer() else mark
