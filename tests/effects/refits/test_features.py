"""Features that are kept sparse, against their definition; and refits on a cluster."""

import numpy as np
import pytest
from scipy.sparse import csr_array

import latentia
from latentia.core.arrays import normalised
from latentia.core.compute import cluster
from latentia.effects.refits.features import Features
from latentia.text.counts import canonical


def test_a_feature_is_its_word_s_division_in_the_other_documents():
    rng = np.random.default_rng(0)
    counts = canonical(csr_array(rng.poisson(0.7, (12, 9)).astype(float)))
    entries = rng.permutation(np.repeat(np.arange(counts.nnz), counts.data.astype(int)))
    samples, prior = rng.integers(3, size=(5, len(entries)), dtype=np.uint16), rng.random((9, 3))
    tokens = np.eye(3)[samples].mean(axis=0)
    wanted = [
        normalised(prior[word] + tokens[(counts.indices[entries] == word) & (entries != e)].sum(0))
        for e, word in enumerate(counts.indices)
    ]
    groups, weights = rng.integers(4, size=len(entries)), rng.random(len(entries))
    found = Features.of(counts, entries, samples, prior).sums(entries, groups, weights, 4)
    np.testing.assert_allclose(found, np.eye(4)[groups].T * weights @ np.array(wanted)[entries])


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::latentia.LatentiaWarning")
def test_a_cluster_gives_the_same_effects_and_gets_the_corpus_once(monkeypatch):
    from distributed import Client

    rng = np.random.default_rng(0)
    monkeypatch.setattr("latentia.effects.refits.runs._FRESH_RUNS", 2)
    treated = np.arange(80) % 2
    phi = rng.dirichlet(np.full(12, 0.1), 2)
    shares = rng.beta(1 + treated, 2)
    counts = np.array([rng.multinomial(15, [share, 1 - share] @ phi) for share in shares])
    model = latentia.LDA(2, n_init=1, random_state=0).fit(counts)
    question = counts, "treated", {"treated": treated}

    def frames(client):
        effects = latentia.estimate_effects(model, *question, client=client)
        others = latentia.robustness(*question, model=model, topics=[2, 3], client=client)
        return effects.to_frame(), others.to_frame()

    sent, send = [], cluster.Cluster._send
    monkeypatch.setattr(
        cluster.Cluster, "_send", lambda self, value: sent.append(value) or send(self, value)
    )
    settings = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, threads_per_worker=2, set_as_default=False, **settings) as client:
        for there, here in zip(frames(client), frames(None), strict=True):
            assert there.equals(here)
    first_parts = [type(each[0] if isinstance(each, tuple) else each).__name__ for each in sent]
    for shared, n_times in {"_Halves": 1, "LDA": 1, "Following": 1, "Specification": 3}.items():
        assert first_parts.count(shared) == n_times
