"""Bits-back coding of held-out text: its ledger, and its speed each way beside xz.

Run the vae and averaging benchmarks first: their models are taken from the output folder.
"""

import json
import lzma
import math

import latentia
from benchmarks.common import Results, model_left_by, parser, timed


def held_out_posts(options):
    """Return the training posts, and the others as a file with a post on each line."""
    path = options.data / "newsgroups" / "posts.jsonl.xz"
    with lzma.open(path, "rt", encoding="utf-8") as file:
        texts = [" ".join(json.loads(line)["text"].split()) for line in file]
    train = latentia.Corpus([text for n, text in enumerate(texts) if n % 10], min_count=5)
    return train, "".join(text + "\n" for text in texts[::10]).encode()


def tasks(options):
    """Yield each model's name, the model and its text."""
    train, posts = held_out_posts(options)
    settings = {"n_components": 50, "n_init": 1, "random_state": 0, "n_jobs": options.threads}
    yield "Mixture", latentia.Mixture(**settings).fit(train), posts
    yield "LDA", latentia.LDA(**settings).fit(train), posts
    sentences = lzma.decompress((options.data / "ptb" / "ptb.test.txt.xz").read_bytes())
    yield "VAE", model_left_by("vae", options.output / "vae.model"), sentences
    yield "Averaged VAE", model_left_by("averaging", options.output / "averaged.model"), sentences


def main():
    """Time both ways with the kernels loaded, then work out the ledger's comparisons."""
    options = parser(__doc__).parse_args()
    results = Results("compression", options, ["numba", "constriction"])
    for name, model, data in tasks(options):
        latentia.decompress(model, latentia.compress(model, data[:5000])[0])
        (packed, ledger), there = timed(latentia.compress, model, data, n_jobs=options.threads)
        copy, back = timed(latentia.decompress, model, packed, n_jobs=options.threads)
        if copy != data:
            raise SystemExit(f"{name} did not give its text back.")
        _, xz = timed(lzma.compress, data, preset=9)
        results.add(
            model=name,
            tokens_a_second_in=ledger.n_tokens / there,
            tokens_a_second_out=ledger.n_tokens / back,
            time_over_xz=there / xz,
        )
        results.add(**{key: bits for key, bits in ledger.to_dict().items() if key != "score"})
        if isinstance(model, latentia.SentenceVAE):
            lines = data.decode().splitlines()
            elbo = latentia.audit(model, lines, n_draws=model.n_draws, n_samples=5).figures
            results.add(
                audit_elbo_bits=-elbo["averaged_elbo"].total / math.log(2),
                kl_bits_a_draw=elbo["elbo"].details["kl"] / math.log(2),
            )


if __name__ == "__main__":
    main()
