"""Rank distilgpt2 beside an LSTM, a VAE and LDA, on the probability of the same texts.

It needs ``pip install transformers``, and downloads the model on first use. The files have a
sentence on each line:

    python examples/pretrained.py train.txt valid.txt test.txt

The command line takes the same model beside any that you have fitted:

    latentia compare lstm.model examples/pretrained.py:distilgpt2 --on test.txt
"""

import argparse

import torch

import latentia


class Pretrained:
    """A causal language model of ``transformers``, with the four members that ``compare`` needs.

    A text ends with a line end, which such a model has seen after sentences far more often than
    its own end-of-text mark.
    """

    def __init__(self, network, tokenizer):
        self.network, self.tokenizer = network.eval(), tokenizer
        (self.end_id,) = self.encode("\n")

    def encode(self, text):
        """Return a text's ids. One that spells a mark stays plain text."""
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    def decode(self, ids):
        """Return the text, to the letter."""
        return self.tokenizer.decode(ids, clean_up_tokenization_spaces=False)

    @torch.no_grad()
    def logits(self, ids):
        """Return the prediction after the start mark, and after each token."""
        return self.network(torch.tensor([[self.tokenizer.bos_token_id, *ids]])).logits[0]


def distilgpt2():
    """Load the model from the Hugging Face hub, or from its cache."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name = "distilbert/distilgpt2"
    network = AutoModelForCausalLM.from_pretrained(name).float()
    return Pretrained(network, AutoTokenizer.from_pretrained(name))


def main(arguments=None):
    """Fit three small models, and print the ranking."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for part in ("train", "valid", "test"):
        parser.add_argument(part)
    parser.add_argument("--hidden-size", type=int, default=128)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--sentences", type=int, default=300, help="to score, evenly spaced")
    options = parser.parse_args(arguments)
    # This tokenizer keeps capitals and punctuation, so distilgpt2 scores the text as it is written.
    train, valid, test = (
        latentia.read_corpus(file, tokenizer="whitespace")
        for file in (options.train, options.valid, options.test)
    )
    size = {"hidden_size": options.hidden_size, "max_epochs": options.epochs, "random_state": 0}
    models = {
        "distilgpt2": distilgpt2(),
        "LSTM": latentia.LSTM(**size).fit(train, valid=valid),
        "VAE": latentia.SentenceVAE(**size).fit(train, valid=valid),
        "LDA": latentia.LDA(options.topics, random_state=0).fit(train),
    }
    step = max(1, len(test) // options.sentences)
    table = latentia.compare(models, test[::step][: options.sentences])
    print(table)
    return table


if __name__ == "__main__":
    main()
