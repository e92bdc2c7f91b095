"""Held-out perplexity against fitting time, for Latentia, tomotopy, scikit-learn and gensim."""

from benchmarks import lda_tools
from benchmarks.common import Results, newsgroups, parser

DEFAULT, REFERENCE = "Latentia, defaults", "tomotopy, default priors"


def fits(train, n_topics, options):
    """Yield each tool's name with each of its fits."""
    task = train, n_topics, options.threads
    for seed in range(options.seeds):
        yield DEFAULT, lda_tools.fit_latentia(*task, random_state=seed)
    for sweeps in (30, 100, 300, 1000):
        fit = lda_tools.fit_latentia(*task, max_iter=sweeps, tol=0, random_state=0)
        yield "Latentia, fixed sweeps", fit
    for fit in lda_tools.fit_tomotopy(*task, sweeps=(30, 100, 300, 1000), eta=0.01):
        yield REFERENCE, fit
    for eta in options.etas if n_topics == options.topics[0] else ():
        for fit in lda_tools.fit_tomotopy(*task, sweeps=(100, 300, 1000), eta=eta):
            yield f"tomotopy, eta {eta}", fit
    for passes in (3, 10):
        yield "scikit-learn", lda_tools.fit_scikit_learn(*task, passes)
    for passes in (1, 5):
        yield "gensim", lda_tools.fit_gensim(*task, passes)


def plot(rows, topic_counts, path):
    """Draw a panel for each topic count."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullFormatter, StrMethodFormatter

    figure = Figure(figsize=(5.5 * len(topic_counts), 5), layout="constrained")
    panels = figure.subplots(1, len(topic_counts), squeeze=False)[0]
    tools = list(dict.fromkeys(row["tool"] for row in rows if "tool" in row))
    for axes, n_topics in zip(panels, topic_counts, strict=True):
        for number, tool in enumerate(tools):
            own = [row for row in rows if (row["topics"], row.get("tool")) == (n_topics, tool)]
            look = {"marker": "*", "markersize": 13, "linestyle": "", "zorder": 3}
            axes.plot(
                [row["seconds"] for row in own],
                [row["perplexity"] for row in own],
                label=tool,
                color=f"C{number}",
                **(look if tool == DEFAULT else {"marker": "o", "markersize": 4}),
            )
        axes.set(xscale="log", xlabel="Seconds of fitting", title=f"{n_topics} topics")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.25, which="both")
    panels[0].set_ylabel("Held-out perplexity (upper bound; lower is better)")
    keys = panels[0].get_legend_handles_labels()
    figure.legend(*keys, loc="outside lower center", ncols=2 * len(panels))
    figure.savefig(path, dpi=110)


def main():
    """Run every tool at every topic count."""
    arguments = parser(__doc__)
    arguments.add_argument("--topics", type=int, nargs="+", default=[50, 200])
    arguments.add_argument(
        "--etas", type=float, nargs="*", default=[0.02, 0.04, 0.08], help="first topic count only"
    )
    arguments.add_argument("--seeds", type=int, default=3)
    options = arguments.parse_args()
    train, test = newsgroups(options.data)
    results = Results("lda", options, ["numba", "tomotopy", "scikit-learn", "gensim"])
    for n_topics in options.topics:
        seconds = {}
        for tool, fit in fits(train, n_topics, options):
            seconds.setdefault(tool, []).append(fit.seconds)
            results.add(
                topics=n_topics,
                tool=tool,
                passes=fit.passes,
                seconds=fit.seconds,
                perplexity=lda_tools.perplexity(fit, test, options.threads),
            )
        ratio = seconds[REFERENCE][-1] / max(seconds[DEFAULT])
        results.add(topics=n_topics, tomotopy_time_over_slowest_default_fit=ratio)
    plot(results.rows, options.topics, options.output / "lda.png")


if __name__ == "__main__":
    main()
