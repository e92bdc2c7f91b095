"""A model says how it is refitted, and one that does not say is never refitted as another."""

import numpy as np
import pytest

from latentia import Corpus, LatentiaError, estimate_effects
from latentia.core.arrays import normalised
from latentia.effects.refits import designs
from latentia.effects.refits.chains import AdmixtureChain, MixtureChain
from latentia.topics.model import TopicModel

pytestmark = pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")


class Labelled(TopicModel):
    """Each of the labels 0 and 1 is a topic."""

    kind = "labelled"

    def _input_columns(self):
        return ["label"]

    def _inference(self):
        return lambda documents: np.eye(2)[list(map(int, documents.columns["label"]))]

    def _fit(self, documents, context):
        member = self._inference()(documents)
        self.topic_word_ = normalised(member.T @ documents.counts, plus=0.01)
        return member * documents.lengths[:, None], None

    def _score(self, documents, method, options):
        raise NotImplementedError


def posts(n_documents):
    """Return documents whose label is 1 in 25% of the untreated, and in 75% of the treated."""
    rng = np.random.default_rng(0)
    treated = np.arange(n_documents) % 2
    labels = (np.arange(n_documents) // 2 % 4 < 1 + 2 * treated).astype(int)
    words = np.array([["cat", "dog", "vet"], ["bank", "loan", "rent"]])
    texts = [" ".join(rng.choice(words[label], 8)) for label in labels]
    return Corpus(texts, columns={"label": labels.tolist(), "treated": treated.tolist()})


@pytest.mark.parametrize("design", ["auto", "refit", "split"])
def test_a_model_without_a_topic_scope_is_not_refitted(design):
    model = Labelled().fit(corpus := posts(80))
    with pytest.raises(LatentiaError, match=r"Labelled does not say.*give design='fixed'"):
        estimate_effects(model, corpus, "treated", design=design)


def test_its_topics_can_be_taken_as_given():
    model = Labelled().fit(posts(80))
    effects = estimate_effects(model, posts(16), "treated")
    assert effects.design == "fixed"
    assert effects.contrast("treated", 1, 0)[1]["estimate"] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("design", ["refit", "split"])
@pytest.mark.parametrize(
    ("scope", "sampler"), [("token", AdmixtureChain), ("document", MixtureChain)]
)
def test_the_topic_scope_chooses_the_sampler(scope, sampler, design, monkeypatch):
    used = []
    refit = designs.refit

    def recorded(chain, *rest):
        used.append(type(chain))
        return refit(chain, *rest)

    monkeypatch.setattr(designs, "refit", recorded)
    monkeypatch.setattr(Labelled, "topic_scope", scope)
    model = Labelled().fit(corpus := posts(160))
    found = estimate_effects(model, corpus, "treated", design=design).contrast("treated", 1, 0)[1]
    assert used == [sampler]
    assert 0 < found["lower"] < 0.5 < found["upper"]
