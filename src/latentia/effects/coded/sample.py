"""``draw_sample``: documents for coders, drawn with known probabilities."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError, option, warn
from latentia.core.validation import Seed, check_float, check_int, check_random_state
from latentia.effects.coded.codebook import codebook, described, topics_as_categories
from latentia.effects.coded.codes import digest_of
from latentia.effects.coded.design import Strata
from latentia.effects.coded.headings import category_of, names_labels, role_of
from latentia.effects.coded.inputs import infer
from latentia.effects.coded.sheets.chances import keys_by_row
from latentia.effects.coded.sheets.keys import SampleKey
from latentia.effects.coded.sheets.matching import Index
from latentia.effects.coded.sheets.reading import records_of
from latentia.effects.coded.sheets.sheet import sheets_of
from latentia.effects.coded.sheets.writing import Line, beside, sheet_of, text_columns, write_sheets
from latentia.text.documents import Documents
from latentia.topics.measures.documents import DocumentTopics
from latentia.views.results import Result
from latentia.views.tables import Block, Table


@dataclass(frozen=True, eq=False, repr=False)
class Sample(Result):
    """Documents to code, as :func:`draw_sample` returns them.

    ``to_frame()`` has the ``row`` (from 0), ``id``, ``text`` and ``probability`` of each. Add a
    column for each category, and it serves as ``codes``. For coders, ``write`` makes sheets.

    Attributes
    ----------
    rows : ndarray
        In random order, so the first of them are a random sample too.
    probability : ndarray
        The exact chance of each to be in this sample.
    categories : dict of str to str
        Each one's name, with any description that was given.
    """

    rows: Integers
    probability: Floats
    categories: Mapping[str, str]
    inferred: DocumentTopics
    strata: Strata
    #: The rows of the draws before this one.
    earlier: Integers

    def __len__(self) -> int:
        return len(self.rows)

    def to_table(self) -> Table:
        """Return a row for each document."""
        documents = self.inferred.documents
        pairs = zip(self.rows.tolist(), self.probability.tolist(), strict=True)
        rows = [[row, documents.id_of(row), documents.text(row), chance] for row, chance in pairs]
        return Table(["row", "id", "text", "probability"], rows)

    def to_blocks(self) -> list[Block]:
        """Return how it was drawn."""
        least = f"{self.probability.min():.2%}"
        most = f"{self.probability.max():.2%}"
        chances = f"a chance of {least} each"
        if most != least:
            chances = f"chances from {least} to {most}, the higher for rare topics"
        return [
            f"Drew {len(self):,} of {len(self.inferred.documents):,} documents, with {chances}."
        ]

    def key(self, position: int) -> str:
        """Return the cell of a sheet that holds a document's place and chance."""
        documents = self.inferred.documents
        row = int(self.rows[position])
        stratum = int(self.strata.stratum[row])
        key = SampleKey(
            row,
            len(self.earlier) + position,
            int(digest_of(documents, row) or "0", 16),
            len(documents),
            self.strata.digest,
            stratum,
            int(self.strata.sizes[stratum]),
        )
        return str(key)

    def sheet(self, positions: Iterable[int], coder: str | None = None) -> Table:
        """Return a blank sheet for some of the sample's documents."""
        lines = [Line(self.key(place), int(self.rows[place]), coder) for place in positions]
        return sheet_of(self.inferred.documents, list(self.categories), lines)

    def write(
        self, path: str | os.PathLike[str], coders: Iterable[str] = (), overlap: float = 0.2
    ) -> list[Path]:
        """Write sheets for coders, and a codebook. No file that exists is replaced.

        Parameters
        ----------
        path : path
            Such as sheet.xlsx or sheet.csv. The other files are named after it.
        coders : list of str, optional
            Share the documents among these, as sheet-ana.xlsx and so on. By default ``path`` has
            them all, and sheet-second.xlsx has those for a second coder.
        overlap : float
            The share of the documents that go to two coders. They come first in each sheet.

        Returns
        -------
        list of Path
            The sheets, and last the codebook.

        Examples
        --------
        >>> import tempfile
        >>> from latentia import PLSA
        >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
        >>> sample = draw_sample(model, ["a cat", "a bond"] * 50, 20, categories=["pets"])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     [path.name for path in sample.write(f"{folder}/sheet.csv")]
        ['sheet.csv', 'sheet-second.csv', 'sheet-codebook.csv']
        """
        path = Path(path)
        names = _coders(coders, len(self))
        n_twice = math.ceil(round(check_float("overlap", overlap, 0, 1) * len(self), 6))
        sheets = {}
        for number, name in enumerate(names):
            own = range(number, len(self), len(names))
            others = range((number - 1) % len(names), n_twice, len(names))
            sheets[beside(path, name)] = self.sheet(sorted({*own, *others}), name)
        if not names:
            sheets[path] = self.sheet(range(len(self)))
        if len(names) < 2 and n_twice:
            sheets[beside(path, "second")] = self.sheet(range(n_twice))
        drawn = np.concatenate([self.rows, self.earlier])
        sheets[beside(path, "codebook")] = codebook(self.inferred, self.categories, drawn)
        written = write_sheets(sheets)
        if self.inferred.documents.texts is None:
            warn("The documents are only counts, so coders must find each text by its id.")
        elif n_long := sum(len(text_columns([row[2]])[0]) > 1 for row in self.to_table().rows):
            warn(
                f"{n_long:,} texts are too long for a cell, and go on in the column 'text 2'. "
                f"Passages are quicker to code: read the corpus with {option('passages')}."
            )
        return written


def _coders(coders: Iterable[str], n_documents: int) -> list[str]:
    names = [name.strip() for name in ([coders] if isinstance(coders, str) else coders)]
    taken = {"second", "codebook"}
    for name in names:
        if not re.fullmatch(r"\w[\w .'-]*", name) or name.casefold() in taken:
            raise LatentiaError(
                f"A coder's name is part of a file's, and {name!r} is taken or has other "
                "characters than letters, digits and spaces. Choose another."
            )
        taken.add(name.casefold())
    if len(names) > n_documents:
        raise LatentiaError(f"There are more coders than documents. Draw at least {len(names)}.")
    return names


def _earlier(after: Any, documents: Documents, strata: Strata) -> tuple[Integers, list[str]]:
    """Return the rows and the categories of earlier samples, which these strata must have drawn."""
    given = after if isinstance(after, list | tuple) else [after]
    sheets = sheets_of([s.sheet(range(len(s))) if isinstance(s, Sample) else s for s in given])
    index = Index(documents)
    records = list(chain.from_iterable(records_of(sheet, index) for sheet in sheets))
    keys = keys_by_row(records)
    chances: dict[tuple[str, int], float | None] = {}
    for record in records:
        if key := keys.get(record.row):
            is_alike = key.design == strata.digest
        else:
            group = record.sheet.name, int(strata.stratum[record.row])
            is_alike = chances.setdefault(group, record.probability()) == record.probability()
        if not is_alike:
            raise LatentiaError(
                f"{record.sheet.name}: was drawn with another model. Draw the rest with the same "
                "one, from before any merge. Any model can use the codes afterwards."
            )
    headings = dict.fromkeys(heading for sheet in sheets[:1] for heading in sheet.columns)
    names = [category_of(h) for h in headings if not (role_of(h) or names_labels(h))]
    return np.unique([record.row for record in records]).astype(np.int64), names


def draw_sample(
    model: object,
    corpus: Any,
    n: int = 400,
    random_state: Seed = 0,
    *,
    categories: Any = None,
    after: Any = None,
    embeddings: Any = None,
) -> Sample:
    """Draw documents for coders, with known probabilities that are higher for rare topics.

    No document has much less than half of its chance in a uniform sample, whatever the model.

    Parameters
    ----------
    model : LDA, PLSA or Mixture
    corpus : Corpus, data frame, or documents in any other form
    n : int
        The number of documents.
    random_state : int, Generator or None
    categories : list of str, or dict of names to descriptions, optional
        What coders look for. They need not be topics. By default, the topics that have names.
    after : Sample, sheet or data frame, or a list of them, optional
        Earlier draws from the same model. This one adds ``n`` other documents, and the sheets of
        all make one sample.
    embeddings : array of shape (n_documents, n_dimensions), optional
        For a model that was fitted with them.

    Returns
    -------
    Sample
        With ``to_frame()``, and ``write()`` for the sheets and the codebook.

    Examples
    --------
    >>> from latentia import PLSA
    >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
    >>> sample = draw_sample(model, ["a cat"] * 950 + ["a bond"] * 50, n=54)
    >>> sample.to_frame().value_counts(["text", "probability"]).to_dict()
    {('a cat', 0.04): 38, ('a bond', 0.32): 16}
    """
    n = check_int("n", n)
    rng = check_random_state(random_state)
    return sample_of(infer(model, corpus, embeddings), n, rng, categories, after)


def sample_of(
    inferred: DocumentTopics, n: int, rng: np.random.Generator, categories: Any, after: Any
) -> Sample:
    """Do as :func:`draw_sample`, with topics that have been inferred."""
    strata = Strata.of(inferred.weights)
    earlier: Integers = np.zeros(0, np.int64)
    names: list[str] = []
    if after is not None:
        earlier, names = _earlier(after, inferred.documents, strata)
    if not (n_left := len(inferred.documents) - len(earlier)):
        raise LatentiaError("Every document has been drawn already. Code the sheets that you have.")
    if n > n_left:
        warn(f"There are only {n_left:,} documents to draw, so the sample has them all.")
    elif n < min(n_left, n_strata := len(np.unique(strata.stratum))):
        raise LatentiaError(f"Some documents would have no chance. Give {option('n', n_strata)}.")
    if categories is None:
        categories = names or topics_as_categories(inferred.topics)
    rows, probability = strata.draw(n, rng, earlier)
    return Sample(rows, probability, described(categories), inferred, strata, earlier)
