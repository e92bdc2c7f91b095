"""A bracket as a report draws it."""

from latentia.core.brackets.result import Bracket
from latentia.views.page import Row

CAVEAT = "A mode of the posterior that no sample reached would be missing from both bounds."


def bracket_row(label: str, both: Bracket, ink: str = "main") -> Row:
    """Return the range of a perplexity: a point if it is exact, and open if a bound is withheld."""
    if both.estimate.kind == "exact":
        return Row(label, f"{both.span()}, exact", both.estimate.perplexity, ink=ink)
    least = both.upper.perplexity if both.upper else None
    return Row(label, both.span(), None, least, both.lower.perplexity, ink)
