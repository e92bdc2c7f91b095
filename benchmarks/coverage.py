"""How often 95% intervals for planted effects hold the truth, beside two usual methods.

Each run draws four topics over 500 words that share a Zipf law, and documents whose weights are
Dirichlet, with a total of 1.5, about a mean that a treatment moves by ``EFFECTS``. A second
covariate has no effect. Lengths are one plus a Poisson count. A fitted topic is paired with the
true one that it is most like.

Embeddings are of two kinds: the mean of random vectors of a document's words, which like an encoder
has seen its text; and a noisy image of its true weights, which knows more than the words do.
"""

import json
import warnings
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

import latentia
from benchmarks.common import Results, parser

EFFECTS = np.array([0.2, -0.15, -0.05, 0.0])
TRUTH = np.column_stack([EFFECTS, np.zeros(len(EFFECTS))])  # topics × terms
FORMULA = "treatment + placebo"
N_DIMENSIONS = 64
SIZES = list(product((300, 3000), (8, 20, 100)))


def planted(n_documents, length, seed):
    """Return counts of the words that occur, the covariates, and the true topics."""
    return _drawn(n_documents, length, seed)[:3]


def _drawn(n_documents, length, seed):
    rng, zipf = np.random.default_rng([n_documents, length, seed]), 1 / np.arange(3, 503)
    phi = rng.dirichlet(40 * zipf / zipf.sum(), len(EFFECTS))
    data = pd.DataFrame(
        {"treatment": rng.integers(2, size=n_documents), "placebo": rng.normal(size=n_documents)}
    )
    theta = rng.gamma(1.5 * (1 / len(EFFECTS) + np.outer(data.treatment - 0.5, EFFECTS)))
    theta /= theta.sum(axis=1, keepdims=True)
    counts = rng.multinomial(1 + rng.poisson(length - 1, n_documents), theta @ phi)
    return csr_array(counts), data, phi, theta


def _paired(phi, fitted):
    return linear_sum_assignment(np.sqrt(phi) @ np.sqrt(fitted).T, maximize=True)[1]


def _intervals(effects):
    table = effects.to_frame().query("term != 'Intercept'")
    return table[["estimate", "lower", "upper"]].to_numpy().reshape(*TRUTH.shape, 3)


def _plain(weights, data):
    """Regress estimated weights on the covariates, with robust errors."""
    import statsmodels.api as sm

    fits = (sm.OLS(y, sm.add_constant(data.to_numpy())).fit(cov_type="HC2") for y in weights.T)
    return np.array([np.column_stack([fit.params, fit.conf_int()])[1:] for fit in fits])


def true_topics(counts, data, phi, seed, with_plain):
    """Yield the intervals of each method that is given the true topics and prior."""
    model = latentia.LDA.from_parameters(phi, 1.5 / len(phi)).set_params(n_jobs=1)
    yield (
        "Latentia, true topics",
        _intervals(latentia.estimate_effects(model, counts, FORMULA, data)),
    )
    if with_plain:
        yield "Plain regression, true topics", _plain(model.transform(counts), data)


def fitted_topics(counts, data, phi, seed, with_plain):
    """Yield the intervals of each method that starts from a default LDA fit."""
    counts, phi = counts[:, (seen := counts.sum(axis=0) > 0)], phi[:, seen]
    model = latentia.LDA(len(phi), random_state=seed, n_jobs=1).fit(counts)
    effects = latentia.estimate_effects(model, counts, FORMULA, data, random_state=seed)
    yield "Latentia, fitted topics", _intervals(effects)[order := _paired(phi, model.topic_word_)]
    if with_plain:
        yield "Plain regression, fitted topics", _plain(model.transform(counts), data)[order]


def with_embeddings(counts, data, phi, theta, seed):
    """Yield the intervals of a default LDA fit to the words and each kind of embeddings."""
    rng = np.random.default_rng(seed)
    counts, phi = counts[:, (seen := counts.sum(axis=0) > 0)], phi[:, seen]
    of_words = counts @ rng.normal(size=(counts.shape[1], N_DIMENSIONS))
    of_weights = rng.normal(theta @ rng.normal(size=(len(phi), N_DIMENSIONS)), 0.5)
    for kind, vectors in ("words", of_words), ("weights", of_weights):
        model = latentia.LDA(len(phi), random_state=seed, n_jobs=1).fit(counts, embeddings=vectors)
        both = latentia.embedded(counts, vectors)
        effects = latentia.estimate_effects(model, both, FORMULA, data, random_state=seed)
        order = _paired(phi, model.topic_word_)
        yield f"Latentia, embeddings of the {kind}", _intervals(effects)[order]


def structural(counts, data, phi, seed):
    """Yield the intervals of topica's structural topic model, by the method of composition."""
    import topica

    words = np.arange(counts.shape[1]).astype(str)
    model = topica.STM(len(phi), seed=seed)
    documents = [np.repeat(words, row).tolist() for row in counts.toarray()]
    model.fit(documents, prevalence=data.to_numpy(float), num_threads=1)
    found = topica.estimate_effect(model, data.to_numpy(float), nsims=25, seed=seed)
    order = _paired(phi[:, np.array(model.vocabulary, int)], np.asarray(model.topic_word))
    rows = [np.column_stack([each.coef, each.ci_low, each.ci_high])[1:] for each in found]
    yield "topica STM", np.array(rows)[order]


def summary(runs):
    """Summarise runs × topics × terms × (estimate, lower, upper)."""
    estimate, lower, upper = np.moveaxis(np.array(runs), -1, 0)
    covered, found = (lower <= TRUTH) & (upper >= TRUTH), (lower > 0) | (upper < 0)
    return {
        "runs": len(runs),
        "estimate of 0.2": float(estimate[:, 0, 0].mean()),
        "spread": float(estimate[:, 0, 0].std()),
        "width": float((upper - lower)[:, 0, 0].mean()),
        "covers 0.2": float(covered[:, 0, 0].mean()),
        "covers all three": float(covered[:, TRUTH != 0].mean()),
        "power at 0.2": float(found[:, 0, 0].mean()),
        "power at 0.05": float(found[:, 2, 0].mean()),
        "false alarms": float(found[:, TRUTH == 0].mean()),
        "of the unmoved topic": float(found[:, 3, 0].mean()),
    }


def main():
    """Run what has not been run yet, and summarise all."""
    options = parser(__doc__, data_required=False)
    options.add_argument("--runs", type=int, default=200)
    options.add_argument("--peer-runs", type=int, default=200, help="of the usual methods")
    options.add_argument("--parts", default="true,fitted,embeddings,stm")
    options.add_argument("--documents", type=int, help="only corpora of this size")
    options.add_argument("--resume", action="store_true", help="keep the runs that are saved")
    options = options.parse_args()
    results = Results("coverage", options, ["topica"] if "stm" in options.parts else [])
    log = options.output / "coverage.jsonl"
    if not (options.resume and log.exists()):
        log.write_text("")
    done = {tuple(json.loads(line)["job"]) for line in log.read_text().splitlines()}
    warnings.simplefilter("ignore")
    for seed, size, part in product(range(options.runs), SIZES, options.parts.split(",")):
        with_peers = seed < options.peer_runs
        if (job := (*size, seed, part)) in done or (part == "stm" and not with_peers):
            continue
        if options.documents not in (None, size[0]):
            continue
        problem = *planted(*size, seed), seed
        if part == "embeddings":
            found = with_embeddings(*_drawn(*size, seed), seed)
        elif part == "stm":
            found = structural(*problem)
        else:
            found = (true_topics if part == "true" else fitted_topics)(*problem, with_peers)
        record = {"job": job, "found": {name: each.tolist() for name, each in found}}
        with log.open("a") as stream:
            print(json.dumps(record), file=stream)
    runs = {}
    for record in map(json.loads, log.read_text().splitlines()):
        for method, intervals in record["found"].items():
            runs.setdefault((*record["job"][:2], method), []).append(intervals)
    for (n_documents, length, method), each in sorted(runs.items()):
        results.add(documents=n_documents, tokens=length, method=method, **summary(each))


if __name__ == "__main__":
    main()
