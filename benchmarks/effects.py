"""Effects in a survey and in political blogs, the time beside topica's STM, and its growth."""

import warnings

import numpy as np
import pandas as pd

import latentia
from benchmarks import coverage
from benchmarks.common import Results, cpu_timed, parser, timed

BLOGS = "rating + bs(day, df=10)"
LEVELS = (100, 400, 2000)
#: Each study's file, topics and formula, its term of interest, and the words that mark its topics.
STUDIES = {
    "survey": (
        "gadarian/answers.csv",
        3,
        "treatment + pid_rep",
        "treatment",
        ["jobs taxes welfare"],
    ),
    "blogs": ("poliblog/posts.jsonl.xz", 20, BLOGS, "rating[T.Liberal]", ["bush", "wright ayer"]),
}


def topic_with(words, topic_word, vocabulary):
    """Return the topic under which all these words are likeliest."""
    return int(topic_word[:, [vocabulary.index(word) for word in words.split()]].prod(1).argmax())


def ours(corpus, n_topics, formula, seed, threads):
    """Return a default fit, and its effects with the topics' uncertainty."""
    model = latentia.LDA(n_topics, random_state=seed, n_jobs=threads).fit(corpus)
    return model, latentia.estimate_effects(model, corpus, formula, random_state=seed)


def structural(corpus, n_topics, formula, threads, **settings):
    """Return topica's fit, and its effects by the method of composition."""
    import topica
    from formulaic import model_matrix

    design = model_matrix(formula, pd.DataFrame(dict(corpus.columns)).apply(_numbers)).iloc[:, 1:]
    words, rows = np.array(corpus.vocabulary), corpus.counts.sum(axis=1) > 0
    documents = [
        np.repeat(words, row).tolist() for row in corpus.counts[rows].toarray().astype(int)
    ]
    model, covariates = topica.STM(n_topics, **settings), design.to_numpy(float)[rows]
    model.fit(documents, prevalence=covariates, num_threads=threads)
    return model, topica.estimate_effect(model, covariates, nsims=25)


def _numbers(column):
    return column if column.name in ("rating", "blog") else column.astype(float)


def findings(results, name, options):
    """Add a row for each marked topic and seed, and one for topica."""
    file, n_topics, formula, term, marks = STUDIES[name]
    corpus = latentia.read_corpus(options.data / file)
    for seed in range(options.seeds):
        model, refitted = ours(corpus, n_topics, formula, seed, options.threads)
        fixed = latentia.estimate_effects(model, corpus, formula, design="fixed")
        own, given = (
            e.to_frame().set_index(["term", "topic"]).loc[term] for e in (refitted, fixed)
        )
        for mark in marks:
            k = topic_with(mark, model.topic_word_, list(corpus.vocabulary))
            row = {"study": name, "seed": seed, **refitted.topics()[k]}
            del row["name"]
            figures = own.loc[k, ["estimate", "standard_error"]].to_dict()
            results.add(**row, **figures, topics_as_given=given.estimate[k])
    model, effects = structural(corpus, n_topics, formula, options.threads)
    for mark in marks:
        k = topic_with(mark, model.topic_word, list(model.vocabulary))
        results.add(
            study=name,
            words=" ".join(model.vocabulary[w] for w in model.topic_word[k].argsort()[:-11:-1]),
            share=float(model.doc_topic[:, k].mean()),
            topica_estimate=float(effects[k].coef[1]),
            standard_error=float(effects[k].se[1]),
        )


def times(results, options):
    """Time a fit with its effects. topica's diagonal approximation is its fastest."""
    corpus = latentia.read_corpus(options.data / STUDIES["blogs"][0])
    task = corpus, 20, BLOGS
    ours(corpus[:500], 20, BLOGS, 0, options.threads)  # loads the kernels
    runs = {f"Latentia, seed {n}": (ours, n, options.threads) for n in range(options.seeds)}
    for name, (run, *arguments) in runs.items():
        (_, seconds), cpu = cpu_timed(timed, run, *task, *arguments)
        results.add(tool=name, seconds=seconds, cpu_seconds=cpu)
    for kind in ("laplace", "diagonal"):
        (_, seconds), cpu = cpu_timed(timed, structural, *task, options.threads, variational=kind)
        results.add(tool=f"topica, {kind}", seconds=seconds, cpu_seconds=cpu)


def levels(results, options):
    """Time the default design as a label grows, as ratios to its time with the fewest levels."""
    counts, data, _ = coverage.planted(10_000, 20, 0)
    rng, rows = np.random.default_rng(0), np.arange(len(data))
    data = data.assign(school=rng.permutation(rows % 200), weight=rng.uniform(0.5, 4, len(rows)))
    model = latentia.LDA(4, random_state=0, n_jobs=options.threads).fit(counts)

    def ask(n_levels, settings):
        table = data.assign(author=rows % n_levels)
        found = latentia.estimate_effects(model, counts, "treatment + C(author)", table, **settings)
        return (
            found.to_table(),
            found.predict("author"),
            found.contrast("treatment", 1, 0, "author"),
        )

    cases = {"plain": {}, "clusters and weights": {"cluster": "school", "weights": "weight"}}
    for case, settings in cases.items():
        ask(50, settings)  # loads the kernels
        seconds = {n_levels: cpu_timed(ask, n_levels, settings)[1] for n_levels in LEVELS}
        for n_levels, own in seconds.items():
            results.add(
                errors=case, levels=n_levels, cpu_seconds=own, ratio=own / seconds[LEVELS[0]]
            )


def main():
    """Run both studies, and then the clock."""
    arguments = parser(__doc__, data_required=False)
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument("--parts", nargs="+", default=[*STUDIES, "times", "levels"])
    options = arguments.parse_args()
    if "levels" in options.parts:
        levels(Results("effects_levels", options), options)
    if not (parts := [name for name in options.parts if name != "levels"]):
        return
    if options.data is None:
        arguments.error("every part but levels needs --data")
    results = Results("effects", options, ["topica"])
    warnings.filterwarnings("ignore", "Documents with no word")
    for name in parts:
        if name == "times":
            times(results, options)
        else:
            findings(results, name, options)


if __name__ == "__main__":
    main()
