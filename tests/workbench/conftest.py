import contextlib

import pytest

import latentia
from tests.workbench import study
from tests.workbench.analyst import Analyst


@pytest.fixture(scope="session")
def posts(texts):
    return study.corpus(texts)


@pytest.fixture
def start(posts, tmp_path):
    """Start a workbench, by default on the planted study. Return it, and a tab on it."""
    with contextlib.ExitStack() as stack:

        def start(model=None, corpus=None, **options):
            options = {"journal": tmp_path / "journal", "browser": False} | options
            corpus = posts if corpus is None else corpus
            bench = stack.enter_context(latentia.explore(model or study.model(), corpus, **options))
            return bench, study.Client(bench.address)

        yield start


@pytest.fixture(scope="module")
def analyst():
    with Analyst.started() as running:
        yield running
