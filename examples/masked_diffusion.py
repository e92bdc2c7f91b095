"""Train a masked diffusion model and an autoregressive one of equal size, and referee them.

The files have a sentence on each line, with spaces between the words, as the Penn Treebank's do:

    python examples/masked_diffusion.py ptb.train.txt ptb.test.txt --minutes 5 --keep networks

Every figure is of the same random sample of test sentences, given their lengths. The masked network
is scored twice: in blocks of 16 that go left to right, and with each sentence as one block.
"""

import argparse
import time
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

import latentia

BLOCK, N_PLACES, BATCH_TOKENS = 16, 128, 768
#: Each attention head starts from a liking for one offset, which falls off at some slope.
OFFSETS, SLOPES = (-1.0, 1.0, 0.0, 0.0), (1.5, 1.5, 0.5, 0.05)


class Layer(nn.Module):
    """A transformer layer."""

    def __init__(self, width):
        super().__init__()
        self.asking = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.joining = nn.Linear(width, width)
        self.thinking = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, states, bias):
        """Attend, with a bias for each head and pair of places."""
        parts = self.asking(states).unflatten(-1, (3, len(SLOPES), -1)).permute(2, 0, 3, 1, 4)
        heads = functional.scaled_dot_product_attention(*parts, attn_mask=bias)
        states = states + self.joining(heads.transpose(1, 2).flatten(2))
        return states + self.thinking(states)


class Transformer(nn.Module):
    """A masked model. A causal one has blocks of one token, and so is autoregressive.

    Both kinds know each place's distance from the end, so both are told the length.
    """

    def __init__(self, vocabulary_size, width, is_causal):
        super().__init__()
        self.vocabulary_size, self.is_causal = vocabulary_size, is_causal
        self.block_size = 1 if is_causal else None
        self.words = nn.Embedding(vocabulary_size + 1, width)  # the last is the mask
        self.from_start, self.from_end = (nn.Embedding(N_PLACES, width) for _ in range(2))
        for table in (self.words, self.from_start, self.from_end):
            nn.init.normal_(table.weight, std=0.05)
        self.layers = nn.ModuleList(Layer(width) for _ in range(2))
        self.norm = nn.LayerNorm(width)
        cutoffs = [vocabulary_size // 32 + 1, vocabulary_size // 5 + 2]
        self.output = nn.AdaptiveLogSoftmaxWithLoss(width, vocabulary_size, cutoffs, 1.5, True)

    def states(self, tokens, hidden):
        """Return a state for each place."""
        shown, places = (
            tokens.masked_fill(hidden, self.vocabulary_size),
            torch.arange(len(tokens.T)),
        )
        offsets = places - places[:, None]
        liked, slopes = (torch.tensor(each)[:, None, None] for each in (OFFSETS, SLOPES))
        if self.is_causal:  # each place reads the token before it
            shown = functional.pad(shown[:, :-1], (1, 0), value=self.vocabulary_size)
            bias = (-slopes * (offsets - liked.clamp(max=0)).abs()).masked_fill(offsets > 0, -1e9)
        else:
            bias = -slopes * (offsets - liked).abs()
        places = places.clamp(max=N_PLACES - 1)
        states = self.words(shown) + self.from_start(places) + self.from_end(places.flip(0))
        for layer in self.layers:
            states = layer(states, bias[None])
        return self.norm(states)

    def masked_logits(self, tokens, hidden):
        """Return [batch, length, vocabulary]. Only this and ``vocabulary_size`` are needed."""
        states = self.states(tokens, hidden)
        return self.output.log_prob(states.flatten(0, 1)).unflatten(0, tokens.shape)

    def masked_log_prob(self, tokens, hidden, wanted):
        """Return each wanted token's log probability, which spares most of the output layer."""
        return self.output(self.states(tokens, hidden)[wanted], tokens[wanted]).output


def diffusion_loss(model, tokens):
    """Return the negative ELBO of a token, for whole sentences or for blocks, by a coin's toss.

    To hide k tokens, with k uniform, is the diffusion's objective with the time integrated out.
    """
    n_rows, length = tokens.shape
    places, size = torch.arange(length), BLOCK if torch.rand(()) < 0.5 else length
    start = torch.randint(length, (n_rows, 1)) // size * size
    inside = (places >= start) & (places < start + size)
    ranks = torch.rand(n_rows, length).masked_fill(~inside, 2).argsort(1).argsort(1)
    n_hidden = (torch.rand(n_rows) * inside.sum(1)).long() + 1
    wanted = ranks < n_hidden[:, None]
    logs = model.masked_log_prob(tokens, wanted | (places >= start + size), wanted)
    return -(logs / n_hidden.repeat_interleave(n_hidden)).sum() / n_rows


def causal_loss(model, tokens):
    """Return the negative log likelihood of a token."""
    nothing = torch.zeros_like(tokens, dtype=torch.bool)
    return -model.masked_log_prob(tokens, nothing, ~nothing).mean()


def batches(sentences, rng):
    """Yield batches of sentences of one length, for ever."""
    lengths = np.array(list(map(len, sentences)))
    groups = [torch.tensor([s for s in sentences if len(s) == n]) for n in np.unique(lengths)]
    while True:
        shuffled = [group[rng.permutation(len(group))] for group in groups]
        parts = [p for group in shuffled for p in group.chunk(-(-group.numel() // BATCH_TOKENS))]
        yield from (parts[n] for n in rng.permutation(len(parts)))


def train(model, sentences, minutes):
    """Train for so many minutes of processor time, and return the passes over the sentences."""
    loss = causal_loss if model.is_causal else diffusion_loss
    optimizer = torch.optim.AdamW(
        model.parameters(), betas=(0.9, 0.98), weight_decay=0.1, fused=True
    )
    started, n_seen = time.process_time(), 0
    for tokens in batches(sentences, np.random.default_rng(0)):
        if (done := (time.process_time() - started) / (60 * minutes)) >= 1:
            break
        optimizer.param_groups[0]["lr"] = 4e-3 * min(done / 0.02, 1 - done)
        optimizer.zero_grad()
        (loss(model, tokens) * tokens.numel() / BATCH_TOKENS).backward()
        optimizer.step()
        n_seen += len(tokens)
    return n_seen / len(sentences)


def trained(vocabulary_size, sentences, is_causal, options):
    """Train a network, or load the one that an earlier run kept. Say what it took."""
    torch.manual_seed(0)
    name = "autoregressive" if is_causal else "masked"
    model = Transformer(vocabulary_size, options.width, is_causal)
    file = options.keep and options.keep / f"{name}.pt"
    if file and file.exists():
        kept = torch.load(file)
        model.load_state_dict(kept["weights"])
    else:
        epochs = train(model, sentences, options.minutes)
        kept = {"weights": model.state_dict(), "minutes": options.minutes, "epochs": epochs}
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
            torch.save(kept, file)
    size = sum(each.numel() for each in model.parameters())
    print(f"{name}: {size:,} weights, {kept['minutes']:g} CPU-minutes, {kept['epochs']:.1f} epochs")
    return model.eval()


def numbered(*files):
    """Return the number of words in the first file, and each file as ids, frequent words first."""
    parts = [list(filter(None, latentia.read_corpus(f, tokenizer="whitespace"))) for f in files]
    words, counts = np.unique(["<unk>", *chain.from_iterable(parts[0])], return_counts=True)
    ids = {word: n for n, word in enumerate(words[np.argsort(-counts, kind="stable")].tolist())}
    return len(ids), *([[ids.get(w, ids["<unk>"]) for w in s] for s in part] for part in parts)


def figures(model, sentences, options):
    """Yield the name of each figure, what it is, and its perplexity."""

    def scored(method):
        return format_figure(latentia.log_likelihood(model, sentences, method))

    def coded(method):
        code = latentia.code_length(model, sentences, method)
        return f"{code.perplexity:.1f} ({code.bits:,} bits)"

    yield "ELBO", "a bound", scored("elbo")
    both = latentia.bracket(model, sentences, options.tolerance, max_samples=options.max_orders)
    yield "Likelihood", "a bracket", f"{both.span()} ({100 * both.width:.2f}% wide)"
    yield "Left to right", "exact, of that sampler", scored("left_to_right")
    yield "Most confident first", "exact, of that sampler", scored("most_confident")
    yield "Best order found", "no probability", scored("best_order")
    yield "Pseudo-likelihood", "no probability", scored("pseudo_likelihood")
    yield "Code, by bits back", "decoded", coded("elbo")
    yield "Code, left to right", "decoded", coded("left_to_right")


def format_figure(estimate):
    """Return a perplexity, with its error if it was sampled."""
    error = estimate.perplexity * estimate.standard_error / estimate.n_tokens
    return f"{estimate.perplexity:.1f}" + (f" ± {error:.1f}" if error else "")


def main(arguments=None):
    """Train both networks, and print the table."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--minutes", type=float, default=5, help="of CPU time, for each network")
    parser.add_argument("--width", type=int, default=96)
    parser.add_argument("--keep", type=Path, help="a folder to keep the networks in, or find them")
    parser.add_argument("--sentences", type=int, default=40, help="to score, drawn at random")
    parser.add_argument("--tolerance", type=float, default=0.01, help="a bracket's width")
    parser.add_argument("--max-orders", type=int, help="for a block, in a bracket")
    options = parser.parse_args(arguments)
    torch.set_flush_denormal(True)  # far places get weights so small that they slow the processor
    size, training, test = numbered(options.train, options.test)
    masked, causal = (trained(size, training, each, options) for each in (False, True))
    sample = [test[n] for n in np.random.default_rng(0).permutation(len(test))[: options.sentences]]
    baseline = latentia.log_likelihood(causal, sample)
    print(f"A random {len(sample):,} of {len(test):,} test sentences. {baseline.event}\n")
    table = {("Autoregressive", "exact"): [format_figure(baseline)] * 2}
    for block_size in (BLOCK, None):
        masked.block_size = block_size
        for name, kind, figure in figures(masked, sample, options):
            table.setdefault((name, kind), []).append(figure)
    print(f"| Perplexity | What it is | Blocks of {BLOCK} | Whole sentences |\n|---|---|---|---|")
    for label, cells in table.items():
        print("|", " | ".join([*label, *cells]), "|")
    return table


if __name__ == "__main__":
    main()
