"""Where some word vectors came from."""

import msgspec

from latentia.core.storage.records import Count
from latentia.views.tables import Fields


class FitRecord(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a fit went. Imported vectors have none of this, and those of counts have no tokens."""

    #: The tokens of the text that were counted, and those of words too rare to keep.
    n_tokens: Count | None = None
    n_rare_tokens: Count | None = None
    n_nonzeros: Count | None = None
    counts_digest: str | None = None
    final_learning_rate: float | None = None
    costs: list[float] = msgspec.field(default_factory=list)
    objective: float | None = None
    #: For principal components: their share of the variance of the vectors that they came from.
    variance_kept: float | None = None

    def __post_init__(self) -> None:
        if self.costs and None in (self.n_nonzeros, self.objective):
            raise ValueError("a fit with costs needs its n_nonzeros and its objective")

    def to_fields(self, n_words: int, dim: int) -> Fields:
        """Return the vectors' sizes, and how any fit ended."""
        fields = [("Vectors", f"{n_words:,} words × {dim} dimensions")]
        if self.costs:
            fields += [
                ("Non-zero counts", f"{self.n_nonzeros:,}"),
                ("Cost", f"{self.costs[-1]:.5f} during the last epoch"),
                ("Objective", f"{self.objective:,.2f} at the final vectors"),
            ]
        return Fields(fields)
