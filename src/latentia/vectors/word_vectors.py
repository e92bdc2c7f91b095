"""What can be done with word vectors, however they were made."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimate import Estimate
from latentia.core.estimator import Estimator, ScoringOptions
from latentia.core.validation import Seed, check_int, check_random_state
from latentia.io.files import TextFile
from latentia.text.lexicon import BagOfWords, Lexicon
from latentia.vectors import factors, formats, tasks
from latentia.vectors.space import Space


class WordVectors(Estimator):
    """A vector for each word. A query's word is looked up as spelled, then in lower case."""

    _family = "vectors"
    _methods = ()

    vectors_: Floats
    _lexicon: Lexicon
    #: JSON values about the training data and the run.
    _summary: dict[str, Any]

    @classmethod
    def from_parameters(cls, vectors: ArrayLike, vocabulary: Iterable[str]) -> Self:
        """Make a model from a words × dimensions array and its words, the most frequent first."""
        model, array = cls(), checked(vectors)
        model._adopt(array, Lexicon.of_words(vocabulary, len(array)), {})
        return model.set_params(n_components=array.shape[1])

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], format: str | None = None) -> Self:
        """Read "glove" or "word2vec" text, or "word2vec-binary". By default the format is found."""
        words, vectors = formats.read(TextFile(Path(path)), format)
        return cls.from_parameters(vectors, words)

    def export(self, path: str | os.PathLike[str], format: str = "word2vec") -> None:
        """Write the vectors for other tools, in one of the formats of :meth:`from_file`."""
        self._check_fitted()
        formats.write(Path(path), self.vocabulary_, self.vectors_, format)

    def _adopt(self, vectors: Floats, lexicon: Lexicon, summary: dict[str, Any]) -> None:
        self.vectors_, self.vocabulary_ = vectors, lexicon.words
        self._lexicon, self._summary = lexicon, summary
        self._derived: dict[Any, Any] = {}

    def _space(self) -> Space:
        self._check_fitted()
        if "space" not in self._derived:
            self._derived["space"] = Space(self.vocabulary_, self.vectors_)
        space: Space = self._derived["space"]
        return space

    def neighbours(self, word: str, n_words: int = 10) -> list[tuple[str, float]]:
        """Return the closest words, with their cosines."""
        space = self._space()
        number = space.number(word)
        return space.nearest(space.directions[number], check_int("n_words", n_words), [number])

    def analogy(self, a: str, b: str, c: str, n_words: int = 10) -> list[tuple[str, float]]:
        """Return the best answers to "a is to b as c is to what?", with their cosines."""
        space = self._space()
        asked = list(map(space.number, (a, b, c)))
        return space.nearest(space.offset(np.array(asked)), check_int("n_words", n_words), asked)

    def similarity(self, first: str, second: str) -> float:
        """Return the cosine between two words."""
        space = self._space()
        return float(space.directions[space.number(first)] @ space.directions[space.number(second)])

    def evaluate(self, path: str | os.PathLike[str]) -> dict[str, Any]:
        """Score the vectors on a file of analogies, or of word pairs with ratings.

        Returns ``task``, its ``accuracy`` or ``spearman``, and ``coverage``: the share of the items
        whose words are all known. Only those are scored.
        """
        return tasks.evaluate(self._space(), Path(path))

    def shrink(self, n_components: int) -> tuple[Self, float]:
        """Return a model of the centred vectors' principal components, and the variance kept."""
        self._check_fitted()
        dim = check_int("The number of dimensions", n_components, maximum=min(self.vectors_.shape))
        codes, kept = factors.principal_components(self.vectors_, dim)
        model = type(self)().set_params(n_components=dim)
        model._adopt(codes, self._lexicon, {"variance_kept": kept})
        return model, kept

    def senses(
        self,
        word: str,
        n_senses: int = 4,
        n_words: int = 8,
        *,
        n_atoms: int | None = None,
        random_state: Seed = 0,
    ) -> list[dict[str, Any]]:
        """Split a word into up to ``n_senses``, each with its ``weight`` and its nearest ``words``.

        The first call learns a dictionary of ``n_atoms`` directions from the 10,000 most frequent
        words, by default one for every 30 of them.
        """
        space, seed = self._space(), int(check_random_state(random_state).integers(2**31))
        number = space.number(word)
        sizes = check_int("n_senses", n_senses), check_int("n_words", n_words)
        key = n_atoms and check_int("n_atoms", n_atoms), seed
        if key not in self._derived:
            self._derived[key] = factors.Dictionary(space, *key)
        senses: list[dict[str, Any]] = self._derived[key].senses(number, *sizes)
        return senses

    def _read(self, X: Any) -> BagOfWords:
        self._check_fitted()
        return self._lexicon.read(X, type(self).__name__)

    def transform(self, X: Any) -> Floats:
        """Return the mean vector of each document's known words; zeros if it has none."""
        bag = self._read(X)
        if bag.n_unknown and not bag.counts.nnz:
            warn(f"None of the {bag.n_unknown:,} tokens is in the model's vocabulary.")
        lengths = bag.counts.sum(axis=1)[:, None]
        return np.asarray(bag.counts @ self.vectors_ / np.where(lengths > 0, lengths, 1))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return the names of the columns that :meth:`transform` gives."""
        self._check_fitted()
        return np.array([f"dim_{n}" for n in range(self.vectors_.shape[1])], dtype=object)

    def _check_method(self, method: str) -> None:
        raise LatentiaError(tasks.NO_LIKELIHOOD)

    def _log_likelihood(self, data: Any, method: str, options: ScoringOptions) -> Estimate:
        raise LatentiaError(tasks.NO_LIKELIHOOD)

    def __sklearn_tags__(self) -> Any:
        return self._tags(two_d_array=False, string=True)


def checked(vectors: ArrayLike) -> Floats:
    """Return a float32 copy of a table of vectors."""
    try:
        with np.errstate(over="ignore"):
            array = np.array(vectors, np.float32, order="C")
    except (TypeError, ValueError):
        raise LatentiaError("The vectors must be an array of numbers.") from None
    if array.ndim != 2 or not array.size or not np.isfinite(array).all():
        raise LatentiaError("The vectors must be a words × dimensions array of finite numbers.")
    return array
