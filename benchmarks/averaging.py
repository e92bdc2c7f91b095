"""An LSTM, a VAE and averaged VAEs at one budget: the claimed figures beside their brackets."""

import shutil
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import latentia
from benchmarks.common import Results, cpu_timed, parser, ptb

MODELS = {
    "LSTM": None,
    "VAE": {},
    **{
        f"L = {n_draws}, {kl} KL": {"n_draws": n_draws, "kl": kl}
        for n_draws in (2, 5)
        for kl in ("per-draw", "single")
    },
}


def fitted(options, name, train, valid):
    """Fit one model and save it, or reuse the one that an earlier run saved."""
    path, latent = options.output / f"averaging-{list(MODELS).index(name)}.model", MODELS[name]
    if options.reuse and path.exists():
        return latentia.load(path)
    budget = {"hidden_size": options.hidden_size, "max_epochs": options.epochs}
    budget |= {"random_state": 0, "n_jobs": options.threads, "device": options.device}
    model = latentia.LSTM(**budget) if latent is None else latentia.SentenceVAE(**budget, **latent)
    model.fit(train, valid=valid).save(path)
    return model


def measure(options, name):
    """Return one model's row."""
    warnings.filterwarnings("ignore", "Charging the KL once")
    train, valid, test = ptb(options.data)
    model, test = fitted(options, name, train, valid), test[:: options.every]
    if MODELS[name] is None:
        return {"model": name, "exact": latentia.log_likelihood(model, test).perplexity}
    settings = {"n_samples": options.samples, "tolerance": options.tolerance}
    audit, seconds = cpu_timed(latentia.audit, model, test, n_draws=model.n_draws, **settings)
    claimed = audit.figures["averaged_single_kl"]
    return {
        "model": name,
        "kl_a_draw": claimed.details["kl"] / len(test),
        "claimed": claimed.perplexity,
        "elbo": audit.figures["averaged_elbo"].perplexity,
        **{side: both.span() for side, both in audit.brackets.items()},
        "refuted": audit.refuted,
        "percent_too_low": audit.overclaim and 100 * audit.overclaim,
        "faults": len(audit.faults),
        "cpu_seconds": seconds,
        "verdict": audit.verdict,
    }


def main():
    """Give every model the same size, epochs and seed."""
    arguments = parser(__doc__)
    arguments.add_argument("--hidden-size", type=int, default=128)
    arguments.add_argument("--epochs", type=int, default=3)
    arguments.add_argument("--samples", type=int, default=16)
    arguments.add_argument("--tolerance", type=float, default=0.01)
    arguments.add_argument("--device", default="cpu")
    arguments.add_argument("--processes", type=int, default=1, help="models to work on at once")
    arguments.add_argument(
        "--every", type=int, default=1, help="score one test sentence in so many"
    )
    arguments.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    arguments.add_argument("--reuse", action="store_true", help="the models in the output folder")
    options = arguments.parse_args()
    results = Results("averaging", options, ["torch"])
    with ProcessPoolExecutor(options.processes, mp_context=get_context("spawn")) as pool:
        for row in pool.map(partial(measure, options), options.models):
            results.add(**row)
    if (last := options.output / f"averaging-{len(MODELS) - 1}.model").exists():
        shutil.copy(last, options.output / "averaged.model")  # for the compression benchmark


if __name__ == "__main__":
    main()
