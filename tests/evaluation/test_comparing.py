import copy
import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import latentia
from latentia import (
    LDA,
    PLSA,
    Corpus,
    LatentiaError,
    LatentiaWarning,
    Mixture,
    Unigram,
    choose_topics,
    compare,
    log_likelihood,
)
from latentia.core.brackets.interface import Budget
from latentia.core.brackets.result import Bracket
from latentia.core.estimate import Estimate, Event
from latentia.evaluation import settling
from latentia.evaluation.differences import Difference
from latentia.evaluation.settling import Entry
from tests.checkpoints import FROZEN
from tests.oracles import plant


@pytest.fixture(scope="module")
def planted():
    counts = plant(4, 100, 300, 40, 0.1, seed=0)[1]
    models = {k: LDA(k, random_state=0).fit(counts[:240]) for k in (2, 4)}
    return models, counts[:240], counts[240:]


def test_the_interval_is_students_for_documents_of_one_length():
    rng = np.random.default_rng(0)
    first, second = rng.normal(-50, 9, (2, 12))
    found = Difference.of(first, second, np.full(12, 10))
    expected = stats.ttest_rel(first, second).confidence_interval()
    assert (found.low, found.high) == pytest.approx(np.array(expected) / 10 / np.log(2))


def test_the_interval_covers_the_truth_as_often_as_it_says():
    rng, n_covered, n_trials = np.random.default_rng(0), 0, 1500
    for _ in range(n_trials):
        lengths = rng.integers(1, 200, 80)
        gaps = lengths * rng.normal(0.1, 0.3, 80) * np.log(2)  # a document's tokens move together
        found = Difference.of(gaps, np.zeros(80), lengths)
        n_covered += found.low < 0.1 < found.high
    assert n_covered / n_trials == pytest.approx(0.95, abs=4 * (0.05 * 0.95 / n_trials) ** 0.5)


def test_models_are_ranked_beside_the_unigram_baseline(planted):
    models, train, test = planted
    table = compare(models.values(), test)
    assert [row.name for row in table] == ["LDA, 4 topics", "LDA, 2 topics", "unigram baseline"]
    assert table.settled
    assert table[2].estimate.total == pytest.approx(Unigram().fit(train).score(test))
    assert table[1].behind.bits == pytest.approx(
        table[1].estimate.bits_per_token - table[0].estimate.bits_per_token
    )
    assert len(table.differences) == 3
    assert not any(each.within_noise for each in table.differences.values())
    assert "lower bound (particle)" in str(table)
    assert json.loads(json.dumps(table.to_dict()))["models"][0]["n_unknown"] == 0


def test_twins_and_a_single_document_are_within_noise(planted):
    models, _, test = planted
    table = compare([models[4], models[4]], test)
    assert (table[1].behind.within_noise, table.settled) == (True, False)
    assert "within noise" in str(table)
    assert all(each.within_noise for each in compare(models, test[:1]).differences.values())


def test_a_sampled_row_has_a_bracket_that_the_intervals_allow_for(planted):
    models, _, test = planted
    best, _, baseline = table = compare(models, test)
    assert best.bracket.lower.total < best.estimate.total < best.bracket.upper.total
    assert (best.bracket.width <= 0.01, baseline.bracket.width) == (True, 0)
    plain = Difference.of(best.estimate.per_document, baseline.estimate.per_document, test.sum(1))
    assert baseline.behind.low < plain.low < plain.high < baseline.behind.high
    assert best.bracket.span() in str(table)
    assert table.to_frame()["most_perplexity"][0] == best.bracket.lower.perplexity


def loose(name, likelihood, least_slack):
    """An entry whose lower bound is as far below the truth as the tolerance lets it be."""
    known = Estimate(likelihood, "lower_bound", "particle", Event("", 50, 500, True))

    def bracketing(budget):
        lower = replace(known, per_document=likelihood - max(least_slack, 9 * budget.tolerance))
        return Bracket(lower, replace(known, kind="upper_bound"), lower)

    return Entry(name, known, bracketing)


def test_brackets_narrow_until_a_loose_bound_takes_its_true_place():
    truth, lengths = np.random.default_rng(0).normal(-40, 5, 50), np.full(50, 10.0)
    exact = Estimate(truth - 0.2, "exact", "exact", Event("", 50, 500, True))

    def outcome(least_slack):
        entries = [loose("better", truth, least_slack), Entry("worse", exact)]
        settling.settle(entries, lengths, Budget(0.1))
        (pair,) = settling.ranked_pairs(entries)
        return pair[0].name, settling.difference(*pair, lengths)

    name, gap = outcome(0)
    assert (name, gap.settled, gap.within_noise) == ("better", True, False)
    with pytest.warns(LatentiaWarning, match="bounds of better have not settled"):
        name, gap = outcome(0.5)
    assert (name, gap.settled, gap.within_noise) == ("worse", False, True)


@pytest.mark.parametrize(
    ("n_samples", "rise", "misses_mass", "is_kept"),
    [(400, 0, False, False), (10, 0, False, True), (10, 1, False, False), (10, 0, True, False)],
)
def test_a_withheld_bound_undoes_an_earlier_one_that_had_less_evidence(
    n_samples, rise, misses_mass, is_kept
):
    def figure(value, n_samples):
        event, details = Event("", 5, 50, True), {"n_samples": n_samples}
        return Estimate(np.full(5, value), "lower_bound", "particle", event, details=details)

    first, later = figure(-20.0, 100), figure(rise - 20.0, n_samples)
    withheld = Bracket(later, None, later, "tail", misses_mass)
    results = iter([Bracket(first, figure(-19.9, 100), first), withheld])
    entry = Entry("sampled", first, lambda _: next(results))
    for _ in range(2):
        entry.narrow(Budget(0.01))
    assert (entry.upper is not None) == is_kept


@pytest.mark.parametrize(("error", "settled"), [(0.1, True), (1, False)])
def test_a_one_sided_figure_settles_nothing_within_its_own_error(error, settled):
    event = Event("", 5, 50, True)
    elbo = Entry("elbo", Estimate(np.full(5, -20.0), "lower_bound", "elbo", event, 0, error))
    exact = Entry("exact", Estimate(np.full(5, -20.2), "exact", "exact", event))
    assert settling.difference(elbo, exact, np.full(5, 10.0)).settled == settled


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 9))]
)
def test_a_spoiled_encoder_does_not_change_the_ranking(sentences, lstm, vae, seed):
    """The likelihood does not depend on the encoder, and the encoder's own bound does."""
    stored, rng = vae.to_stored(), np.random.default_rng(seed)
    bias = np.array([rng.choice([-4, 4]), -3], np.float32)
    spoiled = copy.deepcopy(vae)
    spoiled._restore(vae._export()[0], stored.arrays | {"to_posterior.bias": bias})
    test = sentences[:30]
    good, bad = (log_likelihood(model, test).total for model in (vae, spoiled))
    tables = [compare({"vae": m, "lstm": lstm}, test, random_state=seed) for m in (vae, spoiled)]
    assert bad < tables[0][-1].estimate.total < good
    assert [row.name for row in tables[0]] == [row.name for row in tables[1]]
    first, second = (next(row.bracket for row in t if row.name == "vae") for t in tables)
    assert max(first.lower.total, second.lower.total) < min(first.upper.total, second.upper.total)
    with pytest.warns(LatentiaWarning, match="have not settled"):
        early = compare([spoiled, lstm], test, max_samples=8)
    assert not early.settled
    assert "may not be the true one" in str(early)


def test_a_bound_that_cannot_be_tightened_gives_a_warning(planted):
    with pytest.warns(LatentiaWarning, match="more samples do not tighten"):
        assert not compare(planted[0], planted[2], "elbo").settled


def test_different_events_are_refused_with_what_would_help(sentences, lstm):
    lda = LDA(3, random_state=0).fit(sentences)
    small, plsa = LDA(3).fit(Corpus(sentences, max_words=9)), PLSA(3).fit(sentences)
    spaced = LDA(3).fit(Corpus(sentences, tokenizer="whitespace"))
    new = [*sentences[:30], "Cat, zebra"]
    for other, remedy, options in [
        (small, "vocabularies differ.*open vocabulary", {"open_vocabulary": True}),
        (lstm, "told the lengths.*open vocabulary", {"open_vocabulary": True}),
        (plsa, "document_completion for all", {"method": "document_completion"}),
    ]:
        with pytest.raises(LatentiaError, match=remedy):
            compare([lda, other], new)
        table = compare([lda, other], new, **options)
        assert (len(table), len({row.estimate.event for row in table})) == (3, 1)
    with pytest.raises(LatentiaError, match="different tokenizers"):
        compare([lda, spaced], new, open_vocabulary=True)
    with pytest.raises(LatentiaError, match="no probability and no bound"):
        compare([plsa], new, "fold_in")


def test_sentence_models_have_a_baseline_of_their_own_event(sentences, lstm, vae):
    table = compare([lstm, vae], sentences[:40])
    assert table[-1].name == "unigram baseline"
    counts = Corpus([f"{line} END" for line in sentences], tokenizer="whitespace")
    expected = log_likelihood(Unigram().fit(counts), counts[:40])
    assert table[-1].estimate.perplexity == pytest.approx(expected.perplexity, rel=0.02)


@pytest.mark.parametrize("kind", ["lda", "lstm"])
def test_a_model_stored_without_its_word_counts_is_compared_too(kind):
    model = latentia.load(FROZEN / f"{kind}.format1.model")
    assert len(compare([model], [model.vocabulary_[2:5], model.vocabulary_[3:6]])) == 2


def test_the_command_prints_the_table(run, write, texts, tmp_path):
    posts, files = write("posts.txt", "\n".join(texts)), [tmp_path / "a", tmp_path / "b"]
    run("fit", "lda", posts, "-o", files[0], "--topics", 3)
    run("fit", "mixture", posts, "-o", files[1], "--topics", 2, "--max-words", 12)
    assert "--open-vocabulary" in run("compare", *files, "--on", posts, status=2).err
    result = json.loads(run("compare", *files, "--on", posts, "--open-vocabulary", "--json").out)
    assert [each["name"] for each in result["models"]] == [*map(str, files), "unigram baseline"]
    alone = json.loads(run("score", files[1], posts, "--open-vocabulary", "--json").out)
    assert alone["total"] == result["models"][1]["total"]
    assert "unigram baseline" in run("compare", files[0], "--on", posts).out


@pytest.mark.parametrize("truth", [5, 10, pytest.param(20, marks=pytest.mark.slow)])
def test_auto_lands_near_the_true_number_of_topics(truth):
    counts = plant(truth, 400, 30 * truth + 200, 50, 0.1, seed=truth)[1]
    lda = choose_topics(LDA(random_state=0), counts)
    assert abs(lda.n_components - truth) <= 0.3 * truth
    assert lda.n_components == min(
        row["n_topics"] for row in lda.topic_choice_ if row["within_noise"]
    )
    np.testing.assert_array_equal(
        lda.topic_word_, LDA(lda.n_components, random_state=0).fit(counts).topic_word_
    )


def test_auto_is_not_misled_by_a_large_fit_that_leaves_topics_empty():
    rng = np.random.default_rng(1)
    phi = rng.dirichlet(np.full(500, 0.03), 5)
    mixes = rng.dirichlet(np.full(5, 0.3), 600) @ phi
    counts = rng.multinomial(rng.poisson(50, 600), mixes / mixes.sum(axis=1, keepdims=True))
    lda = choose_topics(LDA(random_state=1), counts)
    assert max(row["n_topics"] - row["n_used"] for row in lda.topic_choice_) > 16
    assert lda.n_components in (5, 6)


@pytest.mark.parametrize("kind", ["lda", "plsa", "mixture"])
def test_a_list_of_counts_shows_its_curve_and_keeps_it(run, write, texts, tmp_path, kind):
    posts, model = write("posts.txt", "\n".join(texts * 3)), tmp_path / "model"
    printed = run("fit", kind, posts, "-o", model, "--topics", "6,1,3").out
    assert [line.split()[0] for line in printed.splitlines() if "chosen" in line] == ["3"]
    shown = json.loads(run("show", model, "--json").out)
    assert [row["n_topics"] for row in shown["topic_choice"]] == [1, 3, 6]
    assert (len(shown["topics"]), shown["training"]["n_documents"]) == (3, 180)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "posts.txt"]


def test_a_choice_that_cannot_be_made_says_so(texts):
    with pytest.warns(LatentiaWarning, match="more may be better"):
        choose_topics(LDA(random_state=0), texts, [1, 2])
    for arguments, message in [
        ((LDA(), texts[:5]), "too few"),
        ((LDA(), texts, "best"), '"auto" or a list'),
        ((LDA(), texts, [0, 2]), "whole number"),
        ((Unigram(), texts), "no number of topics"),
    ]:
        with pytest.raises(LatentiaError, match=message):
            choose_topics(*arguments)


def test_seeds_of_one_recipe_are_called_that(texts):
    models = {f"seed {n}": Mixture(2, random_state=n).fit(texts) for n in (0, 1)}
    models["larger"] = Mixture(3, random_state=0).fit(texts)
    models["less text"] = Mixture(2, random_state=0).fit(texts[:45])
    table = compare(models, texts)
    assert table.to_dict()["recipes"] == [["seed 0", "seed 1"], ["larger"], ["less text"]]
    gap = abs(np.subtract(*(models[f"seed {n}"].score(texts) for n in (0, 1))))
    bits = gap / np.log(2) / table.event.n_tokens
    assert "ranks these fits, not their recipes" in repr(table)
    assert f"seed 0 and seed 1 are fits of one recipe, and span {bits:.4f}" in repr(table)
    assert "recipe" not in repr(compare([models["larger"]], texts))
