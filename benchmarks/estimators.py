"""Every way to score one LDA model, and what 30 times the particles gain."""

import latentia
from benchmarks.common import Results, newsgroups, parser, timed


def main():
    """Score default fits on the newsgroups test counts."""
    arguments = parser(__doc__)
    arguments.add_argument("--topics", type=int, nargs="+", default=[50, 200])
    options = arguments.parse_args()
    train, test = newsgroups(options.data)
    results = Results("estimators", options, ["numba"])
    for n_topics in options.topics:
        lda = latentia.LDA(n_topics, n_init=1, random_state=0, n_jobs=options.threads).fit(train)
        particles = latentia.log_likelihood(lda, test[:5], "particle").details["n_samples"]
        default = None
        for method, n_samples in (
            ("particle", particles),
            ("particle", 30 * particles),
            ("elbo", None),
            ("fold_in", None),
        ):
            latentia.log_likelihood(lda, test[:5], method)
            estimate, seconds = timed(
                latentia.log_likelihood, lda, test, method, n_samples=n_samples
            )
            default = default or estimate.perplexity
            results.add(
                topics=n_topics,
                method=method,
                particles=n_samples,
                kind=estimate.kind,
                perplexity=estimate.perplexity,
                percent_from_default=100 * (estimate.perplexity / default - 1),
                seconds=seconds,
            )


if __name__ == "__main__":
    main()
