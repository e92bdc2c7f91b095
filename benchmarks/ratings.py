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

#: The planted sets' entries.
SIZES = {"planted-1m": 10**6, "planted-10m": 10**7}
#: Each peer's settings. The best of them on the held-out ratings is the one to match.
CMFREC = [
    {"k": 50, "lambda_": penalty, "scale_lam": scaled, "add_implicit_features": implicit}
    for implicit in (False, True)
    for penalty, scaled in ((0.05, True), (0.1, True), (15.0, False), (35.0, False))
]
MYFM = {"rank": 32, "n_iter": 200}


def read(name, data):
    """Return the ratings to fit, and every tenth one."""
    if name in SIZES:
        whole = planted_ratings(SIZES[name])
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
