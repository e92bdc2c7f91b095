"""An LSTM, a VAE and averaged VAEs at one small budget: the claimed and the valid figures."""

import warnings

import latentia
from benchmarks.common import Results, parser, ptb

MODELS = {
    "LSTM": None,
    "VAE": {},
    **{
        f"L = {n_draws}, {kl} KL": {"n_draws": n_draws, "kl": kl}
        for n_draws in (2, 5)
        for kl in ("per-draw", "single")
    },
}


def main():
    """Give every model the same size, epochs and seed."""
    arguments = parser(__doc__)
    arguments.add_argument("--hidden-size", type=int, default=128)
    arguments.add_argument("--epochs", type=int, default=3)
    arguments.add_argument("--samples", type=int, default=50)
    options = arguments.parse_args()
    train, valid, test = ptb(options.data)
    results = Results("averaging", options, ["torch"])
    budget = {"hidden_size": options.hidden_size, "max_epochs": options.epochs}
    budget |= {"random_state": 0, "n_jobs": options.threads, "device": "cpu"}
    warnings.filterwarnings("ignore", "Charging the KL once")
    for name, latent in MODELS.items():
        model = (
            latentia.LSTM(**budget) if latent is None else latentia.SentenceVAE(**budget, **latent)
        )
        model.fit(train, valid=valid)
        best = latentia.log_likelihood(model, test, n_samples=options.samples)
        claimed = elbo = None
        if latent is not None:
            # The claimed figure and the ELBO are plain means, which need few samples.
            audit = latentia.audit(model, test, n_draws=model.n_draws, n_samples=2)
            elbo = audit.figures["averaged_elbo"].perplexity
            claimed = audit.figures["averaged_single_kl"].perplexity if latent else None
        results.add(
            model=name,
            kl_a_draw=best.details.get("kl_per_sentence"),
            claimed=claimed,
            elbo=elbo,
            tightest=best.perplexity,
        )
    model.save(options.output / "averaged.model")


if __name__ == "__main__":
    main()
