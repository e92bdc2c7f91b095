"""Planted ratings that resemble real ones."""

import numpy as np
import scipy.sparse


def _power_law(rng, size, exponent, plateau):
    weights = (np.arange(size) + plateau * size) ** -exponent
    return rng.permutation(weights / weights.sum())


def planted_ratings(n_entries, seed=0, rank=60, decay=0.6, selection=1.0, noise=0.75):
    """Return one to five stars, in no order, as a sparse matrix.

    Rows and columns grow with the entries, 150 and 270 to each on average, and their counts follow
    power laws. A rating is two offsets, a product whose kth singular value falls as k^-decay, and
    noise whose size depends on the row. Popular columns are rated higher, and with ``selection``
    rows tend to rate the columns that they like.
    """
    rng, shape = np.random.default_rng(seed), (n_entries // 150, n_entries // 270)
    activity, popularity = (
        _power_law(rng, shape[0], 0.8, 0.01),
        _power_law(rng, shape[1], 1.6, 0.05),
    )
    spectrum = np.arange(1.0, rank + 1) ** -decay
    spectrum *= 0.5 / np.linalg.norm(spectrum)
    left, right = (rng.standard_normal((size, rank), np.float32) for size in shape)
    left *= spectrum.astype(np.float32)

    def taste(rows, columns):
        parts = zip(
            *(np.array_split(at, len(at) // 50_000 + 1) for at in (rows, columns)), strict=True
        )
        return np.concatenate([np.einsum("ik,ik->i", left[i], right[j]) for i, j in parts])

    keys = np.zeros(0, np.int64)
    while len(keys) < n_entries:
        n_more = int(2.4 * (n_entries - len(keys))) + 1000
        rows = np.repeat(np.arange(shape[0]), rng.multinomial(n_more, activity))
        columns = rng.choice(shape[1], n_more, p=popularity)
        chosen = rng.logistic(size=n_more) < 2 * selection * taste(rows, columns)
        keys = np.sort(np.concatenate([keys, (rows * shape[1] + columns)[chosen]]))
        keys = keys[np.diff(keys, prepend=-1) > 0]
    rows, columns = np.divmod(rng.permutation(keys)[:n_entries], shape[1])
    fame = np.log(popularity)
    of_columns = rng.normal(0, 0.42, shape[1]) + 0.2 * (fame - popularity @ fame) / fame.std()
    values = 3.5 + rng.normal(0, 0.4, shape[0])[rows] + of_columns[columns] + taste(rows, columns)
    values += noise * rng.lognormal(0, 0.2, shape[0])[rows] * rng.standard_normal(n_entries)
    return scipy.sparse.coo_array((np.clip(np.round(values), 1, 5), (rows, columns)), shape)
