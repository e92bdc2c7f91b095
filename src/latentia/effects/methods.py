"""Say how effects were estimated, in sentences for a methods paragraph."""

from latentia.core.methods import in_words
from latentia.effects.averages import Kind
from latentia.effects.coded.correction.coded_fit import SCOPES, CodedFit
from latentia.effects.coded.correction.predicting import N_FOLDS
from latentia.effects.coded.methods import describe_codes
from latentia.effects.fit import Fit
from latentia.effects.refits.topic_fit import TopicFit

#: Why documents are left out. Those that a split sets aside have a sentence of their own.
_REASONS = {
    "empty": "with no word that the model knows",
    "missing": "with a missing value",
    "zero_weight": "with a weight of 0",
}


def describe_regression(fit: Fit) -> str:
    """Return the sentences on the documents, the formula, the weights and the clusters."""
    sample = fit.sample
    covariates = sample.covariates
    sentences = [
        f"We regressed each {fit.outcomes.measure} on “{fit.scenarios.terms.formula.text}” by "
        f"least squares, in {sample.n_documents:,} documents."
    ]
    reasons = [f"{n:,} {why}" for key, why in _REASONS.items() if (n := sample.left_out.get(key))]
    if reasons:
        sentences.append(f"We left out {in_words(reasons)}.")
    used = filter(None, (*sample.table, covariates.cluster, covariates.weight))
    for name in dict.fromkeys(used):
        if codes := covariates.table.rules.codes_in(name):
            sentences.append(f"In “{name}”, {in_words(codes)} counted as missing.")
    if covariates.weight is not None:
        sentences.append(f"Documents had the survey weights in “{covariates.weight}”.")
    if len(sample.rows) > sample.n_documents:
        sentences.append(
            f"Their {len(sample.rows):,} passages were weighted so that each document counted once."
        )
    if covariates.cluster is not None:
        clusters = f"{sample.n_clusters:,} clusters"
        sentences.append(f"The documents fell by “{covariates.cluster}” into {clusters}.")
    if any(each.kind is Kind.AVERAGE for each in fit.estimands):
        sentences.append("Where terms interact, an average effect is the mean of each document's.")
    if fit.scenarios.numbers():
        sentences.append("Any predicted curve that left the range 0 to 1 was refitted within it.")
    return " ".join(sentences)


def describe_topic_effects(fit: TopicFit) -> str:
    """Return the sentences on effects on topics, which follow those on the model."""
    is_clustered = fit.sample.n_clusters < len(fit.sample.rows)
    errors = "cluster-robust (CR2)" if is_clustered else "robust (HC2)"
    sentences = [
        _measuring(fit),
        describe_regression(fit),
        f"Standard errors were {errors}, and {100 * fit.level:g}% intervals used Student's t with "
        "Satterthwaite's degrees of freedom (Bell and McCaffrey 2002).",
        _variation(fit),
        "False discovery rates are over all topics and terms (Benjamini and Hochberg 1995).",
        "An effect is on a topic's share of words. No coded sample was used to check that a topic "
        "measures what its name says.",
    ]
    return " ".join(sentences)


def describe_coded_effects(fit: CodedFit) -> str:
    """Return the sentences on effects on coded categories, which follow those on the model."""
    between = ""
    if fit.scope == "population":
        between = (
            " They include the robust variance between such corpora, with Satterthwaite's degrees "
            "of freedom (Bell and McCaffrey 2002)."
        )
    sentences = [
        describe_codes(fit.codes),
        f"Every document's codes were predicted from its {in_words(fit.predictions.sources)}, by "
        f"kernel ridge regression with logistic calibration, cross-fitted in {N_FOLDS} folds.",
        "The coded documents' errors, weighted by their inverse probabilities of being coded, "
        "corrected those predictions (Angelopoulos et al. 2023; Egami et al. 2023).",
        describe_regression(fit),
        f"The {100 * fit.level:g}% intervals invert a score test (Wilson 1927), and are for "
        f"{SCOPES[fit.scope]}.{between}",
        "False discovery rates are over all categories and terms (Benjamini and Hochberg 1995).",
    ]
    return " ".join(sentences)


def _measuring(fit: TopicFit) -> str:
    measurement = fit.measurement
    unmixed = (
        "Each document's topic shares were estimated linearly from its word frequencies, so that "
        "short documents are not drawn towards the prior."
    )
    if measurement.design == "fixed":
        return unmixed
    refit = (
        f"Gibbs samplers carried the topics on in {measurement.n_refitted:,} documents, under a "
        "learned prior on words, and a document's own words were left out of the topics that "
        "measured it."
    )
    if measurement.design == "split":
        return (
            f"The topics were fitted anew to a random half of the data, and the effects were "
            f"estimated on the other half (Egami et al. 2022). {unmixed} {refit}"
        )
    return f"{unmixed} {refit}"


def _variation(fit: TopicFit) -> str:
    if fit.measurement.design == "fixed":
        return "The topics were taken as given, so the intervals leave out their uncertainty."
    measurement = fit.measurement
    sentences = [
        f"The variance includes that of the topics, from refits to "
        f"{len(measurement.unmixed.shifts)} random halves of those documents (McCarthy 1969)."
    ]
    if runs := measurement.runs:
        others = "further runs of the fit" if runs.are_fresh else "replicates of the consensus"
        sentences.append(
            f"It also includes the variation between runs, from the same estimates under "
            f"{len(runs)} {others}."
        )
    return " ".join([*sentences, f"It leaves out {measurement.left_out}."])
