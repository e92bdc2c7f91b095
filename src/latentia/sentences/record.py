"""How a sentence model's fit went. A model file holds it as ``summary``."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from latentia.core.storage.records import Amount, Count, Size, check_record
from latentia.text.words.statistics import LimitsRecord
from latentia.views.tables import Fields


class Validation(Struct, frozen=True, omit_defaults=True):
    """One check on the validation sentences. ``kl`` is of one draw, for a sentence."""

    epoch: Amount
    training_objective: float
    valid_perplexity: Amount
    valid_kind: str
    kl: float | None = None


class LatentUse(Struct, frozen=True):
    """The signs of posterior collapse, in nats per sentence."""

    kl_per_sentence: float
    active_units: Count
    mutual_information: float
    swap_cost: float
    kl_by_dimension: list[float]


class FitRecord(Struct, frozen=True, omit_defaults=True):
    """The training data and the run. Only a model with a latent has ``diagnostics``."""

    n_documents: Size
    n_tokens: Size
    n_unknown: Count
    longest: Count
    n_valid: Count
    word_options: dict[str, Any]
    epochs: Amount
    stopped_by: str
    history: Annotated[list[Validation], Meta(min_length=1)]
    diagnostics: LatentUse | None = None

    def __post_init__(self) -> None:
        check_record("word_options", self.word_options, LimitsRecord)

    @property
    def best(self) -> Validation:
        """The validation whose weights were kept."""
        return min(self.history, key=lambda each: each.valid_perplexity)

    def to_fields(self) -> Fields:
        """Return the best validation figure, and any diagnostics of the latent."""
        best = self.best
        sign, kind = ("=", "exact") if best.valid_kind == "exact" else ("≤", "from the ELBO")
        figure = f"{sign} {best.valid_perplexity:,.2f} ({kind}), at epoch {best.epoch:.4g}"
        fields = [("Validation perplexity", figure)]
        if use := self.diagnostics:
            fields += [
                ("KL", f"{use.kl_per_sentence:.2f} nats per sentence"),
                ("Active units", f"{use.active_units} of {len(use.kl_by_dimension)}"),
                ("Mutual information", f"{use.mutual_information:.2f} nats, estimated from above"),
                ("Another sentence's z", f"costs {use.swap_cost:.2f} nats of reconstruction"),
            ]
        return Fields(fields)
