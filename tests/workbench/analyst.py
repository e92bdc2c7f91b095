"""Someone who works the workbench in Chromium, by mouse, touch or keyboard."""

import contextlib
import json

from playwright.sync_api import sync_playwright

from tests import browser
from tests.report.visitor import Chromium

#: A study loads many pages, and without these parts of the browser each takes half the work.
_UNNEEDED = (
    "RenderDocument,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,"
    "PaintHolding,Translate,OptimizationHints,MediaRouter,SpareRendererForSitePerProcess,"
    "AutofillServerCommunication"
)
_FOCUS_BEFORE = """([selector, n]) => {
    const target = document.querySelectorAll(selector)[n];
    const all = [...document.querySelectorAll("a, button, input, select, textarea, summary")];
    if (document.activeElement !== target) all.slice(0, all.indexOf(target)).findLast((each) => {
        each.focus({ preventScroll: true });
        return document.activeElement === each;
    });
}"""


class Analyst(Chromium):
    """A visitor who may call one server, and who fills in forms."""

    address = ""
    #: Whether to have axe-core look at each page. What it finds does not depend on the hand.
    audits = False

    @classmethod
    @contextlib.contextmanager
    def started(cls):
        flags = [*browser.QUIET, f"--disable-features={_UNNEEDED}", "--disable-smooth-scrolling"]
        with sync_playwright() as playwright:
            running = playwright.chromium.launch(executable_path=browser.find(), args=flags)
            yield cls(running.new_page(has_touch=True))

    def _requested(self, request):
        if not request.url.startswith((self.address, "data:", "blob:")):
            self.events.append(request.url)
        assert not request.headers.get("referer")

    def until(self, expression, expected):
        """Wait, across any new load of the page."""
        same = f"JSON.stringify(({expression}) ?? null) === {json.dumps(_as_js(expected))}"
        broken = "!document.getElementById('broken').hidden"
        done = f"() => document.readyState === 'complete' && ({broken} || {same})"
        self.page.wait_for_function(done, polling=50)
        assert not self.js(broken), self.events

    def reach(self, selector, n=0):
        """On the keyboard, Tab from the control before. The report's tests walk a whole page."""
        if self.hand == "keyboard":
            self.js(_FOCUS_BEFORE, [selector, n])
        return super().reach(selector, n)

    def idle(self):
        self.until("document.querySelector('[aria-busy=true]')", None)

    def loading(self):
        return self.page.expect_event("load")

    def does(self, selector, n=0):
        """Use a control that loads a page."""
        with self.loading():
            self.use(selector, n)
        self.idle()

    def fill(self, selector, text):
        self.reach(selector)
        self.press("Control+a")
        self.page.keyboard.insert_text(text)

    def choose(self, selector, place):
        """Choose from a menu. The browser's own list of options takes no made-up click."""
        if self.hand == "keyboard":
            self.reach(selector)
            self.press("Home", *["ArrowDown"] * place)
        else:
            self.page.locator(selector).click(trial=True)
            self.page.select_option(selector, index=place)

    def pick(self, selector, n):
        """Choose one of some radio buttons."""
        if self.hand != "keyboard":
            return self.reach(selector, n)
        now = self.each(selector, "e.checked").index(True)
        self.reach(selector, now)
        return self.press(*["ArrowDown" if n > now else "ArrowUp"] * abs(n - now))

    def presses(self, key, selector, n=0):
        """Use a control's own key, or else the control."""
        self.press(key) if self.hand == "keyboard" else self.use(selector, n)

    def look(self):
        self.idle()
        assert self.js("document.documentElement.scrollWidth") <= self.width
        assert self.js("document.querySelectorAll('img, #broken:not([hidden])').length") == 0
        assert self.js("window.pwned") is None
        if self.audits:
            self.check_access()


def _as_js(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
