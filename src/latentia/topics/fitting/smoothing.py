"""Keep the default smoothing of pLSA and the mixture from swamping small topics.

Smoothing adds the same pseudo-counts to every topic. Once they rival a topic's own tokens, a small
topic is nearly uniform and loses its documents to the large ones. Without the limit, a mixture of
short texts starves over twice as many topics, and its perplexity is a tenth higher.
"""

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.validation import check_float

_MAX_SHARE = 0.5  # of the mean topic's tokens, so that those outweigh its pseudo-counts


def smoothing_for(setting: float, default: float, totals: Floats, n_topics: int) -> float:
    """Return the smoothing to use, given the tokens of each word. Only the default is lowered."""
    smoothing = check_float("smoothing", setting)
    limit = _MAX_SHARE * totals.mean() / n_topics
    if smoothing != default or smoothing <= limit or n_topics == 1:
        return smoothing
    progress.remark(f"Smoothing by {limit:.2g}, as {default} would swamp topics of this size.")
    return float(limit)
