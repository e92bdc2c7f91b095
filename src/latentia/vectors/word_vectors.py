"""What can be done with word vectors, however they were made."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.core.estimator import check_fitted
from latentia.core.transformer import Transformer, configurable_output
from latentia.core.validation import Seed, check_int, check_random_state
from latentia.io.files import TextFile
from latentia.text.lexicon import Lexicon
from latentia.text.model import TextModel, warn_if_unknown
from latentia.vectors import factors, formats, tasks
from latentia.vectors.imported import ImportedLexicon
from latentia.vectors.record import FitRecord
from latentia.vectors.space import Space
from latentia.vectors.spelling import Spellings
from latentia.views.results import Rows
from latentia.views.tables import Block


class WordVectors(TextModel, Transformer):
    """A vector for each word. A query is looked up as spelled, and then as text would be read."""

    family = "vectors"
    no_likelihood = tasks.NO_LIKELIHOOD
    _input_tags: ClassVar = {"two_d_array": False, "string": True}

    @classmethod
    def from_parameters(cls, vectors: ArrayLike, vocabulary: Iterable[str]) -> Self:
        """Make a model from vectors that were trained elsewhere.

        Parameters
        ----------
        vectors : array of shape (n_words, n_components)
        vocabulary : iterable of str
            Each row's word, the most frequent first.

        Returns
        -------
        GloVe

        Examples
        --------
        >>> from latentia import GloVe
        >>> GloVe.from_parameters([[1, 0], [0, 1]], ["cat", "bank"]).vocabulary_
        ['cat', 'bank']
        """
        array = checked(vectors)
        return cls._of(array, Lexicon.of_words(vocabulary, len(array)), FitRecord())

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], format: str | None = None) -> Self:
        r"""Read another tool's vectors.

        Stanford's uncounted last row, ``<unk>``, is read as a word. A warning marks a repeated
        word, which keeps its first vector; a word cut in mid-character, spelled as ``caf\xc3``; and
        an encoding other than UTF-8.

        Parameters
        ----------
        path : path
            The file may be compressed.
        format : {"glove", "word2vec", "word2vec-binary"}, optional
            By default it is found from the contents.

        Returns
        -------
        GloVe

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from latentia import GloVe
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "vectors.txt")
        ...     _ = path.write_text("cat 1 0\nbank 0 1\n")
        ...     GloVe.from_file(path).vocabulary_
        ['cat', 'bank']
        """
        return cls.from_parameters(*formats.read(TextFile(Path(path)), format))

    def export(self, path: str | os.PathLike[str], format: str = "word2vec") -> None:
        """Write the vectors for other tools.

        Parameters
        ----------
        path : path
        format : {"word2vec", "word2vec-binary", "glove"}

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from latentia import GloVe
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "vectors.txt")
        ...     GloVe.from_parameters([[1, 0.5]], ["cat"]).export(path, "glove")
        ...     path.read_text().split()
        ['cat', '1', '0.5']
        """
        formats.write(Path(path), self.lexicon.words, self.vectors_, format)

    @classmethod
    def _of(cls, vectors: Floats, lexicon: Lexicon, record: FitRecord) -> Self:
        model = cls()
        model._adopt(vectors, lexicon, record)
        return model.set_params(n_components=vectors.shape[1])

    def _adopt(self, vectors: Floats, lexicon: Lexicon, record: FitRecord) -> None:
        self.vectors_ = vectors
        self.vocabulary_ = lexicon.words
        is_imported = lexicon.named and record.n_tokens is None  # no text of ours gave these words
        self._lexicon = ImportedLexicon.of(lexicon) if is_imported else lexicon
        self._fit_record = record
        self._stored_arrays: tuple[str, ...] = ("vectors",)
        self._dictionaries: dict[tuple[int | None, int], factors.Dictionary] = {}
        vars(self).pop("space", None)

    @property
    def fit_record(self) -> FitRecord:
        """How the fit went, for the commands and the report."""
        check_fitted(self)
        return self._fit_record

    @cached_property
    def space(self) -> Space:
        """The words as directions, which queries are put to."""
        if isinstance(lexicon := self.lexicon, ImportedLexicon):
            return Space(lexicon.lookup, self.vectors_)
        return Space(Spellings(lexicon.words, lexicon.tokenizer, from_text=True), self.vectors_)

    def _overview(self) -> Sequence[Block]:
        return [self._fit_record.to_fields(*self.vectors_.shape)]

    def neighbours(self, word: str, n_words: int = 10) -> Rows[tuple[str, float]]:
        """Return the words that are closest to a word.

        A query is looked up as spelled, and then folded and split as the model's text was. Where
        several words fit, the one in lower case is taken, or else the most frequent. A vocabulary
        with many a dotless ı is folded as Turkish.

        Parameters
        ----------
        word : str
        n_words : int

        Returns
        -------
        Rows of (word, cosine)
            The closest first.

        Examples
        --------
        >>> from latentia import GloVe
        >>> glove = GloVe.from_parameters([[1, 0], [2, 0], [0, 1]], ["cat", "kitten", "bank"])
        >>> glove.neighbours("Cat")
        [('kitten', 1.0), ('bank', 0.0)]
        """
        return self.space.neighbours(word, check_int("n_words", n_words))

    def analogy(self, a: str, b: str, c: str, n_words: int = 10) -> Rows[tuple[str, float]]:
        """Return the best answers to "a is to b as c is to what?".

        Parameters
        ----------
        a, b, c : str
        n_words : int

        Returns
        -------
        Rows of (word, cosine)
            The words closest to b − a + c, but for those three.

        Examples
        --------
        >>> from latentia import GloVe
        >>> vectors = [[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1], [1, 1, 0]]
        >>> glove = GloVe.from_parameters(vectors, ["cat", "kitten", "dog", "puppy", "pet"])
        >>> glove.analogy("cat", "kitten", "dog")[0][0]
        'puppy'
        """
        return self.space.analogy([a, b, c], check_int("n_words", n_words))

    def similarity(self, first: str, second: str) -> float:
        """Return the cosine between two words.

        Parameters
        ----------
        first, second : str

        Returns
        -------
        float

        Examples
        --------
        >>> from latentia import GloVe
        >>> GloVe.from_parameters([[1, 0], [0, 1]], ["cat", "bank"]).similarity("cat", "bank")
        0.0
        """
        return self.space.cosine(self.space.number(first), self.space.number(second))

    def evaluate(self, path: str | os.PathLike[str]) -> tasks.Score:
        r"""Score the vectors on a file of analogies, or of word pairs with ratings.

        Analogies have lines ``a b c d`` or ``: section``, and the figure is how often d is the word
        closest to b − a + c, apart from those three. Words that differ only in capitals count as
        one. For ratings, it is Spearman's correlation with the cosines. ``#`` starts a comment.

        Parameters
        ----------
        path : path
            Each line has four words, or else two words and a number.

        Returns
        -------
        Figures
            ``task``, its ``accuracy`` or ``spearman``, and ``coverage``: the share of the items
            whose words are all known. Only those are scored.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from latentia import GloVe
        >>> glove = GloVe.from_parameters([[1, 0], [2, 1], [0, 1]], ["cat", "dog", "bank"])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "pairs.txt")
        ...     _ = path.write_text("cat dog 9\ncat bank 1\n")
        ...     round(glove.evaluate(path)["spearman"], 3)
        1.0
        """
        return tasks.evaluate(self.space, Path(path))

    def shrink(self, n_components: int) -> tuple[Self, float]:
        """Keep the first principal components of the centred vectors.

        Parameters
        ----------
        n_components : int

        Returns
        -------
        model : GloVe
            A new model, with the shorter vectors.
        variance_kept : float
            Their share of the variance.

        Examples
        --------
        >>> from latentia import GloVe
        >>> small, kept = GloVe.from_parameters([[0, 0], [1, 1], [2, 2]], "abc").shrink(1)
        >>> small.vectors_.shape, round(kept, 3)
        ((3, 1), 1.0)
        """
        n_tokens = self.fit_record.n_tokens
        dim = check_int("The number of dimensions", n_components, maximum=min(self.vectors_.shape))
        codes, kept = factors.principal_components(self.vectors_, dim)
        return self._of(codes, self.lexicon, FitRecord(n_tokens, variance_kept=kept)), kept

    def senses(
        self,
        word: str,
        n_senses: int = 4,
        n_words: int = 8,
        *,
        n_atoms: int | None = None,
        random_state: Seed = 0,
    ) -> Rows[dict[str, Any]]:
        """Split a word into its senses, by sparse coding.

        The first call learns a dictionary of directions from the 10,000 most frequent words.

        Parameters
        ----------
        word : str
        n_senses : int
            The most to give.
        n_words : int
            The words that describe each.
        n_atoms : int, optional
            The directions in the dictionary; by default one for every 30 of those words.
        random_state : int, Generator or None

        Returns
        -------
        Rows of dict
            Each sense's ``weight`` and its nearest ``words``, the strongest first.

        Examples
        --------
        >>> from latentia import GloVe
        >>> glove = GloVe.from_parameters([[1, 0], [2, 0], [0, 1]], ["cat", "kitten", "bank"])
        >>> glove.senses("cat", n_words=1)[0]["words"]
        ['kitten']
        """
        number = self.space.number(word)
        sizes = check_int("n_senses", n_senses), check_int("n_words", n_words)
        seed = int(check_random_state(random_state).integers(2**31))
        key = n_atoms and check_int("n_atoms", n_atoms), seed
        if key not in self._dictionaries:
            self._dictionaries[key] = factors.Dictionary(self.space, *key)
        return Rows(self._dictionaries[key].senses(number, *sizes), ("weight", "words"))

    @configurable_output
    def transform(self, X: Any) -> Floats:
        """Return the mean vector of each document's known words.

        With imported vectors, it takes the longest entry that fits each place, such as
        New_York_City.

        Parameters
        ----------
        X : Corpus, list of str, list of token lists, or documents × words matrix

        Returns
        -------
        ndarray of shape (n_documents, n_components)
            A document with no known word has zeros.

        Examples
        --------
        >>> from latentia import GloVe
        >>> GloVe.from_parameters([[1, 0], [0, 1]], ["cat", "bank"]).transform(["The cat, a bank"])
        array([[0.5, 0.5]])
        """
        bag = self._bag(X)
        warn_if_unknown(bag.n_unknown, bag.counts.nnz)
        lengths = bag.counts.sum(axis=1)[:, None]
        return np.asarray(bag.counts @ self.vectors_ / np.where(lengths > 0, lengths, 1))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return the names of the columns that :meth:`transform` gives.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str

        Examples
        --------
        >>> from latentia import GloVe
        >>> GloVe.from_parameters([[1, 0]], ["cat"]).get_feature_names_out().tolist()
        ['dim_0', 'dim_1']
        """
        check_fitted(self)
        return np.array([f"dim_{n}" for n in range(self.vectors_.shape[1])], dtype=object)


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
