"""Rank distilgpt2 beside an LSTM, a VAE and LDA, on the probability of the same texts.

It needs the extra ``pretrained``, and downloads the model on first use. The files have a
sentence on each line:

    python examples/pretrained.py train.txt valid.txt test.txt

The command line takes the same model beside any that you have fitted:

    latentia compare lstm.model hf:distilbert/distilgpt2 --on test.txt
"""

import argparse

import latentia


def distilgpt2():
    """Load the model from the Hugging Face hub, or from its cache."""
    return latentia.from_hugging_face("distilbert/distilgpt2")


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
