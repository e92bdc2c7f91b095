"""A reader of reports, who works Chromium or Firefox by mouse, touch or keyboard."""

import contextlib
import json
import socket
import time
import warnings
from importlib import resources

from tests import browser

PATIENCE = 60  # seconds; it ends a test that would hang, and measures nothing
HEIGHT = 800


class Visitor:
    """Subclasses supply a browser's few raw actions. ``hand`` is "mouse", "touch" or "keyboard"."""

    hand, width = "mouse", 1280

    def open(self, path, view=""):
        self.load("about:blank")
        self.load(f"{path.as_uri()}#{view}")
        self.until("document.querySelector('.plot > *, .facts') !== null", True)
        assert self.js("innerWidth") == self.width
        return self

    def until(self, expression, expected):
        deadline = time.monotonic() + PATIENCE
        while (found := self.js(expression)) != expected and time.monotonic() < deadline:
            assert not self.js("document.querySelector('#broken:not([hidden])') !== null")
            time.sleep(0.05)
        assert found == expected

    def each(self, selector, expression="e.textContent"):
        return self.js(_each(selector, expression))

    def sees(self, selector, *texts):
        """Wait until the elements hold just these texts."""
        self.until(_each(selector, "e.textContent.replace(/[\\u2068\\u2069]/g, '')"), list(texts))

    def reads(self, selector, text):
        """Wait until one of the elements holds this text among others."""
        holds = f"e.textContent.replace(/[\\u2068\\u2069]/g, '').includes({json.dumps(text)})"
        self.until(f"{_each(selector, holds)}.includes(true)", True)

    def middle(self, selector, n=0):
        """Scroll to an element, and return the place of its first line on the screen."""
        return self.js(
            f"(e => {{ e.scrollIntoView({{block: 'center'}}); const r = e.getClientRects()[0];"
            f"return [Math.round(r.x + r.width / 2), Math.round(r.y + r.height / 2)]; }})"
            f"({_all(selector)}[{n}])"
        )

    def reach(self, selector, n=0):
        """Give a control the focus, in the way of this hand."""
        if self.hand != "keyboard":
            return self.stroke([self.middle(selector, n)])
        target = f"{_all(selector)}[{n}]"
        for _ in range(100):
            if self.js(f"document.activeElement === {target}"):
                return None
            is_before = self.js(f"document.activeElement.compareDocumentPosition({target}) & 2")
            self.press("Shift+Tab" if is_before else "Tab")
        raise AssertionError(f"Tab does not reach {selector}.")

    def use(self, selector, n=0):
        self.reach(selector, n)
        if self.hand == "keyboard":
            self.press("Enter")

    def tick(self, selector, n=0):
        self.reach(selector, n)
        if self.hand == "keyboard":
            self.press(" ")

    def search(self, text):
        self.reach("#search")
        self.press("Control+a", "Backspace")
        self.type(text)
        self.until("document.querySelector('[aria-busy=true]')", None)

    def table(self, figure):
        """Open a figure's table if it is shut, and return its rows, the headings first."""
        if not self.js(f"document.querySelector('#{figure} details').open"):
            self.use(f"#{figure} summary")
        self.until(f"document.querySelector('#{figure} table') !== null", True)
        return self.each(f"#{figure} tr", "[...e.cells].map((cell) => cell.textContent)")

    def check_layout(self):
        """Nothing is wider than the screen, and every drawing holds all of its labels."""
        assert self.js("document.documentElement.scrollWidth") <= self.width
        cut = """(([a, b]) => a.width && (a.left < b.left - 1 || a.right > b.right + 1
            || a.top < b.top - 1 || a.bottom > b.bottom + 1) ? e.textContent : null)
            ([e, e.closest('svg')].map((each) => each.getBoundingClientRect()))"""
        assert list(filter(None, self.each(".plot tspan", cut))) == []


def _all(selector):
    return f"document.querySelectorAll({json.dumps(selector)})"


def _each(selector, expression):
    return f"[...{_all(selector)}].map((e) => {expression})"


class Chromium(Visitor):
    """``events`` are the errors that a page has logged, and whatever it has tried to fetch."""

    def __init__(self, page):
        self.page, self.events = page, []
        self.session = page.context.new_cdp_session(page)
        page.set_default_timeout(1000 * PATIENCE)
        page.on("console", lambda said: said.type == "error" and self.events.append(said.text))
        page.on("pageerror", lambda error: self.events.append(error))
        page.on("request", self._requested)
        self.load, self.js, self.type = page.goto, page.evaluate, page.keyboard.type

    @classmethod
    @contextlib.contextmanager
    def started(cls, _folder):
        from playwright.sync_api import sync_playwright

        path = browser.find()
        assert path, "There is no Chromium. Run `python -m tests.browser`."
        with sync_playwright() as playwright:
            running = playwright.chromium.launch(executable_path=path, args=browser.QUIET)
            yield cls(running.new_page(has_touch=True))

    def _requested(self, request):
        if not (request.is_navigation_request() or request.url.startswith("data:")):
            self.events.append(request.url)

    def resize(self, width):
        self.width = width
        self.page.set_viewport_size({"width": width, "height": HEIGHT})

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def stroke(self, *paths):
        """Press at the start of each path, follow it, and let go. Two paths are two fingers."""
        if self.hand == "mouse":
            for n, place in enumerate(paths[0]):
                self.page.mouse.move(*place)
                if not n:
                    self.page.mouse.down()
            return self.page.mouse.up()
        for n, places in enumerate([*zip(*paths, strict=True), ()]):
            kind = "touchEnd" if not places else "touchMove" if n else "touchStart"
            points = [{"x": x, "y": y, "id": id} for id, (x, y) in enumerate(places)]
            self.session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        return None

    def check_access(self):
        """axe-core finds no fault of any weight."""
        if self.js("typeof axe") == "undefined":
            source = resources.files("axe_playwright_python").joinpath("axe.min.js")
            self.js(source.read_text("utf-8"))
        faults = self.js("axe.run({resultTypes: ['violations']}).then((found) => found.violations)")
        assert [(fault["id"], fault["nodes"][0]["html"]) for fault in faults] == []

    def saved(self, selector):
        with self.page.expect_download() as download:
            self.use(selector)
        return download.value.path().read_bytes()


class Firefox(Visitor):
    """Debian's or Mozilla's own build, which Playwright cannot drive, through Marionette."""

    events = ()

    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.load = driver, downloads, driver.navigate

    @classmethod
    @contextlib.contextmanager
    def started(cls, folder):
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            from marionette_driver.marionette import Marionette

        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        (downloads := folder / "downloads").mkdir()
        preferences = {
            "browser.download.dir": str(downloads),
            "browser.download.folderList": 2,
            "browser.download.alwaysOpenPanel": False,
            "browser.download.viewableInternally.enabledTypes": "",
            "dom.w3c_touch_events.enabled": 1,
        }
        with warnings.catch_warnings(action="ignore", category=ResourceWarning):  # its sockets
            driver = Marionette(
                "127.0.0.1",
                port,
                bin=browser.find_firefox(),
                headless=True,
                prefs=preferences,
                app_args=["--remote-allow-system-access"],
                gecko_log=str(folder / "firefox.log"),
            )
            driver.start_session()
        try:
            driver.set_window_rect(width=1400, height=HEIGHT + 100)
            yield cls(driver, downloads)
        finally:
            driver.cleanup()

    def resize(self, width):
        """Narrow the page within the window, which cannot be as narrow as a phone."""
        self.width = width
        with self.driver.using_context("chrome"):
            self.driver.execute_script(f"gBrowser.selectedBrowser.style.width = '{width}px'")

    def js(self, expression):
        return json.loads(
            self.driver.execute_script(f"return JSON.stringify(({expression}) ?? null)")
        )

    def press(self, *keys):
        from marionette_driver.keys import Keys

        names = {"Enter": "RETURN", "Backspace": "BACK_SPACE"}
        actions = self.driver.actions.sequence("key", "keys")
        for key in keys:
            chord = [
                each
                if len(each) == 1
                else getattr(Keys, names.get(each, each.upper().replace("ARROW", "ARROW_")))
                for each in (key.split("+") if len(key) > 1 else key)
            ]
            for each in chord:
                actions.key_down(each)
            for each in reversed(chord):
                actions.key_up(each)
        actions.perform()

    def type(self, text):
        self.press(*text)

    def stroke(self, *paths):
        sequences = []
        for n, (start, *rest) in enumerate(paths):
            actions = self.driver.actions.sequence(
                "pointer", f"{self.hand}{n}", {"pointerType": self.hand}
            )
            actions.pointer_move(*start).pointer_down()
            for place in rest:
                actions.pointer_move(*place)
            sequences.append(actions.pointer_up().dict)
        self.driver.actions.perform(sequences)

    def saved(self, selector):
        self.use(selector)
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            files = list(self.downloads.iterdir())
            if (
                len(files) == 1
                and files[0].suffix != ".part"
                and (content := files[0].read_bytes())
            ):
                files[0].unlink()
                return content
            time.sleep(0.05)
        raise AssertionError("No file was saved.")
