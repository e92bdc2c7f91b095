"""The public surface: each name in ``latentia``, with its public methods and properties.

Anything else is internal, even if its name has no underscore. A class's docstring lists its
settings and attributes. The reference is made from this list, and so are the checks on docstrings.
"""

FUNCTIONS = (
    "audit",
    "bracket",
    "choose_topics",
    "code_length",
    "code_with",
    "compare",
    "compress",
    "decompress",
    "draw_sample",
    "embedded",
    "encode",
    "estimate_effects",
    "explore",
    "from_hugging_face",
    "import_model",
    "load",
    "log_likelihood",
    "read_codes",
    "read_corpus",
    "record",
    "repeat",
    "robustness",
    "score_intrusion",
    "shard_corpus",
    "topic_intrusion",
    "validate",
    "word_intrusion",
    "write_report",
)

_MODEL = ("fit", "get_params", "save", "score", "set_params")
_TRANSFORMER = (*_MODEL, "fit_transform", "get_feature_names_out", "set_output", "transform")
_TOPIC_MODEL = (
    *_TRANSFORMER,
    "coherence",
    "diversity",
    "document_topics",
    "edit",
    "frex_words",
    "health",
    "methods",
    "plot_shares",
    "plot_topic_choice",
    "plot_words",
    "sample",
    "stability",
    "to_frame",
    "to_pyldavis",
    "top_documents",
    "top_words",
    "topic_choice_",
    "topic_correlations",
    "topic_names_",
    "topic_shares",
    "topic_tree",
    "word_distribution",
)
_MATRIX_MODEL = (*_TRANSFORMER, "evaluate", "fit_entries", "predict", "top_columns")

MODELS = {
    "LDA": (*_TOPIC_MODEL, "from_parameters", "partial_fit"),
    "Mixture": (*_TOPIC_MODEL, "from_parameters"),
    "PLSA": (*_TOPIC_MODEL, "from_parameters"),
    "Unigram": _TOPIC_MODEL,
    "LSTM": (*_MODEL, "sample"),
    "SentenceVAE": (*_TRANSFORMER, "diagnostics_", "interpolate", "sample"),
    "GloVe": (
        *_TRANSFORMER,
        "analogy",
        "evaluate",
        "export",
        "from_file",
        "from_parameters",
        "neighbours",
        "senses",
        "shrink",
        "similarity",
    ),
    "BayesianLowRank": (*_MATRIX_MODEL, "impute", "predict_interval", "r_hat_"),
    "SoftImpute": (*_MATRIX_MODEL, "weighted_"),
    "SVT": _MATRIX_MODEL,
}

#: The other classes that a program makes for itself.
INPUTS = {
    "Corpus": ("counts", "duplicates", "shape", "split", "vocabulary"),
    "DeclaredScores": (),
}

#: The classes that only functions and methods make.
RESULTS = {
    "Audit": ("judged", "kl", "outcome", "overclaim", "refuted", "to_dict", "to_frame"),
    "Bracket": ("methods", "to_dict", "to_frame", "width"),
    "CodeLength": ("bits_per_token", "n_tokens", "net_bits", "perplexity", "to_dict", "to_frame"),
    "Codes": ("model_labelled", "to_frame", "values", "write"),
    "Comparison": ("event", "methods", "to_dict", "to_frame"),
    "Difference": ("within_noise",),
    "Effects": (
        "contrast",
        "methods",
        "plot",
        "plot_contrast",
        "plot_predictions",
        "plot_words",
        "predict",
        "to_frame",
        "topics",
        "word_rates",
        "words",
    ),
    "Estimate": (
        "bits_per_byte",
        "bits_per_token",
        "bits_per_word",
        "methods",
        "n_tokens",
        "perplexity",
        "to_dict",
        "to_frame",
        "total",
    ),
    "Event": (),
    "Figures": ("to_frame",),
    "Intrusion": ("to_frame", "write"),
    "IntrusionScores": ("to_frame",),
    "Judgement": (),
    "Ledger": (
        "header_bits",
        "model_bits",
        "model_file_bits",
        "predicted_bits",
        "predicted_standard_error",
        "promised_bits",
        "score",
        "score_bits",
        "to_dict",
        "to_frame",
        "without_bits_back",
        "xz_bits",
    ),
    "Methods": ("references",),
    "Repeat": ("changed", "to_frame"),
    "Robustness": ("methods", "plot", "to_dict", "to_frame"),
    "Row": ("declared", "seed_deviation"),
    "Rows": ("to_frame",),
    "Sample": ("to_frame", "write"),
    "ShardedCorpus": ("shape", "vocabulary"),
    "TopicTree": ("plot", "to_dict", "to_frame"),
    "Validation": ("alpha", "methods", "to_frame"),
    "Vector": ("to_frame",),
    "Workbench": ("codes", "model", "stop"),
}

EXCEPTIONS = ("LatentiaError", "LatentiaWarning", "UnsupportedModelError")

#: Every public name, with its public members.
SURFACE = {**dict.fromkeys(FUNCTIONS + EXCEPTIONS, ()), **MODELS, **INPUTS, **RESULTS}
