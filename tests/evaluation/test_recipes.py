"""Several seeds of one recipe, ranked as one."""

import json
import math

import numpy as np
import pytest
from scipy import stats

from latentia import LDA, DeclaredScores, LatentiaError, LatentiaWarning, Mixture, compare
from latentia.evaluation.differences import Difference, reach_of_seeds
from tests.oracles import plant

BITS = 1 / math.log(2)


def simulated(rng, n_fits, spreads, gap=0.0, n_documents=40):
    """Return two recipes' log probabilities. Seeds, documents and their pairs all have effects."""
    lengths = rng.integers(5, 60, n_documents).astype(float)
    recipes = []
    for n, spread, mean in zip(n_fits, spreads, (gap, 0), strict=True):
        rates = mean + rng.normal(0, spread, (n, 1)) + rng.normal(0, 0.05, n_documents)
        recipes.append((rates + rng.normal(0, 0.02, (n, n_documents)) - 5) * lengths)
    return recipes, lengths


def rate_of_findings(n_fits, spreads, gap=0.0, n_trials=600, with_seeds=True):
    rng, n_found = np.random.default_rng(0), 0
    for _ in range(n_trials):
        recipes, lengths = simulated(rng, n_fits, spreads, gap)
        bits = (list(BITS * each.sum(1) / lengths.sum()) for each in recipes)
        seeds = reach_of_seeds(*bits) if with_seeds else 0
        means = (each.mean(0) for each in recipes)
        n_found += not Difference.of(*means, lengths, seeds).within_noise
    return n_found / n_trials


@pytest.mark.parametrize(
    ("n_fits", "spreads"),
    [
        ((2, 2), (0.1, 0.1)),
        ((2, 8), (0.1, 0.01)),
        ((3, 3), (0.02, 0.02)),
        ((5, 5), (0.1, 0)),
        ((5, 5), (0, 0)),
        ((1, 4), (0.1, 0.1)),
    ],
)
def test_equal_recipes_are_told_apart_at_most_one_time_in_twenty(n_fits, spreads):
    assert rate_of_findings(n_fits, spreads) <= 0.05 + 3 * math.sqrt(0.05 * 0.95 / 600)


def test_the_documents_alone_would_mislead_and_a_real_gap_is_still_found():
    assert rate_of_findings((5, 5), (0.1, 0.1), with_seeds=False, n_trials=200) > 0.5
    assert rate_of_findings((5, 5), (0.1, 0.1), gap=0.3, n_trials=200) > 0.9


def declared(rate):
    return DeclaredScores([-10 * rate] * 4, "exact")


def test_against_a_fixed_model_the_interval_is_students_over_the_seeds():
    rates = np.array([1.0, 1.2, 1.1, 1.5])
    texts = [f"{n} b c d e f g h i" for n in range(4)]
    table = compare({"seeds": list(map(declared, rates)), "fixed": declared(2)}, texts)
    expected = stats.ttest_1samp(BITS * (2 - rates), 0).confidence_interval()
    found = table.differences["seeds", "fixed"]
    assert (found.low, found.high) == pytest.approx(expected)
    assert table[0].estimate.bits_per_token == pytest.approx(BITS * rates.mean())
    assert table[0].seed_deviation == pytest.approx(BITS * rates.std(ddof=1))
    assert [fit.name for fit in table[0].fits] == [f"seeds[{n}]" for n in range(4)]
    assert table.to_frame()["n_fits"].tolist() == [4, 1]
    assert "mean over 4 fits" in table.methods().text


@pytest.fixture(scope="module")
def planted():
    counts = plant(4, 60, 160, 30, 0.1, seed=0)[1]
    fits = {k: [LDA(k, random_state=n).fit(counts[:130]) for n in range(3)] for k in (2, 4)}
    return fits, counts[130:]


def test_a_group_of_sampled_figures_is_bracketed(planted):
    fits, test = planted
    table = compare(list(fits.values()), test, "particle")
    assert [row.name for row in table] == ["LDA, 4 topics", "LDA, 2 topics", "unigram baseline"]
    assert table.settled
    best = table[0]
    for side in ("lower", "upper"):
        totals = [getattr(fit.bracket, side).total for fit in best.fits]
        assert getattr(best.bracket, side).total == pytest.approx(np.mean(totals))
    assert "allow for other seeds" in str(table)
    assert "not their recipes" not in str(table)


def test_seeds_that_are_given_one_by_one_are_ranked_by_recipe_too(texts):
    fits = [Mixture(2, random_state=n).fit(texts) for n in (0, 1, 2, 0)]
    other = Mixture(3, random_state=0).fit(texts)
    table = compare({f"seed {n}": fit for n, fit in enumerate(fits)} | {"other": other}, texts)
    asked = compare({"recipe of seed 0": fits[:3], "other": other}, texts)
    assert len(table) == 6
    assert table.by_recipe.differences == asked.differences  # the repeated seed counts once
    assert "By recipe" in str(table)
    assert "For other there is one fit" in str(asked)
    assert asked.by_recipe is None


def test_a_group_that_would_mislead_is_refused_or_named(texts):
    first, again = (Mixture(2, random_state=0).fit(texts) for _ in range(2))
    one = declared(1)
    bounds = [DeclaredScores([-9.0] * len(texts), f"{side}_bound") for side in ("lower", "upper")]
    for group, cause in (
        ([first, again], r"a\[0\] and a\[1\] are the same fit"),
        ([one, one], "the same fit"),
        ([], "is empty"),
        (bounds, "lower and upper bounds"),
    ):
        with pytest.raises(LatentiaError, match=cause):
            compare({"a": group}, texts)
    with pytest.warns(LatentiaWarning, match="differ in their n_components"):
        compare({"a": [first, Mixture(3, random_state=1).fit(texts)]}, texts)


def test_the_command_takes_groups(run, write, texts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("texts.txt", "\n".join(texts))
    for k, seed in np.ndindex(2, 2):
        Mixture(k + 2, random_state=seed).fit(texts).save(f"k{k}-{seed}.model")
    groups = "--group two=k0-*.model --group three=k1-0.model,k1-1.model"
    line = f"compare --on texts.txt {groups} --json --record made.json"
    rows = json.loads(run(*line.split()).out)["models"]
    fits = {row["name"]: [fit["name"] for fit in row["fits"]] for row in rows}
    assert (fits["two"], len(fits["three"])) == (["k0-0.model", "k0-1.model"], 2)
    run("repeat", "made.json")
    for group, cause in (
        ("k0-0.model", "a name and files"),
        ("a=none*", "no file matches"),
        ("a=k0-0.model,k0-*", "a file twice"),
        ("a=k0-0.model --group a=k0-1.model", "used twice"),
    ):
        assert cause in run(*f"compare --on texts.txt --group {group}".split(), status=2).err
