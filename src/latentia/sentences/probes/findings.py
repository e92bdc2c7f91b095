"""What the probes can find, and the record of those that could not be made."""

from dataclasses import dataclass, field
from enum import StrEnum


@dataclass(frozen=True)
class Fault:
    """What is wrong, and whether it keeps the audit's own figures from being bounds."""

    sentence: str
    spoils: bool = True
    #: Whether it is the encoder's alone, and so harmless where that only gives a starting point.
    is_encoders: bool = False


class Probe(StrEnum):
    """The probes that some models or settings rule out."""

    TOKENS = "current and later tokens"
    BATCH = "other rows of a batch"
    LENGTH = "sentence length"
    VOCABULARY = "sum over the vocabulary"
    POSTERIOR_SAMPLER = "posterior's sampler"
    PRIOR_SAMPLER = "prior's sampler"
    PRIOR_MASS = "prior's mass"


@dataclass
class Findings:
    """The faults, and why each probe that was skipped could not be made."""

    faults: list[Fault] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)

    def add(self, *faults: Fault) -> None:
        """Record faults, each of them once."""
        self.faults = list(dict.fromkeys([*self.faults, *faults]))

    def skip(self, reason: str, *probes: str) -> None:
        """Record why probes were not made."""
        self.skipped |= dict.fromkeys(probes, reason)
