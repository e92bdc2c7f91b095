"""An LSTM, a VAE and averaged VAEs at one budget: the claimed figures beside their brackets."""

import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import latentia
from benchmarks.common import Results, parser, ptb, timed

MODELS = {
    "LSTM": None,
    "VAE": {},
    **{
        f"L = {n_draws}, {kl} KL": {"n_draws": n_draws, "kl": kl}
        for n_draws in (2, 5)
        for kl in ("per-draw", "single")
    },
}


def measure(options, name):
    """Fit one model, and return its row."""
    warnings.filterwarnings("ignore", "Charging the KL once")
    (train, valid, test), latent = ptb(options.data), MODELS[name]
    budget = {"hidden_size": options.hidden_size, "max_epochs": options.epochs}
    budget |= {"random_state": 0, "n_jobs": options.threads, "device": options.device}
    model = latentia.LSTM(**budget) if latent is None else latentia.SentenceVAE(**budget, **latent)
    model.fit(train, valid=valid)
    model.save(options.output / f"averaging-{list(MODELS).index(name)}.model")
    if latent is None:
        return {"model": name, "exact": latentia.log_likelihood(model, test).perplexity}
    settings = {"n_samples": options.samples, "tolerance": options.tolerance}
    audit, seconds = timed(latentia.audit, model, test, n_draws=model.n_draws, **settings)
    claimed = audit.figures["averaged_single_kl"]
    return {
        "model": name,
        "kl_a_draw": claimed.details["kl"] / len(test),
        "claimed": claimed.perplexity if latent else None,
        "importance": audit.figures["averaged_importance"].perplexity,
        **{side: both.span() for side, both in audit.brackets.items()},
        "refuted": audit.refuted if latent else None,
        "seconds": seconds,
        "verdict": audit.verdict,
    }


def main():
    """Give every model the same size, epochs and seed."""
    arguments = parser(__doc__)
    arguments.add_argument("--hidden-size", type=int, default=128)
    arguments.add_argument("--epochs", type=int, default=3)
    arguments.add_argument("--samples", type=int, default=50)
    arguments.add_argument("--tolerance", type=float, default=0.005)
    arguments.add_argument("--device", default="cpu")
    arguments.add_argument("--processes", type=int, default=1, help="models to work on at once")
    options = arguments.parse_args()
    results = Results("averaging", options, ["torch"])
    with ProcessPoolExecutor(options.processes, mp_context=get_context("spawn")) as pool:
        for row in pool.map(partial(measure, options), MODELS):
            results.add(**row)
    (options.output / f"averaging-{len(MODELS) - 1}.model").replace(
        options.output / "averaged.model"
    )


if __name__ == "__main__":
    main()
