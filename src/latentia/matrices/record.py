"""How a fit went. A model file keeps one of these records, under the names of its fields."""

from typing import Annotated

from msgspec import Meta, Struct, field

from latentia.core.storage.records import Amount, Size
from latentia.io.types.rules import CellRules
from latentia.matrices.files.sheets import Source
from latentia.matrices.labels import FrameLabels
from latentia.matrices.possible import Seen


class FitRecord(FrameLabels, frozen=True, kw_only=True):
    """What every fit records. A fit to entries of one value records no more, and no residuals."""

    converged: bool
    #: Whether offsets are added to the factors: the solver's own, or else the baseline.
    offsets: bool
    #: ‖Π(X − A)‖ / ‖Π(A)‖, by iteration.
    residuals: list[Amount]
    #: The ratio of its held-out error to that of column means, if that is clearly above one.
    times_worse_than_means: Amount | None = None
    source: Source | None = None
    #: The missing values and the types that the user gave, which hold for later data too.
    cells: CellRules = field(default_factory=CellRules)
    #: What the values of each column of a table were like, and last those of all entries.
    seen: list[Seen] = []  # noqa: RUF012 (msgspec copies it)


class SVTRecord(FitRecord, frozen=True, kw_only=True):
    """The objective, τ, and the step that the fit ended with."""

    objective: float
    tau: Amount
    step: Amount


class Regression(Struct, frozen=True):
    """The ridge of a regression on the other columns, and a square root of their covariance."""

    ridge: Amount
    features: list[list[Annotated[float, Meta(ge=-1e9, le=1e9)]]]


class SoftImputeRecord(FitRecord, frozen=True, kw_only=True):
    """``validation`` has each λ that was tried, with its held-out RMSE."""

    objective: float
    penalty: Amount
    validation: list[tuple[float, float]]
    weighted: bool = False
    regression: Regression | None = None


class ChainRecord(FitRecord, frozen=True, kw_only=True):
    """``r_hat`` is None after too few sweeps. ``levels`` are the distinct values, if few."""

    n_components: Size
    n_draws: Size
    r_hat: Amount | None
    levels: list[float]
    #: The first sweeps, which count for nothing. None where that was not recorded.
    n_discarded: Annotated[int, Meta(ge=0)] | None = None

    @property
    def first_judged(self) -> int:
        """The sweep, from 0, after which all are known to count. The second half always does."""
        return len(self.residuals) // 2 if self.n_discarded is None else self.n_discarded
