"""What a topic model's fit is given, and what it gives back besides the parameters."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.compute.threads import ThreadPool
from latentia.core.convergence import History, Loop, Stopping, iterations
from latentia.core.storage.checkpoint import Checkpoint, Resumable
from latentia.text.corpus import Describe
from latentia.text.lexicon import Lexicon


@dataclass(frozen=True)
class FitContext:
    """What a fit has to work with. ``describe`` gives a row's id and excerpt."""

    lexicon: Lexicon
    describe: Describe
    rng: np.random.Generator
    workers: ThreadPool
    checkpoint: Checkpoint
    client: Any = None
    stage: str = "fit"

    def iterations(self, algorithm: Resumable, stopping: Stopping) -> AbstractContextManager[Loop]:
        """Provide the fit's loop."""
        return iterations(algorithm, stopping, self.checkpoint, self.stage)


@dataclass(frozen=True)
class FitResult:
    """Each topic's tokens and best documents, and how they were found."""

    algorithm: str
    topic_tokens: Floats
    examples: Any
    history: History | None
