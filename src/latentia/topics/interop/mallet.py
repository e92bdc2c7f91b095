"""Read the state file that MALLET writes with ``--output-state``.

Its header gives α and β, and each line one token: document, source, position, the word's number,
the word and its topic. The topics are the counts of those lines, plus β.
"""

import re
from collections import Counter
from itertools import islice

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats, normalised
from latentia.core.compute import memory
from latentia.core.errors import LatentiaError
from latentia.io.files import TextFile
from latentia.topics.interop import analyses
from latentia.topics.lda.model import LDA

_HEADER = b"#doc source pos typeindex type topic"
_LONGEST_LINE = 8192  # characters; the pattern below backtracks, so a longer line would be slow
# A source may hold spaces and numbers, and a word may hold spaces.
_TOKEN = re.compile(r"(\d+) .* \d+ (\d{1,10}) (.+) (\d{1,9})\s*", re.ASCII)


def is_state(file: TextFile) -> bool:
    """Return whether a file starts as MALLET's state does."""
    return file.start.removeprefix(b"\xef\xbb\xbf").startswith(_HEADER)


def _prior(file: TextFile, head: list[str], line: int, name: str) -> Floats:
    label, _, values = "".join(head[line - 1 : line]).partition(":")
    try:
        prior = np.array(values.split(), np.float64)
    except ValueError:
        prior = np.zeros(0)
    if label.strip() != f"#{name}" or not len(prior) or not ((prior > 0) & (prior < 1e12)).all():
        raise file.error(
            line, f"expected '#{name} :' and numbers above 0. Give the file of --output-state."
        )
    return prior


def read_state(file: TextFile) -> LDA:
    """Return the model of a state file, with its words in MALLET's order."""
    head = file.head(3)
    alpha = _prior(file, head, 2, "alpha")
    beta = float(_prior(file, head, 3, "beta")[0])
    cells = Counter[tuple[int, int]]()
    words = dict[int, str]()
    with progress.task("Reading"):
        for line, text in enumerate(islice(file.lines(), 3, None), start=4):
            if not (token := _TOKEN.fullmatch(text if len(text) < _LONGEST_LINE else "")):
                if text.strip():
                    raise file.error(line, f"expected {_HEADER[1:].decode()}. Get a whole copy.")
                continue
            number, word, topic = int(token[2]), token[3], int(token[4])
            if topic >= len(alpha) or words.setdefault(number, word) != word:
                raise file.error(
                    line,
                    "its topic has no α, or its word's number is another word's. Get a sound copy.",
                )
            cells[topic, number] += 1
    if not cells:
        raise LatentiaError(f"{file.path}: has no tokens. Give the state of a trained model.")
    memory.require(
        32 * len(alpha) * len(words), f"{file.path}: its topics", "Use a larger machine."
    )
    numbers = sorted(words)
    counts = np.zeros((len(alpha), len(words)))
    topics, used = np.array(list(cells)).T
    counts[topics, np.searchsorted(numbers, used)] = list(cells.values())
    try:
        lda = LDA.from_parameters(
            normalised(counts, plus=beta), alpha, map(words.__getitem__, numbers)
        )
    except LatentiaError as error:
        raise LatentiaError(f"{file.path}: {error}") from error
    lda.lexicon = analyses.of_vocabulary(lda.lexicon)
    lda.set_topic_tokens(counts.sum(axis=1))
    return lda
