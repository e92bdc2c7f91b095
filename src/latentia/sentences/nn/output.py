"""A softmax in two levels: exactly normalised, and several times cheaper than a flat one.

The head holds the frequent words and one entry for each cluster of rarer ones. A rare word's
probability is its cluster's, times its own within the cluster. Both levels are a softmax of an
affine function of the state, so a log probability is concave in the state.

It is the adaptive softmax of Grave et al. (2017), without its projections.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from latentia.sentences.nn.architecture import Architecture

_MAX_LOGITS = 1 << 21  # at a time
_IMAGES = 16  # the least batch that PyTorch hands to oneDNN on one thread


def affine(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return ``rows @ weight.T + bias``.

    On a CPU, PyTorch gives matrix products to MKL, which is several times slower on AMD processors,
    and convolutions to oneDNN, which is not. oneDNN compiles code for each shape, so the number of
    rows is rounded up to one of a few.
    """
    n_rows, width = rows.shape
    is_small = n_rows * weight.numel() < 1 << 22
    if rows.is_cuda or is_small or not torch.backends.mkldnn.is_available():
        return functional.linear(rows, weight, bias)
    unit = max(_IMAGES, 1 << max(0, n_rows.bit_length() - 4))
    padded = functional.pad(rows, (0, 0, 0, -n_rows % unit))
    images = padded.view(_IMAGES, -1, 1, width).permute(0, 3, 1, 2)
    result = functional.conv2d(images, weight[:, :, None, None], bias)
    return result.permute(0, 2, 3, 1).reshape(len(padded), -1)[:n_rows]


def _chosen(rows: Tensor, choices: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Return the log softmax of each row's choice."""
    size = max(_IMAGES, _MAX_LOGITS // len(weight))
    parts = zip(rows.split(size), choices.split(size), strict=True)
    return -torch.cat(
        [functional.cross_entropy(affine(x, weight, bias), y, reduction="none") for x, y in parts]
    )


class ClusteredSoftmax(nn.Module):
    """The output layer. Its word vectors are the caller's, so that they can be the embeddings."""

    cutoffs: Tensor

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self._sizes = shape.group_sizes
        self.register_buffer("cutoffs", torch.tensor(shape.cutoffs).long(), persistent=False)
        self.word_bias = nn.Parameter(torch.zeros(shape.vocabulary_size))
        if shape.cutoffs:
            self.cluster_weight = nn.Parameter(torch.zeros(len(shape.cutoffs), shape.hidden_size))
            self.cluster_bias = nn.Parameter(torch.zeros(len(shape.cutoffs)))

    @torch.no_grad()
    def start_from(self, counts: Tensor) -> None:
        """Set the biases to give the words' frequencies."""
        self.word_bias.copy_((counts / counts.sum()).log())
        for number, cluster in enumerate(self.word_bias.split(self._sizes)[1:]):
            self.cluster_bias[number] = cluster.logsumexp(0)

    def _layers(self, vectors: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Return the weight and bias of the head, then of each cluster."""
        layers = zip(vectors.split(self._sizes), self.word_bias.split(self._sizes), strict=True)
        (weight, bias), *clusters = layers
        if clusters:
            weight = torch.cat([weight, self.cluster_weight])
            bias = torch.cat([bias, self.cluster_bias])
        return [(weight, bias), *clusters]

    def forward(self, states: Tensor, words: Tensor, vectors: Tensor) -> Tensor:
        """Return log p(word | state), for states [N, H] and words [N]."""
        head, *clusters = self._layers(vectors)
        group = torch.bucketize(words.contiguous(), self.cutoffs, right=True)
        start = self._sizes[0]
        total = _chosen(states, torch.where(group > 0, start + group - 1, words), *head)
        for number, (weight, bias) in enumerate(clusters, start=1):
            rows = (group == number).nonzero()[:, 0]
            within = _chosen(states.index_select(0, rows), words[rows] - start, weight, bias)
            total = total.index_add(0, rows, within)
            start += len(weight)
        return total

    def every_word(self, states: Tensor, vectors: Tensor) -> Tensor:
        """Return log p(word | state) for the whole vocabulary, [N, V]."""
        head, *clusters = (affine(states, *each).log_softmax(1) for each in self._layers(vectors))
        n_frequent = self._sizes[0]
        rare = [head[:, n_frequent + n, None] + within for n, within in enumerate(clusters)]
        return torch.cat([head[:, :n_frequent], *rare], dim=1)
