"""SoftImpute and BayesianLowRank beside cmfrec and myFM, on real ratings and on planted ones.

All run on one thread, and times are CPU seconds. A tenth of the ratings is held out.
"""

import csv
import json
import time
import warnings
from importlib.metadata import version

import numpy as np
import scipy.sparse
from threadpoolctl import threadpool_limits

import latentia
from benchmarks.common import Results, parser
from benchmarks.planted_ratings import planted_ratings

#: In the "simple" set, who rates what says nothing of tastes, and the rank is low.
PLANTED = {
    "simple-1m": {"n_entries": 10**6, "rank": 10, "decay": 0, "selection": 0},
    "planted-1m": {"n_entries": 10**6},
    "planted-10m": {"n_entries": 10**7},
}
#: Each peer's settings. The best of them on the held-out ratings is the one to match.
CMFREC = [
    {"k": 50, "lambda_": penalty, "scale_lam": scaled, "add_implicit_features": implicit}
    for implicit in (False, True)
    for scaled, penalties in ((True, (0.05, 0.08, 0.1, 0.13)), (False, (10.0, 15.0, 25.0, 35.0)))
    for penalty in penalties
]
MYFM = {"rank": 32, "n_iter": 200}
SHOWN = "rmse", "seconds", "coverage", "ndcg", "popularity_ndcg", "recall", "popularity_recall"


def read(name, data):
    """Return the ratings to fit, and every tenth one."""
    if name in PLANTED:
        whole = planted_ratings(**PLANTED[name])
    else:
        with (data / name / "ratings.csv").open(newline="") as file:
            table = np.array([row[:3] for row in list(csv.reader(file))[1:]], float)
        rows, columns = (np.unique(ids, return_inverse=True)[1] for ids in table.T[:2])
        whole = scipy.sparse.coo_array((table[:, 2], (rows, columns)))
    held = np.arange(whole.nnz) % 10 == 9
    return tuple(
        scipy.sparse.coo_array((whole.data[at], (whole.row[at], whole.col[at])), whole.shape)
        for at in (~held, held)
    )


def cpu_timed(function, *args, **kwargs):
    """Return a call's result and its CPU seconds."""
    start = time.process_time()
    return function(*args, **kwargs), time.process_time() - start


def rmse(predicted, test):
    """Return the error of predictions, which are not clipped."""
    return float(np.sqrt(np.mean((predicted - test.data) ** 2)))


def run_cmfrec(train, test, **settings):
    """Fit by its defaults: ten rounds of conjugate gradients, in single precision."""
    from cmfrec import CMF

    model = CMF(**settings, nthreads=1, precompute_for_predictions=False)
    _, seconds = cpu_timed(model.fit, scipy.sparse.coo_matrix(train))
    return {"seconds": seconds, "rmse": rmse(model.predict(test.row, test.col), test)}


def run_myfm(train, test, rank, n_iter):
    """Fit with a prior for the rows and one for the columns, and average all but five draws."""
    from myfm import MyFMRegressor

    def one_hot(part):
        places = np.column_stack([part.row, part.shape[0] + part.col]).ravel()
        layout = np.ones(len(places)), places, np.arange(0, len(places) + 1, 2)
        return scipy.sparse.csr_matrix(layout, (part.nnz, sum(part.shape)))

    model, groups = MyFMRegressor(rank=rank), list(train.shape)
    options = {"n_iter": n_iter, "n_kept_samples": n_iter - 5, "group_shapes": groups}
    _, seconds = cpu_timed(model.fit, one_hot(train), train.data, **options)
    return {"seconds": seconds, "rmse": rmse(model.predict(one_hot(test)), test)}


def remembered(folder, name, tool, run, split, settings):
    """Return a peer's figures, from an earlier run if ``folder`` has them."""
    words = (f"{key}={value}" for key, value in settings.items())
    path = folder / f"{' '.join([name, tool, version(tool), *words])}.json"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(run(*split, **settings)))
    return json.loads(path.read_text())


def run_ours(model, train, test):
    """Fit with the defaults, choosing included, and score."""
    _, seconds = cpu_timed(model.fit, train)
    return {"seconds": seconds, **model.evaluate(test)}


def tuned(folder, name, split, grid):
    """Return cmfrec's figures, each with its settings, the best first."""
    tried = [(remembered(folder, name, "cmfrec", run_cmfrec, split, each), each) for each in grid]
    return sorted(tried, key=lambda pair: pair[0]["rmse"])


def peers(folder, name, split):
    """Return the figures of cmfrec's best settings, and those of myFM."""
    grid, sampling = CMFREC, MYFM
    if name == "simple-1m":  # the peers are told the true rank
        grid, sampling = [each | {"k": 10} for each in CMFREC], MYFM | {"rank": 10}
    elif name == "planted-10m":  # their full runs would take over an hour
        best = tuned(folder, "planted-1m", read("planted-1m", None), CMFREC)[:2]
        grid, sampling = [settings for _, settings in best], {"rank": 8, "n_iter": 100}
    cmfrec = tuned(folder, name, split, grid)[0][0]
    return cmfrec, remembered(folder, name, "myfm", run_myfm, split, sampling)


def compare(results, name, options):
    """Add a row for each peer, with the model of ours that is to match it."""
    split = read(name, options.data)
    cmfrec, myfm = peers(options.output / "peers", name, split)
    for model, tool, peer in (
        (latentia.SoftImpute(n_jobs=1), "cmfrec", cmfrec),
        (latentia.BayesianLowRank(n_jobs=1), "myFM", myfm),
    ):
        ours = run_ours(model, *split)
        results.add(
            data=name,
            model=type(model).__name__,
            **{key: ours.get(key) for key in SHOWN},
            peer=tool,
            peer_rmse=peer["rmse"],
            peer_seconds=peer["seconds"],
            share_of_its_time=ours["seconds"] / peer["seconds"],
        )


def main():
    """Run ours. The peers take half an hour, so the output folder keeps their figures."""
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=["movielens", *PLANTED])
    options = arguments.parse_args()
    options.threads = 1
    results = Results("ratings", options, ["cmfrec", "myfm"])
    with threadpool_limits(1):
        with warnings.catch_warnings(action="ignore"):  # this loads the kernels
            latentia.BayesianLowRank(max_iter=2).fit(planted_ratings(70_000)).predict(0, 0)
        for name in options.sets:
            compare(results, name, options)


if __name__ == "__main__":
    main()
