"""A VAE on the Penn Treebank, and its importance sampling beside the usual loop."""

import math

import torch
from torch import nn

import latentia
from benchmarks.common import Results, parser, ptb, timed

SAMPLES = 50


@torch.no_grad()
def usual_loop(vae, sentences):
    """Score one sentence at a time with its samples batched, under a flat softmax.

    The encoder and decoder are the fitted ones. The flat layer is not trained, which changes the
    figure and not the time.
    """
    network, total = vae.network_, 0.0
    flat = nn.Linear(vae.hidden_size, network.vocabulary_size)
    numbers = {word: number for number, word in enumerate(vae.vocabulary_)}
    for words in sentences:
        tokens = torch.tensor([[numbers.get(word, 1) for word in words] + [0]])
        q, copies = network.posterior(tokens), tokens.expand(SAMPLES, -1)
        z = q.sample([SAMPLES])[:, 0]
        logits = flat(network.states(copies, z)).flatten(0, 1)
        losses = nn.functional.cross_entropy(logits, copies.flatten(), reduction="none")
        weights = network.prior().log_prob(z) - q.log_prob(z) - losses.view(SAMPLES, -1).sum(1)
        total += weights.logsumexp(0).item() - math.log(SAMPLES)
    return total


def main():
    """Fit, score, and leave the model in the output folder."""
    arguments = parser(__doc__)
    arguments.add_argument("--device", default="cpu")
    arguments.add_argument("--free-bits", type=float, default=0.35)
    arguments.add_argument("--epochs", type=int, default=20)
    options = arguments.parse_args()
    train, valid, test = ptb(options.data)
    results = Results("vae", options, ["torch"])
    settings = {"random_state": 0, "n_jobs": options.threads, "device": options.device}
    settings |= {"free_bits": options.free_bits, "max_epochs": options.epochs, "max_minutes": 30}
    vae, seconds = timed(latentia.SentenceVAE(**settings).fit, train, valid=valid)
    vae.save(options.output / "vae.model")
    results.add(device=options.device, minutes=seconds / 60, epochs=vae.history_[-1]["epoch"])
    for method, steps in (("elbo", 0), ("elbo", 10), ("importance", 0)):
        estimate, seconds = timed(latentia.log_likelihood, vae, test, method, refine_steps=steps)
        results.add(
            method=method,
            refine_steps=steps,
            tokens=estimate.n_tokens,
            perplexity=estimate.perplexity,
            error=estimate.perplexity * estimate.standard_error / estimate.n_tokens,
            seconds=seconds,
        )
    names = "kl_per_sentence active_units mutual_information swap_cost effective_sample_size"
    results.add(**{name: estimate.details[name] for name in names.split()})

    some = test[::12]
    torch.set_num_threads(options.threads)
    _, peer = timed(usual_loop, vae, some)
    _, own = timed(latentia.log_likelihood, vae, some, n_samples=SAMPLES, device="cpu")
    results.add(sentences=len(some), usual_loop_seconds=peer, seconds=own, times_faster=peer / own)


if __name__ == "__main__":
    main()
