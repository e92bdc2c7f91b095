"""Latent Dirichlet allocation (Blei, Ng and Jordan 2003).

θ_d ~ Dirichlet(α), and each token draws z ~ θ_d and then w ~ φ_z. :mod:`.gibbs` fits it.
"""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from latentia.core.arrays import Arrays, Counts, Floats, Integers, normalised
from latentia.core.brackets.interface import Budget
from latentia.core.brackets.result import Bracket
from latentia.core.compute.executor import Executor
from latentia.core.compute.threads import ThreadPool
from latentia.core.errors import LatentiaError, warn
from latentia.core.interface import Code_co, CodeBuilder, ScoringOptions, ScoringSpec
from latentia.core.validation import Seed, check_float, check_int, check_random_state, draw_seed
from latentia.text.counts import integer_counts
from latentia.text.documents import Documents
from latentia.text.embeddings.encoders import Name
from latentia.text.fingerprints import Fingerprints
from latentia.text.shards.shard import Stream
from latentia.topics.consensus.reliability import Consensus
from latentia.topics.consensus.runs import Plan, Prepare
from latentia.topics.fitting.loop import FitContext
from latentia.topics.fitting.seeds import SeedWords
from latentia.topics.fitting.steering import Steering
from latentia.topics.fitting.streaming import Setting
from latentia.topics.inference.scoring import Scores
from latentia.topics.iterative import IterativeModel, Stage
from latentia.topics.lda.chain import Chain
from latentia.topics.lda.e_step import LdaEStep
from latentia.topics.lda.gibbs import MAX_TOPICS, GibbsSampler, chain_type, warm_priors
from latentia.topics.lda.inference import methods
from latentia.topics.lda.inference.bracket import bracket
from latentia.topics.lda.inference.posterior import Posterior
from latentia.topics.lda.passes import LdaPasses
from latentia.topics.lda.polishing import polished
from latentia.topics.lda.priors import WARM_SHARE, learned_from, within_vocabulary
from latentia.topics.lda.runs import plan_of_runs, short_runs, start_from
from latentia.topics.meaning.seed_texts import SeedTexts
from latentia.topics.measures.examples import Examples
from latentia.topics.model import Inference
from latentia.topics.records import FitRecord

_PRIOR_RANGE = (1e-12, 1e12)  # what the float32 samplers can multiply without overflow
_MAX_HELD_ALPHA = 0.1  # more would blur the weights of long documents
#: Topics from which a run starts with each document in one. It gains up to 3% in perplexity there.
_SCATTERED_FROM = 128
_MAX_EXTRA = 100  # topics; more cost time, and fit no better


def _document_prior(value: ArrayLike, n_topics: int) -> Floats:
    try:
        prior = np.broadcast_to(np.asarray(value, np.float64), n_topics).copy()
    except (TypeError, ValueError, OverflowError):
        raise LatentiaError(
            f"doc_topic_prior must be one number, or one for each of the {n_topics} topics."
        ) from None
    for extreme in (prior.min(), prior.max()):
        check_float("doc_topic_prior", float(extreme), *_PRIOR_RANGE)
    return prior


def _discounted(word_counts: Floats, share: float, rng: np.random.Generator) -> Integers:
    """Return earlier batches' counts as whole numbers, discounted for a batch with this share.

    Early batches were assigned under the worst topics, so they count for less: the weight of batch
    i ends up in proportion to i. Rounding at random keeps the expectation.
    """
    kept = word_counts * (1 - share)
    return np.asarray(kept + rng.random(kept.shape, np.float32), np.int32)


@dataclass(eq=False, repr=False)
class LDA(IterativeModel):
    """Latent Dirichlet allocation, fitted by collapsed Gibbs sampling.

    A document draws its topic weights from a Dirichlet prior, and each of its tokens draws a topic
    and then a word. :meth:`transform` gives the posterior mean of the weights.

    Parameters
    ----------
    n_components : int
        The number of topics.
    doc_topic_prior : float or array of shape (n_components,), optional
        α, held fixed. By default one value for each topic is learned.
    topic_word_prior : float, optional
        β, held fixed. By default it is learned, and the fit ends by dividing each word among the
        topics afresh, which predicts better than the mean of the samples.
    seed_words : list of lists of str, or mapping of str to list of str, optional
        Words that the first topics should be about. A mapping also names those topics. A topic
        that ends up about something else gets no name, and :meth:`health` says why.
    seed_texts : mapping of str to str or list of str, optional
        For each name, a sentence that describes a topic, or example documents. They lead to seed
        words, which a model file keeps in their place.
    n_init : int or "auto"
        How many short runs the topics are the consensus of. "auto" takes up to 56, by the size
        of the corpus and the number of topics. With 1, the fit is a single run.
    encoder : str or path, optional
        A sentence encoder, as :func:`encode` takes it. The topics then follow the documents'
        meaning as well as their words, in :meth:`fit` and in :meth:`transform`.
    max_iter : int
        The most sweeps over the corpus.
    tol : float
        Stop once a sweep changes log p(words, topics) per token by less than this, on average
        over the last 40 sweeps. With 0, run all ``max_iter`` sweeps.
    random_state : int, Generator or None
        One seed gives one model, on any number of threads.
    n_jobs : int, optional
        Threads; by default every core.

    Attributes
    ----------
    topic_word_ : ndarray of shape (n_components, n_words)
        Each topic's distribution over words.
    doc_topic_prior_ : ndarray of shape (n_components,)
    topic_word_prior_ : float
    reliability_ : array of shape (n_components,)
        The correlation of each topic's document weights to expect with a fit from another seed.
    vocabulary_ : list of str
    n_iter_ : int
    converged_ : bool
        Whether the fit stopped by itself.

    Examples
    --------
    >>> texts = ["cat dog cat dog hamster", "stock bond stock bond yield"] * 20
    >>> lda = LDA(n_components=2, random_state=0).fit(texts)
    >>> pets, money = lda.transform(["a dog", "bond yield"]).argmax(axis=1)
    >>> sorted(lda.vocabulary_[word] for word in lda.topic_word_[pets].argsort()[-3:])
    ['cat', 'dog', 'hamster']
    """

    kind = "lda"
    scoring = ScoringSpec((*methods.METHODS, "document_completion"), options=("client",))
    topic_scope = "token"
    _algorithm = "gibbs"
    _learned = ("doc_topic_prior_", "topic_word_prior_")
    _e_step = LdaEStep
    _bytes_for = (12, 0, 4, 24, 16)

    n_components: int = 20
    _: KW_ONLY
    doc_topic_prior: ArrayLike | None = None
    topic_word_prior: float | None = None
    seed_words: SeedWords = None
    seed_texts: SeedTexts = None
    n_init: int | str = "auto"
    encoder: Name | None = None
    max_iter: int = 1000
    tol: float = 1e-3
    random_state: Seed = None
    n_jobs: int | None = None

    @classmethod
    def from_parameters(
        cls,
        topic_word: ArrayLike,
        doc_topic_prior: ArrayLike,
        vocabulary: Iterable[str] | None = None,
    ) -> Self:
        """Make a model from known parameters.

        Parameters
        ----------
        topic_word : array of shape (n_topics, n_words)
            Each topic's probabilities.
        doc_topic_prior : float or array of shape (n_topics,)
            α.
        vocabulary : list of str, optional
            The word of each column. Without it the model reads only counts.

        Returns
        -------
        LDA

        Examples
        --------
        >>> lda = LDA.from_parameters([[1, 0], [0, 1]], 1, ["cat", "bond"])
        >>> lda.transform(["cat cat"]).round(2)
        array([[0.75, 0.25]])
        """
        model = cls._with_topics(topic_word, vocabulary)
        n_topics = check_int("The number of topics", len(model.topic_word_), maximum=MAX_TOPICS)
        model.doc_topic_prior_ = _document_prior(doc_topic_prior, n_topics)
        return model

    def _usable(self, counts: Counts) -> Counts:
        return integer_counts(counts)

    def _n_topics(self) -> int:
        return check_int("n_components", self.n_components, maximum=MAX_TOPICS)

    def _n_initial_topics(self) -> int:
        return min(super()._n_initial_topics(), self._n_topics() + _MAX_EXTRA)

    def _sampler(
        self, chain: Chain, alpha: Floats, beta: float, workers: ThreadPool, steering: Steering
    ) -> GibbsSampler:
        """Set a chain up with the priors that are fixed, and these starting values for the rest."""
        if self.doc_topic_prior is not None:
            alpha = _document_prior(self.doc_topic_prior, len(alpha))
        if self.topic_word_prior is not None:
            beta = check_float("topic_word_prior", self.topic_word_prior, *_PRIOR_RANGE)
        learn = self.doc_topic_prior is None, self.topic_word_prior is None
        return GibbsSampler(chain, alpha, beta, *learn, workers, steering)

    def _fit_steered(
        self, documents: Documents, context: FitContext, steering: Steering, start: Consensus | None
    ) -> Stage:
        counts = documents.counts
        n_topics = self._n_topics()
        stopping = self._stopping(window=4)
        chain = chain_type(n_topics)(counts, self._n_initial_topics(), context.rng)
        if n_topics >= _SCATTERED_FROM:
            chain.scatter()
        if steering.seeds and start is None:
            chain.lean(counts, steering.seeds)
        sampler = self._sampler(chain, *warm_priors(chain, n_topics), context.workers, steering)
        planned = start_from(start, self._is_anchored, context.workers) if start else None
        history = sampler.run(counts, stopping, context, planned)
        word_counts, chains = sampler.results()
        if self.topic_word_prior is None:  # under a β that is given, the mean stays the posterior's
            priors = sampler.alpha, sampler.beta
            # One sample is far quicker, but it would bring chance back into a consensus.
            sample = chain.tables()[0] if start is None else None
            word_counts = polished(word_counts, counts, sample, *priors, context.workers)
        if context.stage == "pilot":  # its new words are in the whole corpus's vocabulary
            self._set_parameters(word_counts, sampler.alpha, sampler.beta)
        else:
            self._finish(word_counts, sampler.alpha, sampler.beta)
        return Stage(chain.document_counts(), history, chains)

    def _short_runs(self, counts: Counts) -> tuple[Prepare, Plan]:
        width = self._n_initial_topics()
        return partial(short_runs, width), plan_of_runs(counts, width)

    def _priors(self, totals: Floats) -> tuple[float, Floats]:
        return self.topic_word_prior_, self.doc_topic_prior_

    def _passes(
        self, setting: Setting, stream: Stream, n_tokens: float, executor: Executor
    ) -> LdaPasses:
        passes = LdaPasses(setting, stream, n_tokens, executor)
        passes.learn_alpha = self.doc_topic_prior is None
        passes.learn_beta = self.topic_word_prior is None
        return passes

    def _take_counts(
        self, word_topic: Floats, n_documents: Floats, beta: float, alpha: Floats
    ) -> None:
        self._finish(word_topic, alpha, beta)

    def _finish(self, word_counts: Floats, alpha: Floats, beta: float) -> None:
        if self.topic_word_prior is None:
            word_counts, beta = within_vocabulary(word_counts, beta)
        self._set_parameters(word_counts, alpha, beta)

    def _prior_shares(self) -> Floats:
        return normalised(self.doc_topic_prior_)

    def _set_parameters(self, word_counts: Floats, alpha: Floats, beta: float) -> None:
        self._topic_tokens = word_counts.sum(axis=0, dtype=np.float64)
        self.topic_word_ = normalised(word_counts.T, plus=beta)
        self.doc_topic_prior_ = alpha
        self.topic_word_prior_ = beta

    def _settings_beside_anchors(self, length: float) -> dict[str, Any]:
        """Hold α even. Anchors make documents so pure that a learned one lets topics starve."""
        held = super()._settings_beside_anchors(length)
        if self.doc_topic_prior is None:
            held["doc_topic_prior"] = min(_MAX_HELD_ALPHA, WARM_SHARE * length / self._n_topics())
        return held

    def _keep_words(self, n_words: int, doc_topic: Floats) -> None:
        """Learn the priors from the words alone, whose likelihood they are for."""
        if n_words == self.topic_word_.shape[1]:
            return
        counts = self._word_counts()[:n_words]
        alpha, beta = learned_from(doc_topic, counts, self.doc_topic_prior_, self.topic_word_prior_)
        self._set_parameters(
            counts,
            alpha if self.doc_topic_prior is None else self.doc_topic_prior_,
            beta if self.topic_word_prior is None else self.topic_word_prior_,
        )

    def _merge(self, members: Floats) -> None:
        """Add the Dirichlet's parameters, which gives the prior of the summed weights."""
        super()._merge(members)
        self.doc_topic_prior_ = members @ self.doc_topic_prior_
        if self.doc_topic_prior is not None:
            self.doc_topic_prior = self.doc_topic_prior_.tolist()
        if self._fit_record:
            self._topic_tokens = members @ self._topic_tokens

    def _word_counts(self) -> Floats:
        """Undo :meth:`_set_parameters`."""
        mass = self._topic_tokens + self.topic_word_prior_ * self.topic_word_.shape[1]
        return np.asarray(self.topic_word_.T * mass - self.topic_word_prior_).clip(min=0)

    def partial_fit(self, X: Any, y: object = None) -> Self:
        """Learn from one more batch of documents, without needing the earlier ones.

        The first batch is fitted as by :meth:`fit`, and fixes the vocabulary. Make it large
        enough to show every topic.

        Parameters
        ----------
        X : documents in any form that :meth:`fit` takes
        y : ignored

        Returns
        -------
        The model itself.

        Examples
        --------
        >>> lda = LDA(2, random_state=0).partial_fit(["cat dog", "stock bond"] * 20)
        >>> lda.partial_fit(["dog dog cat"]).vocabulary_
        ['bond', 'cat', 'dog', 'stock']
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        if self._fit_record is None:
            raise LatentiaError(
                "A model made from parameters does not know how much data its topics rest on, "
                "so it cannot learn from more. Use fit."
            )
        if self.anchors is not None:
            raise LatentiaError("A model of embeddings cannot learn batch by batch. Use fit.")
        if self.n_components != len(self.topic_word_):
            raise LatentiaError("n_components has changed since the first batch. Use fit.")
        documents = self._bag(X)
        if n_unknown := documents.n_unknown:
            warn(f"Left out {n_unknown:,} tokens that the first batch's vocabulary lacks.")
        counts = self._usable(documents.passages)
        if counts.nnz:
            self._learn_batch(counts, self._fit_record)
            batch = self.lexicon.fingerprints(documents.source)
            self._fingerprints = Fingerprints.of([self._fingerprints.kept, batch.kept])
            self._examples = Examples.none(len(self.topic_word_))
        return self

    def _learn_batch(self, counts: Counts, seen: FitRecord) -> None:
        # Each batch needs its own random stream, also after the model was saved and loaded.
        seed = draw_seed(check_random_state(self.random_state))
        rng = np.random.default_rng([seed, seen.n_documents])
        n_documents = seen.n_documents + counts.shape[0]
        n_tokens = seen.n_tokens + counts.sum()
        share = counts.sum() / n_tokens
        earlier = _discounted(self._word_counts(), share, rng)
        with ThreadPool(self.n_jobs) as workers:
            chain = chain_type(self.n_components)(counts, self.n_components, rng, earlier)
            priors = self.doc_topic_prior_, self.topic_word_prior_
            sampler = self._sampler(chain, *priors, workers, Steering(counts, [], workers))
            sampler.run_batch(share)
        self._set_parameters(sampler.results()[0], sampler.alpha, sampler.beta)
        if self._training_counts is not None:
            totals = self._training_counts.counts + counts.sum(axis=0)
            self._training_counts = replace(self._training_counts, counts=totals)
        self._fit_record = msgspec.structs.replace(
            seen,
            algorithm="batches",
            n_documents=n_documents,
            n_tokens=float(n_tokens),
            topic_shares=normalised(self._topic_tokens).tolist(),
            evidence=[None] * self.n_components,  # it was of the first batch's topics
            reliability=None,
        )
        self._replicates = []
        self._recheck_seeds()

    def _inference(self) -> Inference:
        posterior = Posterior(self.topic_word_, self.doc_topic_prior_)
        return lambda documents: posterior.mean(documents.counts)

    def _default_method(self, counts: Counts) -> str:
        return methods.tightest_method(counts, len(self.topic_word_))

    def _score(self, documents: Documents, method: str, options: ScoringOptions) -> Scores:
        score = methods.METHODS[method]
        return score(documents.counts, self.topic_word_, self.doc_topic_prior_, options)

    def bracket(self, data: Any, method: str, options: ScoringOptions, budget: Budget) -> Bracket:
        """Return both bounds on the log probability of each document's known words."""
        bags = self._bags(data)()
        options = replace(options, n_jobs=options.n_jobs or self.n_jobs)
        return bracket(self.topic_word_, self.doc_topic_prior_, bags, method, options, budget)

    def _draw_weights(self, n_documents: int, rng: np.random.Generator) -> Floats:
        return normalised(rng.dirichlet(self.doc_topic_prior_, n_documents))

    def build_code(self, builder: CodeBuilder[Code_co]) -> Code_co:
        """Code each token's topic, with θ integrated out."""
        return builder.admixture(self.topic_word_, self.doc_topic_prior_)

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        state, arrays = super()._export()
        arrays["doc_topic_prior"] = self.doc_topic_prior_
        if self._fit_record:
            state["topic_word_prior"] = self.topic_word_prior_
            arrays["topic_tokens"] = self._topic_tokens
        return state, arrays

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        super()._restore(state, arrays)
        self.doc_topic_prior_ = _document_prior(arrays["doc_topic_prior"], len(self.topic_word_))
        if self._fit_record:
            self.topic_word_prior_ = check_float("topic_word_prior", state["topic_word_prior"])
            self._topic_tokens = arrays["topic_tokens"].reshape(len(self.topic_word_))
