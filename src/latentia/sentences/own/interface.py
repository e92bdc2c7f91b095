"""What is asked of every kind of model that a user may bring."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Generic, TypeVar

from latentia.core.arrays import Floats
from latentia.core.brackets.interface import Budget
from latentia.core.brackets.result import Bracket
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimate import Estimate
from latentia.core.interface import ScoringOptions, ScoringSpec
from latentia.sentences.data import Sentences
from latentia.sentences.own.walks import Code
from latentia.sentences.probes.findings import Fault, Findings

Wrapped_co = TypeVar("Wrapped_co", covariant=True)


@dataclass
class OwnModel(ABC, Generic[Wrapped_co]):
    """An adapter, which is :class:`Scorable` and :class:`Bracketable` as Latentia's models are.

    Each method reads ``data`` as the user gave it, and leaves the model as it was. Only
    :meth:`check` refuses a faulty model, so that an audit can still measure one.
    """

    model: Wrapped_co
    _: KW_ONLY
    #: The most rows in one call to the model. By default that follows the sentences' length.
    batch_size: int | None = None

    #: What to call the kind, as in "a masked model", and the members that make a model one.
    description: ClassVar[str]
    members: ClassVar[tuple[str, ...]]
    scoring: ClassVar[ScoringSpec]
    #: The name of each probe. Those that :meth:`probe` does not list as skipped have run.
    probes: ClassVar[tuple[str, ...]]
    #: The methods that are exact for another model of the same weights, the cheapest first.
    variants: ClassVar[tuple[str, ...]] = ()
    #: The methods whose figure is no bound.
    unsound: ClassVar[tuple[str, ...]] = ()

    @property
    def name(self) -> str:
        """What a message or a ranking calls the model."""
        return type(self.model).__name__

    def read(self, data: Any) -> Sentences:
        """Return the ids that are scored. Every method takes them as ``data``, as they are."""
        return Sentences.of_model(self.model, data)

    def lengths(self, data: Any) -> Floats:
        """Return the tokens that each document has in the event."""
        return self.read(data).lengths.astype(float)

    @abstractmethod
    def probe(self, data: Any, options: ScoringOptions) -> Findings:
        """Look for faults. Raise :class:`UnsupportedModelError` for a sound model out of reach."""

    @abstractmethod
    def estimate(self, data: Any, method: str, options: ScoringOptions) -> Estimate:
        """Return the log likelihood, by "auto" or by one of ``scoring.methods``."""

    def bracket(self, data: Any, method: str, options: ScoringOptions, budget: Budget) -> Bracket:
        """Bound the likelihood that "auto" or an unbiased method estimates."""
        estimate = self.estimate(data, method, options)
        if estimate.kind == "exact":
            return Bracket.of_exact(estimate)
        return Bracket(estimate, None, estimate, f"{estimate.method} bounds it from below only")

    @abstractmethod
    def code(self, data: Any, method: str, options: ScoringOptions) -> Code:
        """Return the walks by which the model draws these documents."""

    def check(self, data: Any, method: str, options: ScoringOptions) -> None:
        """Refuse a model with a fault that spoils the method's bound, and warn of any other."""
        self._refuse(self.probe(data, options).faults)

    def _refuse(self, faults: list[Fault]) -> None:
        if spoiling := [fault.sentence for fault in faults if fault.spoils]:
            raise LatentiaError(f"{self.name} has no valid bound. {' '.join(spoiling)}")
        for fault in faults:
            warn(fault.sentence)
