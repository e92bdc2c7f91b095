"""Judge a masked language model's pseudo-perplexity, on a random sample of short texts.

The pseudo-perplexity predicts each token from all the others. The same network also writes a text
by revealing its tokens in some order, and that has a real perplexity. The example needs
``pip install "latentia[pretrained]"``, and downloads the model on first use:

    python examples/pseudo_perplexity.py texts.txt

The command line judges every text of a file:

    latentia audit hf:distilbert/distilbert-base-uncased texts.txt --claimed pseudo_likelihood
"""

import argparse

import numpy as np

import latentia

SAMPLERS = ("left_to_right", "most_confident")


def short_sample(model, texts, lengths, count):
    """Return a random sample of the distinct texts whose tokens number one of the lengths."""
    short = sorted({text for text in texts if len(model.encode_text(text)) in lengths})
    chosen = np.random.default_rng(0).permutation(len(short))[:count]
    print(f"{len(chosen)} of the {len(short):,} texts with {lengths[0]} to {lengths[-1]} tokens.\n")
    return [short[row] for row in chosen]


def main(arguments=None):
    """Print the audit, and two samplers' figures beside it."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("input", help="texts, in any format that Latentia reads")
    parser.add_argument("--model", default="distilbert/distilbert-base-uncased")
    parser.add_argument("--texts", type=int, default=20, help="to sample")
    parser.add_argument("--shortest", type=int, default=4, help="in the model's tokens")
    parser.add_argument("--longest", type=int, default=6, help="each one more doubles the time")
    options = parser.parse_args(arguments)
    model = latentia.from_hugging_face(options.model)
    given = latentia.read_corpus(options.input, tokenizer="whitespace").texts
    texts = short_sample(model, given, range(options.shortest, options.longest + 1), options.texts)

    audit = latentia.audit(model, texts, claimed="pseudo_likelihood")
    print(audit, end="\n\n")
    for sampler in SAMPLERS:
        print(latentia.log_likelihood(model, texts, sampler))
    return audit


if __name__ == "__main__":
    main()
