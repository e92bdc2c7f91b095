"""How well topics agree with people's labels, beside BERTopic and UMAP with k-means.

Every method gets the same embeddings, and as many topics as there are labels. The figure is the
adjusted mutual information (AMI) between the labels and each document's largest topic. BERTopic's
outliers count as one more topic, and in a second figure join their nearest topics. Times leave
out the encoding, and with --timed the compiling. The newsgroups are a seeded sample of 4,000 posts,
since one core takes 40 minutes to encode them all.
"""

import json
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score

import latentia
from benchmarks.common import Results, parser

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
#: The file, the column of labels, the language and the encoder.
SETS = {
    "bills": ("bills/bills.csv.gz", "major", "en", ENGLISH),
    "banking": ("banking/questions.csv.xz", "category", "en", ENGLISH),
    "newsgroups": ("newsgroups/posts.jsonl.xz", "label", "en", ENGLISH),
    "german": ("saved-files/de_10kgnad_test.csv", None, "de", MULTILINGUAL),
}
N_POSTS = 4000
N_WARMING = 300  # documents of a first fit, which compiles the kernels


def labelled(name, options):
    """Return a set's texts, its labels, and its embeddings, which are kept for the next run."""
    file, column, _, encoder = SETS[name]
    corpus = latentia.read_corpus(options.data / file)
    if name == "newsgroups":
        corpus = corpus[np.sort(np.random.default_rng(0).permutation(len(corpus))[:N_POSTS])]
    kept = (options.embeddings or options.output) / f"{name}.npy"
    if not kept.exists():
        np.save(kept, latentia.encode(corpus, encoder))
    return corpus.texts, corpus.columns[column or next(iter(corpus.columns))], np.load(kept)


def ours(texts, vectors, n_topics, language, seed, options):
    """Yield each model's name, and the call that gives the documents' topics."""

    def fitted(kind, embeddings):
        model = kind(n_topics, random_state=seed, n_jobs=options.threads)
        corpus = latentia.Corpus(texts, language=language)
        return model.fit_transform(corpus, embeddings=embeddings).argmax(axis=1)

    for name in options.models.split(","):
        kind = getattr(latentia, name)
        yield name, lambda kind=kind: fitted(kind, vectors)
        if not options.timed:
            yield f"{name}, words alone", lambda kind=kind: fitted(kind, None)


def peers(texts, vectors, n_topics, language, seed, options):
    """Yield the same for BERTopic, and for k-means in the layout that its UMAP has made."""
    from bertopic import BERTopic
    from umap import UMAP

    # BERTopic's own settings. With a seed UMAP takes one thread, so a timed run has none.
    layout = UMAP(15, 5, "cosine", min_dist=0.0, random_state=None if options.timed else seed)
    model = BERTopic(language="multilingual", umap_model=layout, nr_topics=n_topics + 1)
    yield "BERTopic", lambda: model.fit_transform(texts, vectors)[0]
    if not options.timed:
        placing = {"strategy": "embeddings", "embeddings": vectors}
        yield (
            "BERTopic, outliers placed",
            lambda: (
                model.reduce_outliers(texts, model.topics_, **placing)
                if -1 in model.topics_
                else model.topics_
            ),
        )
        clusters = KMeans(n_topics, n_init=10, random_state=seed)
        yield "UMAP and k-means", lambda: clusters.fit_predict(layout.embedding_)


def trials(part, name, seeds, options):
    """Yield a record for each of a part's methods and each seed."""
    texts, labels, vectors = labelled(name, options)
    problem = len(set(labels)), SETS[name][2]
    if options.timed:
        for _, call in part(texts[:N_WARMING], vectors[:N_WARMING], 3, problem[1], 0, options):
            call()
    for seed in seeds:
        for method, call in part(texts, vectors, *problem, seed, options):
            wall, cpu = time.perf_counter(), time.process_time()
            topics = call()
            times = {"seconds": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
            score = adjusted_mutual_info_score(labels, topics)
            yield {"job": [part.__name__, name, seed], "method": method, "ami": score} | times


def main():
    """Run what has not been run yet, and summarise all."""
    options = parser(__doc__)
    options.add_argument("--sets", default=",".join(SETS))
    options.add_argument("--parts", default="ours,peers")
    options.add_argument("--models", default="LDA,Mixture")
    options.add_argument("--seeds", type=int, default=3)
    options.add_argument("--embeddings", type=Path, help="a folder that has or gets NAME.npy")
    options.add_argument("--timed", action="store_true", help="only the fits, after a warm-up")
    options.add_argument("--resume", action="store_true", help="keep the runs that are saved")
    options = options.parse_args()
    title = "meaning-timed" if options.timed else "meaning"
    results = Results(title, options, ["bertopic", "umap-learn"])
    log = options.output / f"{title}.jsonl"
    if not (options.resume and log.exists()):
        log.write_text("")
    done = [json.loads(line)["job"] for line in log.read_text().splitlines()]
    warnings.simplefilter("ignore")
    for name, part in product(options.sets.split(","), options.parts.split(",")):
        seeds = [seed for seed in range(options.seeds) if [part, name, seed] not in done]
        for record in trials({"ours": ours, "peers": peers}[part], name, seeds, options):
            with log.open("a") as stream:
                print(json.dumps(record), file=stream)
    runs = pd.DataFrame(map(json.loads, log.read_text().splitlines()))
    runs["set"] = runs["job"].str[1]
    for figure in ("seconds", "cpu") if options.timed else ("ami", "cpu"):
        table = runs.pivot_table(figure, "method", "set", sort=False)
        for method, row in table.iterrows():
            results.add(**{figure: method}, **row, mean=row.mean(skipna=False))


if __name__ == "__main__":
    main()
