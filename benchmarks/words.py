"""The standard tokenizer's time beside unicode's, and the cost of finding duplicates."""

import json
import lzma

import latentia
from benchmarks.common import Results, parser, timed
from latentia.text.words import streams
from latentia.text.words.tokenizer import tokenizer_named

_WAYS = {
    "tokenizer alone": lambda texts, name: sum(map(len, map(tokenizer_named(name), texts))),
    "Corpus": lambda texts, name: latentia.Corpus(texts, tokenizer=name),
    "shards": streams.split,
}


def main():
    """Take the best of a few runs, in which the tokenizers take turns."""
    options = parser(__doc__)
    options.add_argument("--runs", type=int, default=3)
    options = options.parse_args()
    results = Results("words", options, ["regex", "pystemmer"])
    with lzma.open(options.data / "newsgroups" / "posts.jsonl.xz", "rt", encoding="utf-8") as file:
        texts = [json.loads(line)["text"] for line in file]
    for way, split in _WAYS.items():
        names, seconds = ("unicode", "standard+split-hyphens", "standard"), []
        for name in names:
            split(texts[:50], name)
        for _ in range(options.runs):
            seconds.append([timed(split, texts, name)[1] for name in names])
        plain, splitting, standard = map(min, zip(*seconds, strict=True))
        ratios = {"ratio": standard / plain, "cost_of_compounds": standard / splitting}
        results.add(way=way, unicode_seconds=plain, standard_seconds=standard, **ratios)
    corpus, reading = timed(latentia.Corpus, texts)
    corpus[:50].duplicates()
    found, seconds = timed(corpus.duplicates)
    results.add(exact=found.n_exact, near=found.n_near, time_over_reading=seconds / reading)


if __name__ == "__main__":
    main()
