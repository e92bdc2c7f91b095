"""Latentia's own LSTM, behind the interface of a user's model."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch

from latentia.core.arrays import Integers
from latentia.core.estimate import Estimate
from latentia.core.interface import ScoringOptions, ScoringSpec
from latentia.sentences.bounds import scoring
from latentia.sentences.data import END
from latentia.sentences.nn import devices
from latentia.sentences.nn.network import Memory, Network
from latentia.sentences.own import walks
from latentia.sentences.own.interface import OwnModel
from latentia.sentences.probes.findings import Findings

_ROWS = 256  # drawn side by side, each with a probability for every word at each step


class Recurrent(OwnModel[Network]):
    """A network with no latent, on its device. Its code is tested, so it is not probed."""

    description = "an LSTM"
    members = ()
    scoring = ScoringSpec(("exact",), options=("device",))
    probes = ()

    @contextmanager
    def _running(self, options: ScoringOptions) -> Iterator[None]:
        with devices.using(self.model.embedding.device, options.n_jobs, 0), torch.no_grad():
            yield

    def probe(self, data: Any, options: ScoringOptions) -> Findings:
        """Find nothing."""
        return Findings()

    def estimate(self, data: Any, method: str, options: ScoringOptions) -> Estimate:
        """Return the exact likelihood."""
        with self._running(options):
            return scoring.exact(self.model, self.read(data))

    def _walk(self, n_rows: int, _: Integers) -> walks.Walk:
        network = self.model
        memory: Memory | None = None

        def predict(tokens: Integers) -> Any:
            nonlocal memory
            last = tokens[:, -1:] if tokens.size else np.full((n_rows, 1), END)
            previous = network.embed(torch.as_tensor(last, device=network.embedding.device))
            no_latent = previous.new_zeros(n_rows, 0)
            states, memory = network.decode(previous, no_latent, memory if tokens.size else None)
            return network.output.every_word(states[:, 0], network.embedding).exp().cpu().numpy()

        return walks.left_to_right(predict, n_rows, None, END)

    def code(self, data: Any, method: str, options: ScoringOptions) -> walks.Code:
        """Return the walks that write each sentence, up to its end mark."""
        sentences = self.read(data)
        tables = map(sentences.table, sentences.by_length(lambda _: _ROWS))
        batches = [walks.Batch(each, partial(self._walk, len(each))) for each in tables]
        return walks.Code(sentences.event, "exact", batches, partial(self._running, options))
