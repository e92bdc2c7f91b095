import contextlib
from itertools import product

import pytest

from latentia import write_report
from tests import browser
from tests.report.visitor import Chromium, Firefox

# `make test` takes each hand once. `make test-all` adds its other width, and Firefox.
USUAL = {("mouse", 1280), ("touch", 375), ("keyboard", 1280)}
WAYS = [
    pytest.param(
        (kind, hand, width),
        id=f"{kind.__name__}-{hand}-{width}",
        marks=[pytest.mark.slow] * (kind is Firefox or (hand, width) not in USUAL),
    )
    for kind in (Chromium, Firefox)
    for hand in ("mouse", "touch", "keyboard")
    for width in (1280, 375)
    if kind is Chromium or (hand, width) in USUAL
]
EVERY_WAY = [
    pytest.param(
        way, id="-".join(map(str, way)), marks=[pytest.mark.slow] * (way != ("touch", 375, "dark"))
    )
    for way in product(("mouse", "touch", "keyboard"), (1280, 375), ("light", "dark"))
]


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """Start each browser once, when it is first needed."""
    running = {}
    with contextlib.ExitStack() as stack:

        def start(kind):
            if kind is Firefox and not browser.find_firefox():
                pytest.skip("There is no Firefox.")
            if kind not in running:
                running[kind] = stack.enter_context(
                    kind.started(tmp_path_factory.mktemp("browser"))
                )
            return running[kind]

        yield start


def visit(visitor, hand, width):
    """At the end, the page must have logged, fetched and run nothing."""
    visitor.hand, n_events = hand, len(visitor.events)
    visitor.resize(width)
    yield visitor
    assert (
        visitor.js("document.querySelectorAll('img, a[href], #broken:not([hidden])').length") == 0
    )
    assert visitor.js("window.pwned") is None
    assert not visitor.events[n_events:]


@pytest.fixture(params=WAYS)
def anyone(request, start):
    kind, hand, width = request.param
    yield from visit(start(kind), hand, width)


@pytest.fixture(params=EVERY_WAY)
def everyone(request, start):
    """Each hand, width and scheme. axe-core must find no fault in the page as it is left."""
    hand, width, scheme = request.param
    visitor = start(Chromium)
    visitor.page.emulate_media(color_scheme=scheme)
    yield from visit(visitor, hand, width)
    try:
        visitor.check_layout()
        visitor.check_access()
    finally:
        visitor.page.emulate_media(color_scheme="light")


@pytest.fixture
def reader(start):
    """One visitor, for what does not depend on the hand or the browser."""
    yield from visit(start(Chromium), "mouse", 1280)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    def report(model, *data, **options):
        path = tmp_path_factory.mktemp("report") / "report.html"
        with pytest.MonkeyPatch.context() as patch:  # so that a busy machine loses no bracket
            patch.setattr("latentia.report.pacing._SEARCH_SAMPLES", 1)
            write_report(model, path, *data, **options)
        return path

    return report
