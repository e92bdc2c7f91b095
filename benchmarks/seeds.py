"""Whether effects from different seeds differ by no more than their standard errors say.

Each seed gets a default LDA and its default effects. The topics of two seeds are paired one to one
by the correlation of their document weights, and z is the difference between a pair's effects over
the root of their summed variances. If the errors are right, z has a root mean square of 1 at most,
and exceeds 1.96 in at most 5% of pairs. "spread / error" is a topic's standard deviation over the
seeds, over the root mean square of its errors. Topics are grouped by their own ``reliability_``.
"""

import warnings
from dataclasses import replace
from itertools import permutations

import numpy as np
from scipy.optimize import linear_sum_assignment

import latentia
from benchmarks.common import Results, cpu_timed, parser
from latentia.effects.refits.runs import Runs

STUDIES = {
    "blogs": ("poliblog/posts.jsonl.xz", 20, "rating + day"),
    "bills": ("bills/bills.csv.gz", 20, "h_or_sen"),
    "survey": ("gadarian/answers.csv", 3, "treatment + pid_rep"),
}
BANDS = {"0.9 and above": (0.9, 2), "0.7 to 0.9": (0.7, 0.9), "under 0.7": (-2, 0.7)}


def one_seed(corpus, n_topics, formula, seed, options, path):
    """Return the weights, the reliabilities, the estimates with and without runs, and the costs."""
    fitting = np.nan
    if options.resume and path.exists():
        model = latentia.load(path).set_params(n_jobs=options.threads)
    else:
        model = latentia.LDA(n_topics, n_init=options.runs, random_state=seed)
        _, fitting = cpu_timed(model.set_params(n_jobs=options.threads).fit, corpus)
        model.save(path)
    effects, seconds = cpu_timed(
        latentia.estimate_effects, model, corpus, formula, random_state=seed
    )
    plain = replace(effects.fit, measurement=replace(effects.fit.measurement, runs=Runs()))
    estimates = {"with runs": effects.fit.estimates, "without": plain.estimates}
    return model.transform(corpus), np.asarray(model.reliability_), estimates, (fitting, seconds)


def agreement(weights, reliability, estimates):
    """Yield a row for each band of reliability. The first term is the intercept."""
    n_seeds, n_topics = reliability.shape
    orders = np.tile(np.arange(n_topics), (n_seeds, n_seeds, 1))
    for i, j in permutations(range(n_seeds), 2):
        correlations = np.corrcoef(weights[i].T, weights[j].T)[:n_topics, n_topics:]
        orders[i, j] = linear_sum_assignment(np.nan_to_num(correlations), maximize=True)[1]

    def paired(name):
        """Return seeds × topics × other seeds × terms."""
        values = np.array([getattr(each, name)[1:].T for each in estimates])
        return values[np.arange(n_seeds)[:, None], orders].swapaxes(1, 2), values[:, :, None]

    (theirs, own), (their_variance, variance) = paired("estimate"), paired("variance")
    z = (theirs - own) / np.sqrt(their_variance + variance)
    z[np.arange(n_seeds), :, np.arange(n_seeds)] = np.nan
    ratios = theirs.std(axis=2, ddof=1) / np.sqrt(their_variance.mean(axis=2))
    bands = {
        name: (low <= reliability) & (reliability < high) for name, (low, high) in BANDS.items()
    }
    for name, chosen in (bands | {"all": np.ones_like(reliability, bool)}).items():
        if chosen.any():
            distances = np.abs(z[chosen][~np.isnan(z[chosen])])
            yield {
                "reliability": name,
                "topics a seed": float(chosen.sum() / n_seeds),
                "rms z": float(np.sqrt(np.square(distances).mean())),
                "over 1.96": float((distances > 1.96).mean()),
                "largest z": float(distances.max()),
                "median spread / error": float(np.nanmedian(ratios[chosen])),
                "largest spread / error": float(np.nanmax(ratios[chosen])),
                "median error of the first term": float(
                    np.nanmedian(variance[chosen, 0, 0]) ** 0.5
                ),
            }


def main():
    """Fit every seed of each study, and compare all pairs."""
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=STUDIES, default=list(STUDIES))
    options.add_argument("--seeds", type=int, default=10)
    options.add_argument("--runs", type=lambda n: int(n) if n != "auto" else n, default="auto")
    options.add_argument("--resume", action="store_true", help="keep the fits that are saved")
    options = options.parse_args()
    results = Results("seeds", options)
    warnings.simplefilter("ignore")
    for study in options.parts:
        file, n_topics, formula = STUDIES[study]
        corpus = latentia.read_corpus(options.data / file)
        paths = (options.output / f"{study}.{options.runs}.{n}.model" for n in range(options.seeds))
        found = [one_seed(corpus, n_topics, formula, n, options, p) for n, p in enumerate(paths)]
        weights, reliability, estimates, seconds = zip(*found, strict=True)
        for kind in estimates[0]:
            for row in agreement(weights, np.array(reliability), [e[kind] for e in estimates]):
                results.add(study=study, intervals=kind, **row)
        fitting, estimating = np.median(seconds, axis=0)
        results.add(study=study, **{"CPU s to fit": fitting, "for effects": estimating})


if __name__ == "__main__":
    main()
