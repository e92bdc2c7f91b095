"""What can be done with word vectors, however they were made."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latentia.core import interface, progress
from latentia.core.arrays import Floats
from latentia.core.display import Summary
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimator import check_fitted
from latentia.core.tabular import TabularDict, TabularList
from latentia.core.transformer import Transformer, configurable_output
from latentia.core.validation import Seed, check_choice, check_int, check_random_state
from latentia.io.files import TextFile
from latentia.io.writing.names import unpacked_name
from latentia.io.writing.tables import write_table
from latentia.text.lexicon import Lexicon
from latentia.text.model import TextModel
from latentia.vectors import factors, formats, reporting, tasks
from latentia.vectors.imported import ImportedLexicon
from latentia.vectors.space import Space
from latentia.vectors.spelling import Spellings
from latentia.views.page import Page

_BY_SUFFIX = {".bin": "word2vec-binary", ".model": "model"}


class WordVectors(TextModel, Transformer):
    """A vector for each word. A query is looked up as spelled, and then as text would be read."""

    family = "vectors"
    no_likelihood = tasks.NO_LIKELIHOOD
    _input_tags: ClassVar = {"two_d_array": False, "string": True}

    vectors_: Floats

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
        check_fitted(self)
        formats.write(Path(path), self.vocabulary_, self.vectors_, format)

    def _adopt(self, vectors: Floats, lexicon: Lexicon, summary: dict[str, Any]) -> None:
        self.vectors_, self.vocabulary_ = vectors, lexicon.words
        if lexicon.named and "n_tokens" not in summary:  # no text of ours gave these words
            lexicon = ImportedLexicon.of(lexicon)
        self._lexicon, self._summary = lexicon, summary
        self._derived: dict[Any, Any] = {}

    def _space(self) -> Space:
        check_fitted(self)
        if "space" not in self._derived:
            if isinstance(lexicon := self._lexicon, ImportedLexicon):
                spellings = lexicon.lookup
            else:
                spellings = Spellings(lexicon.words, lexicon.tokenizer, from_text=True)
            self._derived["space"] = Space(spellings, self.vectors_)
        space: Space = self._derived["space"]
        return space

    def neighbours(self, word: str, n_words: int = 10) -> list[tuple[str, float]]:
        """Return the closest words, with their cosines."""
        space = self._space()
        number = space.number(word)
        nearest = space.nearest(space.directions[number], check_int("n_words", n_words), [number])
        return TabularList(nearest, ("word", "cosine"))

    def analogy(self, a: str, b: str, c: str, n_words: int = 10) -> list[tuple[str, float]]:
        """Return the best answers to "a is to b as c is to what?", with their cosines."""
        space = self._space()
        asked = list(map(space.number, (a, b, c)))
        target = space.offset(np.array(asked))
        nearest = space.nearest(target, check_int("n_words", n_words), space.variants(asked))
        return TabularList(nearest, ("word", "cosine"))

    def similarity(self, first: str, second: str) -> float:
        """Return the cosine between two words."""
        space = self._space()
        return float(space.directions[space.number(first)] @ space.directions[space.number(second)])

    def evaluate(self, path: str | os.PathLike[str]) -> dict[str, Any]:
        """Score the vectors on a file of analogies, or of word pairs with ratings.

        Returns ``task``, its ``accuracy`` or ``spearman``, and ``coverage``: the share of the items
        whose words are all known. Only those are scored.
        """
        result = tasks.evaluate(self._space(), Path(path))
        whole = {name: value for name, value in result.items() if name != "sections"}
        parts = [{"section": name} | row for name, row in result.get("sections", {}).items()]
        return TabularDict(result, [{"section": "all"} | whole, *parts] if parts else [whole])

    def shrink(self, n_components: int) -> tuple[Self, float]:
        """Return a model of the centred vectors' principal components, and the variance kept."""
        check_fitted(self)
        dim = check_int("The number of dimensions", n_components, maximum=min(self.vectors_.shape))
        codes, kept = factors.principal_components(self.vectors_, dim)
        model: Self = type(self)().set_params(n_components=dim)
        of_text = {name: value for name, value in self._summary.items() if name == "n_tokens"}
        model._adopt(codes, self._lexicon, {"variance_kept": kept} | of_text)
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
        return TabularList(self._derived[key].senses(number, *sizes), ("weight", "words"))

    @configurable_output
    def transform(self, X: Any) -> Floats:
        """Return the mean vector of each document's known words; zeros if it has none."""
        bag = self._bag(X)
        if bag.n_unknown and not bag.counts.nnz:
            warn(f"None of the {bag.n_unknown:,} tokens is in the model's vocabulary.")
        lengths = bag.counts.sum(axis=1)[:, None]
        return np.asarray(bag.counts @ self.vectors_ / np.where(lengths > 0, lengths, 1))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return the names of the columns that :meth:`transform` gives."""
        check_fitted(self)
        return np.array([f"dim_{n}" for n in range(self.vectors_.shape[1])], dtype=object)

    def describe(self, view: interface.View) -> Summary:
        """Return the vectors' sizes, and how their fit ended."""
        seen, (n_words, dim) = dict(self._summary), self.vectors_.shape
        costs = seen.pop("costs", [])
        record = {
            "model": self.kind,
            "costs": costs,
            "settings": self.settings() if costs else {},
            "reading": {"tokenizer": self._lexicon.tokenizer},
            "training": {"n_words": n_words, "dim": dim, **seen},
            "learned": {},
        }
        return Summary(record, [reporting.fields_of(record["training"], costs)])

    def look_up_words(self, query: interface.WordQuery, n_words: int) -> Summary:
        """Answer the questions that were asked."""

        def ranked(pairs: list[tuple[str, float]]) -> list[dict[str, Any]]:
            return [{"word": word, "cosine": cosine} for word, cosine in pairs]

        space = self._space()
        for asked in (query.word, *(query.analogy or ()), *(query.similarity or ())):
            if asked is not None and (found := space.words[space.number(asked)]) != asked:
                progress.remark(f"Took {asked!r} as the model's word {found!r}.")
        answers: dict[str, Any] = {}
        if (word := query.word) is not None:
            answers |= {"word": word, "neighbours": ranked(self.neighbours(word, n_words))}
            answers |= {"senses": self.senses(word, n_words=n_words)} if query.senses else {}
        if query.analogy is not None:
            answers["analogy"] = ranked(self.analogy(*query.analogy, n_words))
        if query.similarity is not None:
            answers["similarity"] = self.similarity(*query.similarity)
        return reporting.of_answers(answers)

    def read_input(self, path: Path, layout: interface.Layout) -> Path:
        """Return the path, as :meth:`evaluate` reads its own file."""
        return path

    def evaluate_input(self, path: Path, layout: interface.Layout) -> Summary:
        """Return the score on a file of analogies or similarities."""
        return reporting.of_evaluation(self.evaluate(path))

    def report(self, data: Any, view: interface.View) -> Page:
        """Return the report. A file of analogies or similarities adds its score."""
        result = {} if data is None else self.evaluate(data)
        return reporting.page_of(self._space(), self._summary, result)

    def export_as(self, request: interface.Export) -> Summary:
        """Write the vectors, or their principal components."""
        if request.input or request.view.by:
            raise LatentiaError(f"{request.file}: holds no topics. Use infer, or show --json.")
        output, model, blocks = request.output, self, []
        format = request.format or _BY_SUFFIX.get(unpacked_name(output).suffix.lower(), "word2vec")
        format = check_choice("The format", format, (*formats.FORMATS, "csv", "model"))
        record = dict[str, Any](output=str(output), format=format)
        if request.dim is not None:
            model, kept = self.shrink(request.dim)
            record["variance_kept"] = kept
            blocks.append(f"{request.dim} dimensions keep {kept:.1%} of the variance.")
        if format == "csv":
            rows = zip(model.vocabulary_, model.vectors_, strict=True)
            names = ["word", *model.get_feature_names_out()]
            write_table(output, names, ([word, *vector.tolist()] for word, vector in rows))
        elif format == "model":
            model.save(output)
        else:
            model.export(output, format)
        n_words, dim = model.vectors_.shape
        progress.remark(f"Wrote {n_words:,} vectors of {dim} dimensions to {output} ({format}).")
        return Summary(record | {"n_words": n_words, "dim": dim}, blocks)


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
