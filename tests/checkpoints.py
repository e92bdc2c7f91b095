"""A small fit of every kind, and a way to kill it. ``frozen/`` has their checkpoints."""

import contextlib
import warnings
from pathlib import Path

import numpy as np

import latentia
from latentia import LDA, LSTM, PLSA, SVT, GloVe, Mixture, SentenceVAE, SoftImpute, choose_topics
from latentia.core import progress

FROZEN = Path(__file__).parent / "frozen"

_THEMES = [["cat", "dog", "pup", "kit"], ["bond", "bank", "loan", "debt"], ["moon", "sun", "star"]]
DOCUMENTS = [
    [
        _THEMES[(d + (t % 5 == 4)) % 3][(d * d + t * t + t // 2) % 3 + (d % 3 < 1 > t)]
        for t in range(9)
    ]
    for d in range(24)
]
#: A vector for each of twice those documents, which shows its theme.
EMBEDDINGS = np.eye(3, 8)[np.arange(48) % 3] + 0.2 * np.sin(np.arange(48 * 8) ** 2).reshape(48, 8)
_rows, _columns = np.indices((14, 10))
_WHOLE = np.sin(_rows) * (1 + _columns % 3) + np.cos(2 * _rows) * (_columns % 4 - 1.5)
TABLE = np.where((7 * _rows + 3 * _columns + _rows * _columns) % 5 > 0, _WHOLE, np.nan)
NOISY = TABLE + 0.3 * np.sin(_rows * 17 + _columns**2)
_SMALL = {"hidden_size": 2, "max_epochs": 12, "batch_size": 4, "random_state": 0, "n_jobs": 1}

_TOPIC_MODELS = {
    "lda": lambda: LDA(3, n_init=1, max_iter=16, random_state=0),
    "seeded": lambda: LDA(3, seed_words={"sky": ["moon"]}, n_init=1, max_iter=16, random_state=0),
    "plsa": lambda: PLSA(3, n_init=1, max_iter=16, random_state=0),
    "mixture": lambda: Mixture(3, n_init=1, max_iter=16, tol=0, random_state=0),
}
_OTHERS = {
    "many-topics": lambda **how: LDA(250, n_init=1, max_iter=12, random_state=0).fit(
        DOCUMENTS, **how
    ),
    "runs": lambda **how: LDA(3, n_init=4, max_iter=16, random_state=0).fit(DOCUMENTS, **how),
    "mixture-runs": lambda **how: Mixture(3, n_init=4, random_state=0).fit(DOCUMENTS, **how),
    "embedded": lambda **how: LDA(3, n_init=1, max_iter=16, random_state=0).fit(
        DOCUMENTS * 2, embeddings=EMBEDDINGS, **how
    ),
    "svt": lambda **how: SVT(scale=False).fit(TABLE, **how),
    "plain-svt": lambda **how: SVT(accelerate=False, scale=False, tol=1e-2).fit(TABLE, **how),
    "soft-impute": lambda **how: SoftImpute(scale=False).fit(NOISY, **how),
    "given-penalty": lambda **how: SoftImpute(0.2).fit(NOISY, **how),
    "glove": lambda **how: GloVe(2, min_count=1, n_epochs=6, random_state=0).fit(DOCUMENTS, **how),
    "lstm": lambda **how: LSTM(**_SMALL).fit(DOCUMENTS, **how),
    "vae": lambda **how: SentenceVAE(1, **_SMALL).fit(DOCUMENTS, **how),
    "averaged": lambda **how: SentenceVAE(1, n_draws=2, **_SMALL).fit(DOCUMENTS, **how),
    "choice": lambda **how: choose_topics(_TOPIC_MODELS["lda"](), DOCUMENTS, [1, 3, 4], **how),
}

#: For each fit, the steps after which it was killed. They fall in each of its stages.
KILLED_AFTER = {
    **dict.fromkeys(("lda", "seeded"), (2, 6, 12)),
    **dict.fromkeys(("plsa", "mixture"), (3, 12)),
    **{f"streamed-{name}": (5, 18) for name in _TOPIC_MODELS},
    "svt": (5,),
    "plain-svt": (5,),
    "soft-impute": (6, 40, 155),
    "given-penalty": (6,),
    "glove": (4,),
    "lstm": (64,),
    "vae": (64,),
    "averaged": (9,),
    "choice": (24, 56),
}


def fit(name, folder, **how):
    """Run one of the fits. A streamed one keeps its shards in ``folder``."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(collapsed|starved|more may be better)")
        if name in _OTHERS:
            return _OTHERS[name](**how)
        data, shards = DOCUMENTS, folder / "shards"
        if name.startswith("streamed-"):
            if not shards.exists():
                latentia.shard_corpus(DOCUMENTS, shards)
            data = latentia.read_corpus(shards)
        return _TOPIC_MODELS[name.removeprefix("streamed-")]().fit(data, **how)


@contextlib.contextmanager
def counting_steps(kill_after=None):
    """Count a fit's steps. It can be ended between two, without the chance to save."""
    steps = []

    def advance(_):
        steps.append(len(steps))
        if len(steps) == kill_after:
            raise SystemExit

    def listener(label, total):
        is_fit = label in ("Fitting", "Training", "Choosing")
        return contextlib.nullcontext(advance if is_fit else lambda _: None)

    with progress.reported_to(listener, lambda line: None):
        yield steps
