"""How often the audit refutes true and false claims, and how often equal recipes are told apart."""

from collections import Counter
from functools import partial

import numpy as np

import latentia
from benchmarks.common import Results, parser
from latentia.sentences.known_case import TwoWords
from tests.evaluation.test_recipes import rate_of_findings
from tests.sentences.audit.known import Agreeing, perplexity

#: The fits of two recipes, the deviation of each one's seeds, and the true gap, in nats a token.
RECIPES = [
    *(((n, n), (0.1, 0.1), 0) for n in (2, 3, 5, 10)),
    ((2, 8), (0.1, 0.01), 0),
    ((5, 5), (0.1, 0), 0),
    ((5, 5), (0, 0), 0),
    ((1, 4), (0.1, 0.1), 0),
    *(((n, n), (0.1, 0.1), 0.3) for n in (3, 5)),
]


def masked_cases():
    """Yield each claim's name, whether it is valid, its model, its texts and its maker."""
    small, large, tight = Agreeing(3), Agreeing(7), Agreeing(3, pull=0)

    def number(make):
        return lambda rng, texts: perplexity(make(rng), texts)

    def function(make):
        return lambda rng, _: make(rng)

    one, eight = (partial(small.by_orders, count=n) for n in (1, 8))
    yield "exact, a function, by the bet", True, large, 20, function(lambda _: large.exact)
    yield (
        "an unnamed sampler, by the bet",
        True,
        large,
        20,
        function(lambda _: large.in_order(1, 3, 0, 2)),
    )
    yield "8 random orders, a function", True, small, 5, function(eight)
    yield "a tight ELBO at a random time, a function", True, tight, 5, function(tight.by_time)
    yield "1 random order, a number", True, small, 20, number(one)
    yield "8 random orders, a number", True, small, 20, number(eight)
    yield "best order, a number", False, large, 20, number(lambda _: large.best_order)
    yield "best order, a function", False, large, 1, function(lambda _: large.best_order)
    yield "pseudo-likelihood, a function", False, large, 1, function(lambda _: large.pseudo)


def latent_outcome(seed):
    """Judge the number that a few importance samples give."""
    texts = [[0], [1]] * 40
    drawn = latentia.log_likelihood(TwoWords(), texts, "importance", n_samples=8, random_state=seed)
    return latentia.audit(
        TwoWords(), texts, claimed=drawn.perplexity, random_state=seed + 1
    ).outcome


def main():
    """Give each trial its own texts and its own seed."""
    arguments = parser(__doc__, data_required=False)
    arguments.add_argument("--trials", type=int, default=200)
    options = arguments.parse_args()
    results = Results("verdicts", options)

    def add(name, is_valid, outcomes):
        counts = Counter(outcomes)
        found = {each: counts[each] for each in ("refuted", "undecided", "upheld")}
        results.add(claim=name, valid=is_valid, trials=counts.total(), **found)

    for name, is_valid, model, n_texts, claim in masked_cases():
        pool, outcomes = model.drawn(model.exact, options.trials * n_texts), []
        for seed in range(options.trials):
            texts = pool[seed :: options.trials]
            claimed = claim(np.random.default_rng([1, seed]), texts)
            outcomes.append(
                latentia.audit(model, texts, claimed=claimed, random_state=seed).outcome
            )
        add(name, is_valid, outcomes)
    seeds = range(0, options.trials // 2, 2)
    add("a VAE's 8 importance samples, a number", True, map(latent_outcome, seeds))
    for n_fits, spreads, gap in RECIPES:
        rate = partial(rate_of_findings, n_fits, spreads, gap, 10 * options.trials)
        rates = {"found": rate(), "by_documents_alone": rate(with_seeds=False)}
        results.add(fits=n_fits, seed_deviations=spreads, gap=gap, **rates)


if __name__ == "__main__":
    main()
