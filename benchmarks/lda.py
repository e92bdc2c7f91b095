"""Held-out perplexity against fitting time, and how soon Latentia equals each peer's best."""

from threadpoolctl import threadpool_limits

from benchmarks import lda_tools
from benchmarks.common import Results, newsgroups, parser

DEFAULT, FIXED = "Latentia, defaults", "Latentia, fixed sweeps"
SWEEPS = 1000
LADDER = (20, 30, 45, 65, 100, 150, 220, 330, 500, 750, 1000)
SLOW = "tomotopy", "scikit-learn", "gensim"
MANY_TOPICS = 500  # from which topica's WarpLDA is quicker than its default sampler


def peers(train, n_topics, learned):
    """Return what fits each peer, once or in stages. The fastest are given the learned priors."""
    task, priors = (train, n_topics), (learned.doc_topic_prior.mean(), learned.topic_word_prior)
    return {
        "text2vec": lambda: [lda_tools.fit_warplda(*task, SWEEPS, *priors)],
        "topica": lambda: [lda_tools.fit_topica(*task, SWEEPS, "sparse", *priors)],
        "topica's WarpLDA": lambda: [lda_tools.fit_topica(*task, SWEEPS, "warp", *priors)],
        "tomotopy": lambda: lda_tools.fit_tomotopy(*task, sweeps=(30, 100, 300, SWEEPS)),
        "scikit-learn": lambda: [lda_tools.fit_scikit_learn(*task, passes=10)],
        "gensim": lambda: [lda_tools.fit_gensim(*task, passes=5)],
    }


def is_raced(tool, n_topics, options):
    """Return whether a peer was asked for, and suits this many topics."""
    if tool in SLOW and n_topics not in options.slow_peers_at:
        return False
    return tool not in options.without and (tool != "topica's WarpLDA" or n_topics >= MANY_TOPICS)


def race(train, test, n_topics, options, results):
    """Fit every tool, then give Latentia more and more sweeps until it has passed them all."""

    def record(tool, fit):
        perplexity = lda_tools.perplexity(fit, test, options.threads)
        row = {"passes": fit.passes, "seconds": fit.seconds, "perplexity": perplexity}
        results.add(topics=n_topics, tool=tool, **row)
        return row

    for seed in range(options.seeds):
        record(DEFAULT, learned := lda_tools.fit_latentia(train, n_topics, random_state=seed))
    tools = peers(train, n_topics, learned)
    raced = [tool for tool in tools if is_raced(tool, n_topics, options)]
    last, own = {tool: record(tool, fit) for tool in raced for fit in tools[tool]()}, []
    for sweeps in LADDER:
        fit = lda_tools.fit_latentia(train, n_topics, max_iter=sweeps, tol=0, random_state=0)
        own.append(record(FIXED, fit))
        if own[-1]["perplexity"] <= min(row["perplexity"] for row in last.values()):
            break
    for tool, row in last.items():
        seconds = next((r["seconds"] for r in own if r["perplexity"] <= row["perplexity"]), None)
        ratio = seconds and row["seconds"] / seconds
        results.add(topics=n_topics, equals=tool, after_seconds=seconds, times_sooner=ratio)


def plot(rows, topic_counts, path):
    """Draw a panel for each topic count."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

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
        axes.set(xscale="log", xlabel="CPU seconds of fitting", title=f"{n_topics:,} topics")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.25, which="both")
    panels[0].set_ylabel("Held-out perplexity (upper bound; lower is better)")
    keys = panels[0].get_legend_handles_labels()
    figure.legend(*keys, loc="outside lower center", ncols=2 * len(panels))
    figure.savefig(path, dpi=110)


def main():
    """Race at every topic count."""
    arguments = parser(__doc__)
    arguments.add_argument("--topics", type=int, nargs="+", default=[50, 200, 1000])
    arguments.add_argument("--slow-peers-at", type=int, nargs="*", default=[50])
    arguments.add_argument("--without", nargs="*", default=[], help="peers to leave out")
    arguments.add_argument("--seeds", type=int, default=1)
    options = arguments.parse_args()
    train, test = newsgroups(options.data)
    results = Results("lda", options, ["numba", "topica", "tomotopy", "scikit-learn", "gensim"])
    with threadpool_limits(1):
        for n_topics in options.topics:
            race(train, test, n_topics, options, results)
    plot(results.rows, options.topics, options.output / "lda.png")


if __name__ == "__main__":
    main()
