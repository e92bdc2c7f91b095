"""How often a column is stopped for a code such as -99: when it has none, and when it has some."""

import numpy as np

from benchmarks.common import parser
from latentia.io.types.codes import outlying_codes

SIZES = (20, 100, 500, 3000)
N_COLUMNS = 100  # of each kind and size
SHARE = 0.04  # of the cells, that hold a code

#: Each kind of column: how to draw it, and the sets of codes that surveys give it.
KINDS = {
    "age, even, 18-65": (lambda r, n: r.integers(18, 66, n), [[-99], [99], [999], [97, 98, 99]]),
    "age, even, 18-88": (lambda r, n: r.integers(18, 89, n), [[-1], [-9, -8, -1], [999]]),
    "age, even, 18-99": (lambda r, n: r.integers(18, 100, n), [[-99], [998, 999]]),
    "age, skewed": (lambda r, n: np.minimum(18 + r.gamma(3, 8, n), 99).round(), [[-9], [999]]),
    "scale 1-5": (lambda r, n: r.integers(1, 6, n), [[9], [8, 9], [-1], [-9, -8, -1], [88], [99]]),
    "scale 1-7": (lambda r, n: 1 + r.binomial(6, 0.6, n), [[9], [-1], [77, 88, 99]]),
    "scale 0-10": (lambda r, n: r.binomial(10, 0.5, n), [[77, 88, 99], [-9, -8], [98]]),
    "scale 1-9": (lambda r, n: 1 + r.binomial(8, 0.5, n), [[99]]),
    "scale -3-3": (lambda r, n: r.integers(-3, 4, n), [[-99], [99]]),
    "yes or no": (lambda r, n: r.integers(0, 2, n), [[9], [-9], [99]]),
    "children": (lambda r, n: r.poisson(1.5, n), [[99], [-9]]),
    "skewed counts": (lambda r, n: r.negative_binomial(0.4, 0.05, n), [[-99], [9999]]),
    "very skewed counts": (lambda r, n: np.floor(r.lognormal(0.5, 1.5, n)), [[-99], [99999]]),
    "power-law counts": (lambda r, n: r.zipf(2.2, n), [[-9]]),
    "income": (lambda r, n: r.lognormal(10.3, 0.8, n).round(-2), [[-9, -8, -1], [9999999]]),
    "year": (lambda r, n: r.integers(1950, 2025, n), [[9999], [-99], [99]]),
    "price": (lambda r, n: r.choice([19, 49, 99, 149, 299, 499, 999], n), [[-99]]),
    "per cent": (lambda r, n: (100 * r.beta(2, 3, n)).round(), [[999], [-1]]),
    "temperature": (lambda r, n: r.normal(12, 7, n).round(), [[-99], [999.9]]),
    "standard score": (lambda r, n: r.normal(0, 1, n).round(2), [[-99], [99], [-9]]),
    "change": (lambda r, n: r.poisson(3, n) - r.poisson(1, n), [[-99]]),
    "hours": (lambda r, n: r.choice([0, 20, 35, 38, 40, 45, 50, 60, 66], n), [[-8], [998, 999]]),
    "returns": (lambda r, n: (3 * r.standard_t(3, n)).round(), [[-999]]),
    "growth": (lambda r, n: r.normal(4, 2, n).round(1), [[-99.9]]),
    "days ill": (lambda r, n: r.geometric(0.5, n) - 1, [[88]]),
    "dose": (lambda r, n: r.choice([0, 1, 2, 4, 8], n), [[99]]),
}


def main() -> None:
    """Print the share of clean columns that are stopped, and of coded ones that are found."""
    parser(__doc__, data_required=False).parse_args()
    rng = np.random.default_rng(2)
    print(f"{'Rows':44}", *(f"{size:>6}" for size in SIZES))
    alarms, finds = [], []
    for name, (draw, sets) in KINDS.items():
        for codes in ([], *sets):
            shares = []
            for size in SIZES:
                n_stopped = 0
                for _ in range(N_COLUMNS):
                    column = draw(rng, size).astype(float)
                    if codes:
                        n_coded = max(1, round(SHARE * size))
                        column[:n_coded] = rng.choice(codes, n_coded)
                    n_stopped += bool(outlying_codes(column))
                shares.append(n_stopped / N_COLUMNS)
            (finds if codes else alarms).append(shares)
            print(f"{name:22}{codes or 'clean'!s:22}", *(f"{share:6.1%}" for share in shares))
    for label, rows in (("Clean columns stopped", alarms), ("Coded columns found", finds)):
        print(f"{label:44}", *(f"{share:6.1%}" for share in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
