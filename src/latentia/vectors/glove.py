"""GloVe (Pennington, Socher and Manning 2014): :mod:`.counts`, then :mod:`.training`."""

import os
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import msgspec
import numpy as np

from latentia.core import progress, validation
from latentia.core.arrays import Arrays
from latentia.core.compute import memory
from latentia.core.compute.executor import executor_for
from latentia.core.compute.threads import ThreadPool
from latentia.core.errors import LatentiaError
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.storage.records import check_record
from latentia.text.lexicon import Lexicon
from latentia.text.resuming import keeping_word_rules
from latentia.vectors.counts import sources
from latentia.vectors.counts.table import MemoryBudget
from latentia.vectors.counts.windows import Window
from latentia.vectors.record import FitRecord
from latentia.vectors.training import refining
from latentia.vectors.training.adagrad import AdaGrad
from latentia.vectors.training.tiles import Tiles
from latentia.vectors.word_vectors import WordVectors, checked

_TABLE_SHARE = _TILE_SHARE = 1 / 3  # of the memory
_BYTES_PER_VALUE = 48  # two sides with their AdaGrad sums, a copy of those, and the results
_PARTS = ("word_vectors", "context_vectors", "word_bias", "context_bias")


@dataclass(eq=False, repr=False)
class GloVe(WordVectors):
    """Word vectors that fit the logs of co-occurrence counts.

    The fit minimises Σ f(n_ij) (log n_ij − ⟨x_i, y_j⟩ − b_i − c_j)² over the counts above zero,
    where f(n) = min(1, (n / x_max)^power).

    Parameters
    ----------
    n_components : int
        The vectors' dimensions.
    window : int
        How many words away a context word may be. A line's end closes the window.
    context : {"symmetric", "left", "right"}
        On which side of a word its context lies.
    distance_weighting : bool
        Whether a pair at distance d counts 1/d, or 1.
    min_count : int
        Rarer words are taken out of the text before counting.
    max_words : int, optional
        Keep only this many of the most frequent words.
    tokenizer : {"standard", "unicode", "whitespace"}, optional
        For text; a :class:`Corpus` has its own. No stop words are dropped.
    phrases : bool
        Give frequent phrases, such as "new_york", a vector each. A corpus keeps any of its own.
    x_max, power : float
    n_epochs : int
    learning_rate : float
        AdaGrad's rate for the vectors. If an epoch diverges it is lowered, with a warning.
    refine : bool
        Afterwards, blend each vector with those of the contexts that mark its word out. Cosines
        then agree much better with people's ratings of similarity.
    memory : int or str
        The budget for tokens and counts, in bytes or such as "500MB". It changes no result.
    temp_dir : path, optional
        Where the rest goes; by default the system's temporary folder.
    random_state : int, Generator or None
        One seed gives one model, on any number of threads.
    n_jobs : int, optional
        Threads; by default every core.

    Attributes
    ----------
    vectors_ : ndarray of shape (n_words, n_components)
        x + y or, if refined, a vector of length one.
    vocabulary_ : list of str
    word_vectors_, context_vectors_, word_bias_, context_bias_ : ndarray
        x, y, b and c. Imported vectors have none of these, nor the rest.
    n_nonzeros_ : int
    costs_ : list of float
        For each epoch, half the objective over the non-zeros, summed while the vectors move.
    objective_ : float
        The objective at the final parameters.

    Examples
    --------
    >>> lines = ["cats purr softly", "kittens purr softly", "banks lend money"] * 20
    >>> glove = GloVe(4, random_state=0).fit(lines)
    >>> glove.vectors_.shape, glove.n_nonzeros_
    ((7, 4), 16)
    """

    kind = "glove"

    n_components: int = 50
    _: KW_ONLY
    window: int = 15
    context: str = "symmetric"
    distance_weighting: bool = True
    min_count: int = 5
    max_words: int | None = None
    tokenizer: str | None = None
    phrases: bool = False
    x_max: float = 10.0
    power: float = 0.75
    n_epochs: int = 15
    learning_rate: float = 0.05
    refine: bool = False
    memory: int | str = "3GB"
    temp_dir: str | os.PathLike[str] | None = None
    random_state: validation.Seed = None
    n_jobs: int | None = None

    def _counting_options(self) -> sources.CountingOptions:
        reach = validation.check_int("window", self.window, maximum=10_000)
        side = validation.check_choice("context", self.context, ("symmetric", "left", "right"))
        left = 0 if side == "right" else reach
        right = 0 if side == "left" else reach
        window = Window(left, right, bool(self.distance_weighting))
        size = None if self.max_words is None else validation.check_int("max_words", self.max_words)
        min_count = validation.check_int("min_count", self.min_count)
        return sources.CountingOptions(self.tokenizer, min_count, size, window, bool(self.phrases))

    def _budget(self) -> MemoryBudget:
        if self.temp_dir is not None and not os.path.isdir(self.temp_dir):  # noqa: PTH112
            raise LatentiaError(f"{self.temp_dir}: is not a folder. Choose another temporary one.")
        n_bytes = validation.check_bytes("memory", self.memory, minimum=10_000)
        return MemoryBudget(n_bytes, self.temp_dir)

    @keeping_word_rules
    def fit(
        self,
        X: Any,
        y: object = None,
        *,
        vocabulary: Iterable[str] | str | os.PathLike[str] | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        resume: bool = False,
        client: Any = None,
    ) -> Self:
        """Count, if X is text, and train.

        Parameters
        ----------
        X : path, Corpus, list of str, list of token lists, or words × words matrix
            Plain text and shards are streamed. A .npz or .mtx file holds a sparse matrix, and a
            .bin file the Stanford programs' counts. Counts need not be symmetric. A data frame
            of counts has its words in its index and its columns, in any order.
        y : ignored
        vocabulary : list of str, or path, optional
            For counts: each row's word.
        checkpoint : path, optional
            A file to keep the fit in, between epochs and at Ctrl-C.
        resume : bool
            Count again, and go on from the checkpoint.
        client : dask.distributed.Client or address, optional
            Tokenise and count on this cluster. Training runs here.

        Returns
        -------
        self

        Examples
        --------
        >>> counts = [[0, 4, 1], [4, 0, 2], [1, 2, 0]]
        >>> GloVe(2).fit(counts, vocabulary=["cat", "dog", "bank"]).vectors_.shape
        (3, 2)
        """
        options = self._counting_options()
        dim = validation.check_int("n_components", self.n_components, maximum=100_000)
        n_epochs = validation.check_int("n_epochs", self.n_epochs)
        budget = self._budget()
        rate = validation.check_float("learning_rate", self.learning_rate, 1e-12, 1e30)
        x_max = validation.check_float("x_max", self.x_max, 1e-12)
        power = validation.check_float("power", self.power)
        identity = self.settings()
        del identity["n_epochs"], identity["refine"]
        seed = validation.draw_seed(validation.check_random_state(self.random_state))
        opened = Checkpoint(checkpoint, resume, {"model": self.kind} | identity, seed)
        with budget.spool(_TILE_SHARE) as store, ThreadPool(self.n_jobs) as workers:
            tiles = Tiles(x_max, power, opened.seed, store)
            with budget.spool(_TABLE_SHARE) as spool, executor_for(client, workers) as executor:
                cluster = None if client is None else executor
                counted = sources.gather(X, vocabulary, options, budget, spool, workers, cluster)
                n_rows = counted.table.n_words + (dim if self.refine else 0)  # and a covariance
                memory.require(
                    _BYTES_PER_VALUE * n_rows * (dim + 16),
                    f"Training {counted.table.n_words:,} vectors of {dim:,} dimensions",
                    "Raise the minimum count, or ask for fewer dimensions.",
                )
                tiles.fill(counted.table, budget, workers)
            _announce(counted, tiles.n_records)
            opened.require("counts", tiles.digest[:16])
            optimizer = AdaGrad(tiles, counted.table.n_words, dim, rate, opened.seed)
            optimizer.run(n_epochs, opened, workers)
            record = FitRecord(
                n_tokens=counted.n_tokens,
                n_rare_tokens=counted.n_rare_tokens,
                n_nonzeros=tiles.n_records,
                counts_digest=tiles.digest,
                final_learning_rate=optimizer.rate,
                costs=optimizer.costs,
                objective=optimizer.objective(workers),
            )
            parts = optimizer.parameters()
            if self.refine:
                fitted = parts["word_vectors"] + parts["context_vectors"]
                parts["vectors"] = refining.refined(fitted, tiles, workers)
        self._adopt_parts(parts, counted.lexicon, record)
        return self

    def _adopt_parts(self, parts: Arrays, lexicon: Lexicon, record: FitRecord) -> None:
        vectors = parts.get("vectors", parts["word_vectors"] + parts["context_vectors"])
        self._adopt(checked(vectors), lexicon, record)
        vars(self).update({f"{name}_": parts[name] for name in _PARTS})
        self._stored_arrays = (*_PARTS, "vectors") if "vectors" in parts else _PARTS
        self.n_nonzeros_, self.objective_ = record.n_nonzeros, record.objective
        self.costs_ = list(record.costs)

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        summary = msgspec.to_builtins(self._fit_record)
        arrays = {name: getattr(self, f"{name}_") for name in self._stored_arrays}
        return {"lexicon": self._lexicon.to_record(), "summary": summary}, arrays

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        lexicon = Lexicon.from_record(state["lexicon"])
        record = check_record("summary", state["summary"], FitRecord)
        if {np.shape(array)[:1] for array in arrays.values()} != {(len(lexicon.words),)}:
            raise LatentiaError("its vectors and its vocabulary differ in size")
        if arrays.keys() == {"vectors"}:
            self._adopt(checked(arrays["vectors"]), lexicon, record)
        else:
            self._adopt_parts(arrays, lexicon, record)


def _announce(counted: sources.Counted, n_nonzeros: int) -> None:
    if not n_nonzeros:
        raise LatentiaError(
            "No two words occur together, so there is nothing to fit. Give counts above zero, or "
            "text with several frequent words on a line."
        )
    line = f"{counted.table.n_words:,} words have {n_nonzeros:,} non-zero counts."
    if counted.n_tokens is not None:
        line += f" Kept {counted.n_tokens:,} tokens,"
        line += f" and left out {counted.n_rare_tokens:,} of rarer words."
    progress.remark(line)
