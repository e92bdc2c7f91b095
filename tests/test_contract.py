"""What every model in the registry promises."""

import copy
import gc
import json
import pickle
import pickletools
import warnings
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import latentia
from latentia import LDA, LatentiaError, SoftImpute, registry
from latentia.cli import families
from latentia.cli.requests import View
from latentia.core.interface import Codable, Scorable
from latentia.core.storage import model_file
from latentia.report.request import Request
from tests.checkpoints import DOCUMENTS, NOISY, TABLE

pytestmark = pytest.mark.filterwarnings(
    "ignore:The posterior has collapsed", "ignore:.*in 12 iterations", "ignore:.*no held-out"
)

TEXTS = [" ".join(words) for words in DOCUMENTS]
_TOPICS = {"n_components": 3, "max_iter": 6, "random_state": 0}
_NETWORK = {"hidden_size": 4, "max_epochs": 2, "random_state": 0, "n_jobs": 1}
#: Small settings for each kind, and data to fit.
CASES = {
    "unigram": ({}, TEXTS),
    "mixture": (_TOPICS, TEXTS),
    "plsa": (_TOPICS, TEXTS),
    "lda": (_TOPICS, TEXTS),
    "lstm": (_NETWORK, TEXTS),
    "vae": (_NETWORK | {"latent_dim": 2}, TEXTS),
    "glove": ({"n_components": 3, "min_count": 1, "n_epochs": 2, "random_state": 0}, TEXTS),
    "svt": ({}, TABLE),
    "soft-impute": ({}, NOISY),
    "bayesian-low-rank": ({"n_components": 2, "max_iter": 12}, NOISY),
}
TRANSFORMERS = [kind for kind in CASES if kind != "lstm"]
ON_ARRAYS = [kind for kind in CASES if kind not in ("lstm", "vae", "glove")]
every_kind = pytest.mark.parametrize("kind", registry.MODELS)


def unfitted(kind, cls=None, **more):
    return (cls or registry.model_class(kind))(**CASES[kind][0], **more)


def fitted(kind, cls=None, **more):
    return unfitted(kind, cls, **more).fit(CASES[kind][1])


def stored(model):
    return model_file.serialise(model.to_stored())


def results(model):
    data = CASES[model.kind][1]
    return model.transform(data) if hasattr(model, "transform") else model.score(data)


@every_kind
def test_its_row_in_the_registry_is_its_own_and_it_is_public(kind):
    cls = registry.model_class(kind)
    assert (cls.kind, getattr(latentia, cls.__name__)) == (kind, cls)


@every_kind
def test_settings_follow_scikit_learns_conventions(kind):
    model, name = unfitted(kind), registry.model_class(kind).__name__
    estimator_checks.check_parameters_default_constructible(name, model)
    estimator_checks.check_no_attributes_set_in_init(name, model)
    estimator_checks.check_get_params_invariance(name, model)
    estimator_checks.check_set_params(name, model)
    before = model.get_params()
    assert model.fit(CASES[kind][1]) is model
    assert model.get_params() == clone(model).get_params() == before
    assert eval(repr(model), {name: type(model)}).get_params() == before
    with pytest.raises(LatentiaError, match="Invalid parameter 'colour'"):
        model.set_params(colour=1)


@every_kind
def test_one_seed_gives_one_file_and_a_refit_forgets_the_first(kind):
    data = CASES[kind][1]
    assert stored(unfitted(kind).fit(data[:9]).fit(data)) == stored(fitted(kind))


@every_kind
def test_a_fit_frees_its_tables_without_the_cycle_collector(kind):
    fitted(kind)  # compiling leaves cycles of its own
    gc.freeze()  # so that the collector sees only what comes next
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        fitted(kind)
        gc.collect()
        left = {type(each) for each in gc.garbage}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert [each for each in left if str(each.__module__).startswith("latentia.")] == []


@every_kind
def test_a_model_that_is_not_fitted_says_so(kind, tmp_path):
    model = unfitted(kind)
    for use in (
        lambda: results(model),
        lambda: model.save(tmp_path / "model"),
        lambda: latentia.write_report(model, tmp_path / "report"),
    ):
        with pytest.raises(LatentiaError, match="not fitted"):
            use()
    assert not list(tmp_path.iterdir())


@every_kind
def test_empty_input_is_refused(kind):
    with pytest.raises(LatentiaError, match=r"no documents|No entry"):
        unfitted(kind).fit(CASES[kind][1][:0])


@every_kind
def test_every_copy_is_the_same_model(kind, tmp_path):
    model = fitted(kind)
    model.save(tmp_path / "model")
    loaded, pickled = latentia.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))
    for twin in (loaded, pickled, copy.copy(model), copy.deepcopy(model)):
        assert (type(twin), vars(twin).keys()) == (type(model), vars(model).keys())
        assert stored(twin) == (tmp_path / "model").read_bytes()
        np.testing.assert_array_equal(results(twin), results(model))
    assert pickled.get_params() == model.get_params()


@every_kind
def test_a_pickle_holds_the_model_file_and_names_nothing_private(kind):
    model = fitted(kind)
    results(model), getattr(model, "network_", None)  # which fill its caches
    for each in (model, unfitted(kind)):
        values = [value for _, value, _ in pickletools.genops(pickle.dumps(each))]
        names = [value for value in values if isinstance(value, str)]
        assert [name for name in names if "latentia" in name] == [f"latentia:{type(each).__name__}"]
        assert [name for name in names if name.startswith("_")] == ["__new__"]
        assert (stored(model) in values) == (each is model)


def test_a_pickle_keeps_what_a_model_file_does_not():
    model = fitted("lda", n_jobs=1, seed_words={7: ["moon"]}).set_output(transform="pandas")
    model.set_params(random_state=np.random.default_rng(5)).note = "mine"
    twin = pickle.loads(pickle.dumps(model))
    assert (twin.n_jobs, twin.seed_words, twin.note) == (1, {7: ["moon"]}, "mine")
    assert twin.random_state.random() == model.random_state.random()
    pd.testing.assert_frame_equal(twin.transform(TEXTS), model.transform(TEXTS))


@every_kind
def test_it_is_described_and_reported_and_scored_or_evaluated(kind):
    model, data = fitted(kind), CASES[kind][1]
    record = json.loads(json.dumps(families.of(model, "model").describe(View()).record))
    assert (record["model"], record["settings"]) == (kind, model.settings())
    page_of = import_module(f"latentia.report.{model.family}").page_of
    assert page_of(model, None, Request(None, None, "none")).facts
    assert isinstance(model, Scorable) or hasattr(model, "evaluate")
    if isinstance(model, Scorable):
        assert latentia.log_likelihood(model, data).total == model.score(data) < 0
    else:
        with pytest.raises(LatentiaError, match="no likelihood"):
            model.score(data)
    if isinstance(model, Codable):
        assert latentia.decompress(model, latentia.compress(model, b"Cat, dog")[0]) == b"Cat, dog"
    else:
        with pytest.raises(LatentiaError, match="no code"):
            latentia.compress(model, b"Cat, dog")


@every_kind
def test_a_subclass_with_one_more_setting_fits_clones_and_saves(kind, tmp_path):
    class Labelled(registry.model_class(kind)):
        def __init__(self, label="none", **settings):
            super().__init__(**settings)
            self.label = label

    model, plain = fitted(kind, Labelled, label="mine"), fitted(kind)
    assert clone(model).get_params() == plain.get_params() | {"label": "mine"}
    model.save(tmp_path / "model")
    loaded = latentia.load(tmp_path / "model")
    assert type(loaded) is type(plain)
    assert loaded.to_stored().state["extra_settings"] == {"label": "mine"}
    np.testing.assert_array_equal(results(loaded), results(plain))


class Scaled(LDA):
    """It names only some of its parent's settings, and its own is no JSON value."""

    def __init__(self, n_components=3, *, scale=np.sqrt, random_state=0):
        super().__init__(n_components, max_iter=6, random_state=random_state)
        self.scale = scale

    def fit(self, X, y=None, **options):
        self.size_ = self.scale(len(X))
        return super().fit(X, **options)


def test_a_subclass_works_wherever_its_parent_does(tmp_path):
    model = Scaled().fit(TEXTS[:16])
    twin = pickle.loads(pickle.dumps(model))
    assert (type(twin), twin.size_, twin.scale, stored(twin)) == (Scaled, 4, np.sqrt, stored(model))
    model.save(tmp_path / "model")
    assert latentia.load(tmp_path / "model").get_params() == unfitted("lda").get_params()
    shards = latentia.shard_corpus(TEXTS, tmp_path / "shards")
    np.testing.assert_array_equal(
        Scaled().fit(shards).topic_word_, unfitted("lda").fit(shards).topic_word_
    )
    assert type(latentia.choose_topics(Scaled(), TEXTS, [2])) is Scaled


@pytest.mark.parametrize("kind", TRANSFORMERS)
def test_output_comes_as_a_data_frame_when_asked(kind):
    data = CASES[kind][1]
    index = pd.Index(range(100, 100 + len(data)))
    data = pd.Series(data, index) if data is TEXTS else pd.DataFrame(data, index).add_prefix("c")
    model = unfitted(kind)
    rows = model.fit_transform(data)
    expected = pd.DataFrame(rows, index, list(model.get_feature_names_out()))
    with sklearn.config_context(transform_output="pandas"):
        pd.testing.assert_frame_equal(model.transform(data), expected)
        assert type(model.set_output(transform="default").transform(data)) is np.ndarray
    pd.testing.assert_frame_equal(
        clone(model.set_output(transform="pandas")).fit_transform(data), expected
    )
    pipeline = make_pipeline(unfitted(kind), StandardScaler()).set_output(transform="pandas")
    assert list(pipeline.fit_transform(data)) == list(expected)
    with pytest.raises(LatentiaError, match="default or pandas or polars"):
        model.set_output(transform="frame")


@pytest.mark.parametrize("kind", ["lda", "vae"])
def test_data_frames_change_no_other_result(kind, tmp_path):
    def others(model):
        latentia.write_report(model, tmp_path / "report", TEXTS)
        if kind == "vae":
            return (tmp_path / "report").read_bytes(), model.interpolate(*TEXTS[:2], length=0)
        shares = dict(model.topic_shares(TEXTS, np.arange(len(TEXTS)) % 2))
        return (tmp_path / "report").read_bytes(), shares, model.word_distribution(TEXTS)

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*were cut there")
        np.testing.assert_equal(
            others(fitted(kind).set_output(transform="pandas")), others(fitted(kind))
        )


def test_an_imputer_keeps_a_frames_names_and_notices_others(tmp_path):
    frame = pd.DataFrame(NOISY, columns=list("abcdefghij"))
    SoftImpute().fit(frame).save(tmp_path / "model")
    model = latentia.load(tmp_path / "model").set_output(transform="pandas")
    assert list(model.transform(frame)) == list(frame)
    with pytest.raises(LatentiaError, match="columns that the fit had not"):
        model.transform(frame.rename(columns=str.upper))


class Imputer:
    """Hides ``predict(rows, columns)`` and ``score``, which are not scikit-learn's."""

    predict = score = property()


class ImputingSVT(Imputer, latentia.SVT):
    pass


class ImputingSoftImpute(Imputer, SoftImpute):
    pass


class ImputingBayesian(Imputer, latentia.BayesianLowRank):
    pass


#: The imputers refuse these inputs too, but by an error of their own.
WORDED_OTHERWISE = {"check_dtype_object", "check_estimators_empty_data_messages"}
AS_IMPUTERS = {
    "svt": lambda: ImputingSVT(max_iter=30),
    "soft-impute": ImputingSoftImpute,
    "bayesian-low-rank": lambda: ImputingBayesian(2, max_iter=4),
}


@pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")
@pytest.mark.filterwarnings("ignore:.*does not inherit from")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", ON_ARRAYS)
def test_scikit_learn_checks_pass(kind):
    model = AS_IMPUTERS[kind]() if kind in AS_IMPUTERS else unfitted(kind)
    found = estimator_checks.check_estimator(model, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in found if r["status"] == "failed"}
    assert failed.keys() == (WORDED_OTHERWISE if kind in AS_IMPUTERS else set()), failed
    assert sum(r["status"] == "passed" for r in found) > 40
    estimator_checks.check_set_output_transform_pandas(kind, model)
    estimator_checks.check_global_output_transform_pandas(kind, model)
