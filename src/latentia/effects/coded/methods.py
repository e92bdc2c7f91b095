"""Say how a sample was drawn and coded, in sentences for a methods paragraph."""

from latentia.core.methods import in_words
from latentia.effects.coded.agreement import n_coded_twice, overall_alpha
from latentia.effects.coded.codes import Codes
from latentia.effects.coded.headings import MODEL_LABELLED, is_model


def describe_codes(codes: Codes) -> str:
    """Return the sentences on the sample, the coders and their agreement."""
    least = f"{codes.probability.min():.2g}"
    most = f"{codes.probability.max():.2g}"
    drawn = f"A random sample of {len(codes.rows):,} of the {codes.n_documents:,} documents"
    if len(codes.rows) == codes.n_documents:
        drawn = f"Each of the {codes.n_documents:,} documents"
    elif least != most:
        drawn += f", with inclusion probabilities from {least} to {most},"
    n_categories = len(codes.categories)
    what = f"{n_categories} categories" if n_categories > 1 else "one category"
    n_coders = len(codes.judges)
    who = f"{n_coders} coders" if n_coders > 1 else "one coder"
    if codes.model_labelled:
        names = [
            name.partition(":")[2].strip() or "a model" for name in filter(is_model, codes.coders)
        ]
        who = f"{in_words(names)}, so the codes are {MODEL_LABELLED}, and no person checked them"
    sentences = [f"{drawn} was coded for {what} by {who}."]
    if n_twice := n_coded_twice(codes):
        alpha = overall_alpha(codes)
        agreed = "" if alpha is None else f", with α = {alpha:.2f} (Krippendorff 2004)"
        sentences.append(
            f"{n_twice:,} of them had more than one coder{agreed}, and their codes were averaged."
        )
    return " ".join(sentences)
