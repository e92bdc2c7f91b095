"""Each tool's own held-out perplexity beside the valid one. Writes docs/other-tools.md."""

from importlib.metadata import version
from pathlib import Path

import numpy as np

import latentia
from benchmarks.common import Results, parser

PAGE = """# Other tools' perplexities

`python -m benchmarks.tools --data DIR` writes this page. Each tool fits LDA to {n_train:,} Associated
Press articles, and is scored on {n_test:,} others: {n_tokens:,} tokens of words seen in training. *Own* is the
figure that the tool gives. *Valid* is the same fitted model, [imported](comparing.md#other-tools-models)
and scored by `compare`, with the samples raised until the differences settle. It is an upper bound. Lower
is better, and the best of each column is bold. The unigram baseline is {baseline:,.0f}.

{table}

| Tool | Fitted by | Own figure | Why it is not p(held-out words) |
|---|---|---|---|
| scikit-learn {versions[scikit-learn]} | 30 batch passes | `perplexity(test)` | It is a variational bound that also charges the topics' KL term, which belongs to training and grows with the number of topics |
| gensim {versions[gensim]} | 20 online passes, in one chunk | `2 ** -log_perplexity(test)`, as its log prints it | The same term; and the bound is in nats, so the base 2 puts it on another scale |
| tomotopy {versions[tomotopy]} | 1,000 sweeps | `exp(-ll / tokens)`, from `infer(test)` | It scores the words together with one sample of their topics, not summed over topics |

Latentia's own figure is the valid one. Other settings are each tool's defaults, with one seed and no
tuning, so this does not rank the tools at their best. gensim's default chunk of 2,000 documents is not
used, because a small last chunk counts for as much as a full one and spoils the topics.
"""  # noqa: E501


def with_scikit_learn(n_topics, train, test, words):
    """Return the fitted model's own figure, and its import."""
    from sklearn.decomposition import LatentDirichletAllocation

    model = LatentDirichletAllocation(n_topics, max_iter=30, random_state=0).fit(train)
    return model.perplexity(test), latentia.import_model(model, words)


def with_gensim(n_topics, train, test, words):
    """Return the fitted model's own figure, and its import."""
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    train, test = (list(Sparse2Corpus(part, documents_columns=False)) for part in (train, test))
    settings = {"passes": 20, "chunksize": len(train), "eval_every": None, "random_state": 0}
    model = LdaModel(train, n_topics, dict(enumerate(words)), **settings)
    return float(2 ** -model.log_perplexity(test)), latentia.import_model(model)


def with_tomotopy(n_topics, train, test, words):
    """Return the fitted model's own figure, and its import."""
    import tomotopy

    def spelled(counts):
        return [np.repeat(words, row.astype(int)).tolist() for row in counts.toarray() if row.any()]

    model, words = tomotopy.LDAModel(k=n_topics, seed=0), np.array(words, object)
    for document in spelled(train):
        model.add_doc(document)
    model.train(1000, workers=1)
    _, logs = model.infer(list(map(model.make_doc, spelled(test))), workers=1)
    return float(np.exp(-np.sum(logs) / test.sum())), latentia.import_model(model)


def _page(columns, counts, **facts):
    cells = [[f"**{x:,.0f}**" if x == min(c) else f"{x:,.0f}" for x in c] for c in columns.values()]
    rows = [
        ["Topics", *columns],
        ["---:"] * (len(columns) + 1),
        *zip(map(str, counts), *cells, strict=True),
    ]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    versions = {tool: version(tool) for tool in TOOLS}
    return PAGE.format(table=table, versions=versions, **facts)


TOOLS = {"scikit-learn": with_scikit_learn, "gensim": with_gensim, "tomotopy": with_tomotopy}


def main():
    """Fit every tool at every number of topics, and rank them all on one event."""
    arguments = parser(__doc__)
    arguments.add_argument("--topics", type=int, nargs="+", default=[5, 10, 20, 40, 80])
    arguments.add_argument("--page", type=Path, default=Path("docs/other-tools.md"))
    options = arguments.parse_args()
    results = Results("tools", options, TOOLS)
    train, test = latentia.read_corpus(options.data / "ap" / "ap.dat").split(0.1, random_state=0)
    own, models = {}, {}
    for k in options.topics:
        for tool, fit in TOOLS.items():
            own[tool, k], models[f"{tool} {k}"] = fit(
                k, train.counts, test.counts, train.vocabulary
            )
        models[f"Latentia {k}"] = latentia.LDA(k, n_init=1, random_state=0).fit(train)
    table = latentia.compare(models, test, training=train, n_jobs=options.threads)
    valid, columns = {row.name: row.estimate.perplexity for row in table}, {}
    for tool in TOOLS:
        columns[f"{tool}: own"] = [own[tool, k] for k in options.topics]
        columns[f"{tool}: valid"] = [valid[f"{tool} {k}"] for k in options.topics]
    columns["Latentia"] = [valid[f"Latentia {k}"] for k in options.topics]
    for place, k in enumerate(options.topics):
        results.add(topics=k, **{name: column[place] for name, column in columns.items()})
    sizes = {"n_train": len(train), "n_test": len(test), "n_tokens": table.event.n_tokens}
    if not table.settled:
        raise SystemExit("The bounds have not settled, so the page is left as it was.")
    options.page.write_text(
        _page(columns, options.topics, baseline=valid["unigram baseline"], **sizes), "utf-8"
    )


if __name__ == "__main__":
    main()
