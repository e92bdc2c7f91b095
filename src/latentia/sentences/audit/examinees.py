"""A model with its texts, as an audit sees one of any kind."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

from latentia.core.arrays import Floats
from latentia.core.brackets.interface import Budget
from latentia.core.brackets.result import Bracket
from latentia.core.compute.failures import is_machine_failure
from latentia.core.errors import LatentiaError, option
from latentia.core.estimate import Estimate
from latentia.core.interface import Bracketable, ScoringOptions
from latentia.sentences.audit.texts import TextSpace
from latentia.sentences.data import Sentences
from latentia.sentences.own.interface import OwnModel
from latentia.sentences.probes.findings import Findings
from latentia.text.model import LanguageModel

Model = TypeVar("Model")

#: The name of a bracket, where the weights make only one model.
ORDINARY = "ordinary"
#: A bracket may take so many times the samples that it starts with.
BRACKET_GROWTH = 16
#: How a model refuses texts that it was not given, as one of a fixed length does.
REFUSALS = (LatentiaError, IndexError, RuntimeError, ValueError)
#: Why each figure that is no bound is none. The words follow "It is not a bound: ".
_FLAWS = {
    "best_order": "it picks the order by looking at the text, and pays nothing for that",
    "pseudo_likelihood": "it predicts each token from all the others",
    "fold_in": "it fits each document's topic weights to the words that it scores",
}


class Figure(NamedTuple):
    """An estimate, with the variance of each text's value where that is known."""

    estimate: Estimate
    variances: Floats | None = None


class Rival(NamedTuple):
    """A true figure of another model or event, for which a claim may have been meant."""

    #: Words that follow "It is the figure of", and a sentence on what to do about it.
    whose: str
    remedy: str
    bracket: Bracket


@dataclass
class Examinee(ABC, Generic[Model]):
    """``method`` names the model, where the weights make several. ``documents`` are as given."""

    model: Model
    documents: Any
    method: str
    options: ScoringOptions

    @property
    @abstractmethod
    def methods(self) -> tuple[str, ...]:
        """The figures that can be named as a claim."""

    @property
    def probes(self) -> tuple[str, ...]:
        """The name of each probe."""
        return ()

    @property
    def main(self) -> str:
        """The name of the bracket of the model that was asked about."""
        return ORDINARY

    @property
    def default_claim(self) -> str | None:
        """The figure to judge if nothing is claimed."""
        return None

    @property
    def has_siblings(self) -> bool:
        """Whether the weights give true probabilities beyond its :meth:`other_models`."""
        return False

    @property
    def space(self) -> TextSpace | None:
        """All the texts that the model shares its probability among, if they can be drawn."""
        return None

    def probe(self) -> Findings:
        """Look for faults."""
        return Findings()

    @abstractmethod
    def figure(self, method: str) -> Figure:
        """Return the figure of a method, which may be no bound."""

    @abstractmethod
    def figures(self) -> dict[str, Estimate]:
        """Return the figures that every audit of this kind gives."""

    @abstractmethod
    def brackets(self, budget: Budget) -> dict[str, Bracket]:
        """Bound the likelihood of each model that a claim is held against."""

    def unbracketed(self, figures: Mapping[str, Estimate], why: str) -> dict[str, Bracket]:
        """Return what the figures alone say of each model."""
        best = max(figures.values(), key=lambda each: each.total)
        exact = best.kind == "exact"
        return {ORDINARY: Bracket.of_exact(best) if exact else Bracket(best, None, best, why)}

    def other_models(self) -> Iterator[Rival]:
        """Yield the figures of other models with these weights, the cheapest first."""
        return iter(())

    def other_events(self, budget: Budget) -> Iterator[Rival]:
        """Yield this model's figures for events that are easily taken for the audit's."""
        return iter(())

    def flaw(self, method: str) -> str | None:
        """Say why a method's figure is no bound, if it is none."""
        return _FLAWS.get(method)

    def noise_of_one_draw(self, elbo: Estimate) -> float:
        """Return the standard deviation of an ELBO from one draw, if that is no log weight."""
        return 0.0


class OfCounts(Examinee[LanguageModel]):
    """One of Latentia's topic models. Its code is tested, so it is not probed."""

    @property
    def methods(self) -> tuple[str, ...]:
        """The figures that can be named as a claim."""
        return tuple(each for each in self.model.scoring.methods if each != "document_completion")

    def figure(self, method: str) -> Figure:
        """Return the figure of a method."""
        options = replace(self.options, n_samples=None)
        return Figure(self.model.estimate(self.documents, method, options))

    def figures(self) -> dict[str, Estimate]:
        """Return the ELBO, or else the exact figure."""
        name = "elbo" if "elbo" in self.methods else "auto"
        estimate = self.figure(name).estimate
        if estimate.kind == "not_a_bound" or estimate.event.part_given:
            raise LatentiaError(
                f"{type(self.model).__name__} gives a new document no probability, so there is "
                "nothing to hold a claim against. Score it by document completion."
            )
        return {estimate.method: estimate}

    def brackets(self, budget: Budget) -> dict[str, Bracket]:
        """Bound the likelihood."""
        if not isinstance(self.model, Bracketable):
            return {ORDINARY: Bracket.of_exact(self.figure("auto").estimate)}
        options = replace(self.options, n_samples=None)
        return {ORDINARY: self.model.bracket(self.documents, "auto", options, budget)}


Adapter = TypeVar("Adapter", bound=OwnModel[object])


@dataclass
class OfSentences(Examinee[Adapter]):
    """A model of word order, in its adapter. It is judged on its own ids."""

    #: Reads documents as ids, and writes ids as documents.
    texts: TextSpace

    @property
    def methods(self) -> tuple[str, ...]:
        """The figures that can be named as a claim."""
        return self.model.scoring.methods

    @property
    def probes(self) -> tuple[str, ...]:
        """The name of each probe."""
        return self.model.probes

    @property
    def has_siblings(self) -> bool:
        """Any sampler is another model, and so is a sum over the ways to spell a text."""
        network = self.model.model
        has_spellings = hasattr(network, "encode") and not getattr(network, "one_encoding", False)
        return bool(self.model.variants) or (has_spellings and self.texts.are_written)

    @property
    def space(self) -> TextSpace:
        """All the texts that the model shares its probability among."""
        return self.texts

    def probe(self) -> Findings:
        """Look for faults."""
        return self.model.probe(self.texts.sentences, self.options)

    def figure(self, method: str) -> Figure:
        """Return the figure of a method."""
        return Figure(self.model.estimate(self.texts.sentences, method, self.options))

    def figures(self) -> dict[str, Estimate]:
        """Return the ELBO, or else the exact figure."""
        has_elbo = "elbo" in self.methods and self.method not in self.model.variants
        estimate = self.figure("elbo" if has_elbo else self.method).estimate
        return {estimate.method: estimate}

    def _bracket(self, sentences: Sentences, budget: Budget) -> Bracket:
        budget = replace(budget, max_growth=BRACKET_GROWTH)
        return self.model.bracket(sentences, self.method, self.options, budget)

    def brackets(self, budget: Budget) -> dict[str, Bracket]:
        """Bound the likelihood."""
        return {ORDINARY: self._bracket(self.texts.sentences, budget)}

    def other_models(self) -> Iterator[Rival]:
        """Yield each sampler's figure."""
        for name in self.model.variants:
            if name != self.method:
                estimate = self.figure(name).estimate
                remedy = f"To judge it as that, give {option('method', name)}."
                yield Rival(
                    f"{estimate.model}, which is another model", remedy, Bracket.of_exact(estimate)
                )

    def other_events(self, budget: Budget) -> Iterator[Rival]:
        """Yield the figure of the texts without their end marks."""
        if (unended := self.texts.unended()) is None:
            return
        try:
            both = self._bracket(unended, budget)
        except REFUSALS as error:
            if is_machine_failure(error):
                raise
            return
        whose = "these texts without their end marks, which is another event"
        yield Rival(whose, "Score the end marks too.", both)
