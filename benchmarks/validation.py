"""How often the 95% intervals of ``validate`` hold the whole corpus's figure, on the bills.

The project's own policy areas are the codes, and a run draws 400 bills. A "named" category is set
against the topic that suits it best in the whole corpus, and a "chosen" one finds its topic from
the sample. The truth is scikit-learn's figure for the topic that the run reports. The useless model
has random topics of very unequal sizes. For α, a second coder reads 80 bills, and gives one in five
the label of a random bill.
"""

import warnings
from dataclasses import replace

import krippendorff
import numpy as np
import pandas as pd
from sklearn.metrics import precision_score, recall_score, roc_auc_score

import latentia
from benchmarks.common import Results, parser
from latentia.effects.coded.codes import Codes
from latentia.effects.coded.design import Strata
from latentia.effects.coded.validation.validating import Checker

BANDS = {"under 2%": 0.02, "2 to 5%": 0.05, "above 5%": 1}


def inferences(corpus):
    """Yield each model's name, and the documents with its topics."""
    inferred = latentia.LDA(20, n_init=1, random_state=0).fit(corpus).infer(corpus)
    yield "LDA", inferred
    yield "mixture", latentia.Mixture(40, n_init=1, random_state=0).fit(corpus).infer(corpus)
    noise = np.random.default_rng(0).dirichlet(0.75 ** np.arange(20), len(corpus))
    yield "useless", replace(inferred, passage_weights=noise)


def study(inferred, labels, second, n_runs):
    """Yield a record for each run, category, way of finding its topic, and figure."""
    rng = np.random.default_rng(0)
    checker = Checker(inferred, 0.95, rng)
    strata = Strata.of(inferred.weights)
    for label in np.unique(labels):
        truth = labels == label
        band = next(name for name, limit in BANDS.items() if truth.mean() < limit)
        pairs = np.array([truth, second == label], float)
        alpha = krippendorff.alpha(pairs, level_of_measurement="nominal")
        figures = [
            (
                precision_score(truth, found, zero_division=0),
                recall_score(truth, found),
                roc_auc_score(truth, weights),
            )
            for found, weights in zip(checker.found.T, inferred.weights.T, strict=True)
        ]
        best = max(range(len(figures)), key=lambda k: figures[k][0] * figures[k][1])
        for _ in range(n_runs):
            rows, chances = strata.draw(400, rng)
            marks = pairs[:, rows, None].copy()
            marks[1, 80:] = np.nan
            for way, name in (("named", f"topic_{best}"), ("chosen", "")):
                codes = Codes((name,), rows, chances, ("first",), marks[:1], len(labels))
                if (check := checker.check(codes, 0, ["bill"])).topic is not None:
                    each = zip(check.model._fields, check.model, figures[check.topic], strict=True)
                    yield from ((way, figure, band, *found, true) for figure, found, true in each)
            codes = Codes(("topic_0",), rows, chances, ("first", "second"), marks, len(labels))
            yield "", "alpha", band, *checker.check(codes, 0, ["bill"]).alpha, alpha


def main():
    """Run the benchmark."""
    options = parser(__doc__)
    options.add_argument("--runs", type=int, default=50)
    options = options.parse_args()
    warnings.simplefilter("ignore", latentia.LatentiaWarning)
    results = Results("validation", options, ["scikit-learn", "krippendorff"])
    corpus = latentia.read_corpus(options.data / "bills" / "bills.csv.gz")
    labels = np.array(corpus.columns["major"])
    rng = np.random.default_rng(0)
    second = np.where(rng.random(len(labels)) < 0.2, rng.permutation(labels), labels)
    names = ["way", "figure", "band", "estimate", "lower", "upper", "truth"]
    for model, inferred in inferences(corpus):
        runs = pd.DataFrame(study(inferred, labels, second, options.runs), columns=names).dropna()
        runs["covered"] = runs.truth.between(runs.lower - 1e-9, runs.upper + 1e-9)
        for (way, figure, band), own in runs.groupby(names[:3]):
            results.add(
                model=model,
                topic=way,
                figure=figure,
                prevalence=band,
                intervals=len(own),
                covered=own.covered.mean(),
                width=(own.upper - own.lower).mean(),
                bias=(own.estimate - own.truth).mean(),
            )


if __name__ == "__main__":
    main()
