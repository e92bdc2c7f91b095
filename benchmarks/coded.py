"""Effects corrected by a coded sample, beside the sample alone, the topic alone and ppi-python.

A corpus's own labels stand in for coders. Every sample goes through the code of `estimate_effects`,
but the documents are read and the regression is set up only once.
"""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

import latentia
from benchmarks.common import Results, cpu_timed, parser, timed
from latentia.effects.coded.codes import Codes
from latentia.effects.coded.correction.fitting import features_of
from latentia.effects.coded.correction.predicting import cross_fitted
from latentia.effects.coded.design import Strata

#: Each corpus's file, and its column of labels.
CORPORA = {
    "bills": ("bills/bills.csv.gz", "major"),
    "banking": ("banking/questions.csv.xz", "category"),
    "newsgroups": ("newsgroups/posts.jsonl.xz", "label"),
}
#: Each question's formula, cluster and scope. An interval for the corpus is the narrower.
QUESTIONS = {
    "prevalence": ("1", None, "corpus"),
    "effects": ("group + small + number", None, "corpus"),
    "clustered effect": ("treated", "cluster", "population"),
}
#: Each setting's model, and how its samples are drawn.
SETTINGS = (("fitted", "uniform"), ("fitted", "draw_sample"), ("useless", "each in turn"))
BANDS = {"1 to 2%": (0.01, 0.02), "2 to 5%": (0.02, 0.05), "over 5%": (0.05, 1)}
N_CODED = 400
N_CLUSTERS = 60


def planted(labels, rng):
    """Return covariates that go with the categories: two groups, a number and clusters."""

    def leaning():
        return labels @ rng.normal(size=labels.shape[1])

    n = len(labels)
    homes = rng.dirichlet(np.ones(N_CLUSTERS), labels.shape[1])
    cluster = ((labels @ homes).cumsum(axis=1) < rng.random((n, 1))).sum(axis=1)
    return {
        "group": (rng.random(n) < expit(leaning())) * 1,
        "small": (rng.random(n) < expit(leaning() - 2.5)) * 1,  # about a tenth of the documents
        "number": leaning() / 2 + rng.normal(size=n),
        "cluster": cluster,
        "treated": cluster % 2,
    }


@dataclass
class Study:
    """A corpus with its labels as documents × categories, a model, and any embeddings."""

    name: str
    corpus: latentia.Corpus
    labels: np.ndarray
    model: latentia.LDA
    embeddings: np.ndarray | None

    @classmethod
    def of(cls, name, options):
        """Read a corpus, and fit as many topics as it has labels. The fit is kept for next time."""
        file, column = CORPORA[name]
        corpus = latentia.read_corpus(options.data / file)
        labels = pd.get_dummies(pd.Series(corpus.columns[column])).to_numpy(float)
        if not (path := options.output / f"coded-{name}.model").exists():
            model = latentia.LDA(labels.shape[1], n_init=1, random_state=0, n_jobs=options.threads)
            model.fit(corpus).save(path)
        embeddings = None
        if name != "newsgroups":  # which is slow to encode, and so shows words alone
            if not (vectors := options.output / f"coded-{name}.npy").exists():
                np.save(vectors, latentia.encode(corpus, options.encoder))
            embeddings = np.load(vectors)
        return cls(name, corpus, labels, latentia.load(path), embeddings)

    def features(self, with_embeddings=True):
        """Return what the predictions are made from."""
        vectors = self.embeddings if with_embeddings else None
        documents = self.model.lexicon.read(latentia.embedded(self.corpus, vectors), "LDA")
        return features_of(self.model, documents, [])

    def codes(self, rng, strata=None):
        """Draw a sample, uniformly or from strata, and code it."""
        n = len(self.labels)
        rows, chances = rng.choice(n, N_CODED, replace=False), np.full(N_CODED, N_CODED / n)
        if strata is not None:
            rows, chances = strata.draw(N_CODED, rng)
        order = rows.argsort()
        names = tuple(f"label {k}" for k in range(self.labels.shape[1]))
        return Codes(
            names, rows[order], chances[order], ("labels",), self.labels[None, rows[order]], n
        )

    def effects(self, formula, data=None, **settings):
        """Return the effects by one sample."""
        codes = self.codes(np.random.default_rng(0))
        return latentia.estimate_effects(
            self.model, self.corpus, formula, data, codes=codes, **settings
        )


def again(fit, codes, chances):
    """Return a fit with another sample and its predictions."""
    return replace(fit, codes=codes, predictions=replace(fit.predictions, chances=chances))


def shuffled(features, order):
    """Give each document another's words, topics and embedding."""
    vectors = None if features.embeddings is None else features.embeddings[order]
    return replace(
        features, words=features.words[order], topics=features.topics[order], embeddings=vectors
    )


def coverage(results, study, n_samples):
    """Add how often intervals hold the whole corpus's value, by setting, question and band."""
    rng = np.random.default_rng(0)
    data = planted(study.labels, rng)
    fits = {
        question: study.effects(formula, data, cluster=cluster, scope=scope).fit
        for question, (formula, cluster, scope) in QUESTIONS.items()
    }
    features, weights = study.features(), study.model.transform(study.corpus)
    for model, draw in SETTINGS:
        order = rng.permutation(len(weights)) if model == "useless" else np.arange(len(weights))
        known, strata = shuffled(features, order), Strata.of(weights[order])
        runs = {question: [] for question in fits}
        for run in range(n_samples):
            is_uniform = draw == "uniform" or (draw == "each in turn" and run % 2)
            codes = study.codes(rng, None if is_uniform else strata)
            chances = cross_fitted(known, codes, rng)
            for question, fit in fits.items():
                own = again(fit, codes, chances)
                asked = fit.combinations[question != "prevalence" :]
                ends = [own.figures(asked)]
                if run % 10 == 0:  # a mean width needs fewer runs
                    ends.append(own.sample_alone.figures(asked, fit.level, fit.scope))
                runs[question].append([[each["lower"], each["upper"]] for each in ends])
        for question, fit in fits.items():
            truth = fit.regression.solve(study.labels)[0][question != "prevalence" :]
            ends = np.array([each[0] for each in runs[question]])
            paired = np.array(runs[question][::10])
            held = (ends[:, 0] <= truth) & (truth <= ends[:, 1])
            shares = study.labels.mean(axis=0)
            for band, (least, most) in BANDS.items():
                if (chosen := (least <= shares) & (shares < most)).any():
                    widths = np.diff(paired[..., chosen], axis=2).mean(axis=(0, 2, 3, 4))
                    results.add(
                        corpus=study.name,
                        model=model,
                        sample=draw,
                        question=question,
                        band=band,
                        categories=int(chosen.sum()),
                        coverage=float(held[..., chosen].mean()),
                        width=float(np.diff(ends[..., chosen], axis=1).mean()),
                        of_sample_alone=float(widths[0] / widths[1]),
                    )


def chamber(results, study, n_samples):
    """Add each method's estimates of the chamber's effect on the eight largest categories."""
    from ppi_py import classical_ols_ci, ppi_ols_ci

    rng = np.random.default_rng(0)
    largest = study.labels.mean(axis=0).argsort()[-8:]
    labels = study.labels[:, largest]
    fit = study.effects("h_or_sen", scope="corpus").fit
    design = fit.scenarios.terms.matrix().toarray()
    truth = np.linalg.lstsq(design, labels)[0][1]
    weights = study.model.transform(study.corpus)
    matches = np.corrcoef(labels.T, weights.T)[:8, 8:].argmax(axis=1)
    words, both, strata = study.features(False), study.features(), Strata.of(weights)

    def ours(codes, features, scope="corpus"):
        chances = cross_fitted(features, codes, rng)
        found = replace(again(fit, codes, chances), scope=scope).figures(fit.combinations[1:])
        return chances, [found[name][0, largest] for name in ("estimate", "lower", "upper")]

    def theirs(interval):
        lower, upper = np.array([interval(k) for k in range(8)])[..., 1].T
        return [(lower + upper) / 2, lower, upper]

    def methods(codes):
        rows = codes.rows
        rest = np.setdiff1d(np.arange(len(design)), rows)

        def ppi(guesses):
            return theirs(
                lambda k: ppi_ols_ci(
                    *(design[rows], labels[rows, k], guesses[rows, k]),
                    *(design[rest], guesses[rest, k]),
                    alpha=0.05,
                    coord=1,
                )
            )

        chances, corrected = ours(codes, both)
        return {
            "the sample alone": theirs(
                lambda k: classical_ols_ci(design[rows], labels[rows, k], alpha=0.05)
            ),
            "ppi-python, with the best topic": ppi(weights[:, matches]),
            "ppi-python, with our predictions": ppi(chances[:, largest]),
            "corrected, by topics and words": ours(codes, words)[1],
            "corrected, with embeddings": corrected,
            "the same, from draw_sample": ours(study.codes(rng, strata), both)[1],
        }

    runs = [methods(study.codes(rng)) for _ in range(n_samples)]
    found = {name: np.array([run[name] for run in runs]) for name in runs[0]}
    topics = latentia.estimate_effects(study.model, study.corpus, "h_or_sen").fit.effects
    found["the topic alone"] = np.array(
        [[topics[name][1, matches] for name in ("estimate", "lower", "upper")]]
    )
    alone = found["the sample alone"][:, 0].var(axis=0)
    for name, each in found.items():
        estimate, lower, upper = each.transpose(1, 0, 2)
        variance = estimate.var(axis=0) if len(each) > 1 else None
        results.add(
            method=name,
            coverage=float(((lower <= truth) & (truth <= upper)).mean()),
            width=float((upper - lower).mean()),
            rms_error=float(np.sqrt(np.square(estimate - truth).mean())),
            mean_variance_ratio=None if variance is None else float((alone / variance).mean()),
            ratio_of_variances=None if variance is None else float(alone.sum() / variance.sum()),
        )


def timing(results, study):
    """Add the time of one whole call."""
    data = planted(study.labels, np.random.default_rng(0))
    (_, cpu), wall = timed(cpu_timed, study.effects, "group", data, embeddings=study.embeddings)
    results.add(corpus=study.name, documents=len(study.labels), seconds=wall, cpu_seconds=cpu)


def main():
    """Run the parts that are asked for."""
    parts = ["chamber", "coverage", "timing"]
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    options.add_argument("--samples", type=int, default=200)
    options.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    options = options.parse_args()
    warnings.simplefilter("ignore", latentia.LatentiaWarning)
    results = Results("coded", options, ["ppi-python"])
    for name in options.corpora:
        study = Study.of(name, options)
        if "chamber" in options.parts and name == "bills":
            chamber(results, study, options.samples)
        if "coverage" in options.parts:
            coverage(results, study, options.samples)
        if "timing" in options.parts:
            timing(results, study)


if __name__ == "__main__":
    main()
