"""One tab of Chromium or Firefox, behind the few actions that a reader of a page takes."""

import shutil
from contextlib import contextmanager

import pytest

HEIGHT = 800
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "toolkit.legacyUserProfileCustomizations.stylesheets": True,
    # As on a phone, a scroll bar takes none of the width.
    "ui.useOverlayScrollbars": 1,
}


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(
        f"there is no {names[0]} on PATH"
    )


class _Tab:
    """`run(function, *arguments)` calls a JavaScript function in the page."""

    def each(self, selector, expression):
        """The value of an expression for each element `e` that the selector finds."""
        return self.run(
            f"(s) => [...document.querySelectorAll(s)].map((e) => {expression})", selector
        )

    def texts(self, selector):
        return self.each(selector, "e.innerText")

    def text(self, selector):
        (text,) = self.texts(selector)
        return text


class _Chromium(_Tab):
    def __init__(self, page):
        self.page, self.logged, self.requested = page, [], []
        page.on("console", lambda message: self.logged.append(message.text))
        page.on("pageerror", lambda error: self.logged.append(error.message))
        page.on("request", lambda request: self.requested.append(request.url))

    def open(self, path, width=1200):
        self.page.set_viewport_size({"width": width, "height": HEIGHT})
        self.page.goto("about:blank")
        self.page.goto(path.as_uri())

    def leave_and_go_back(self, other):
        self.page.goto(other.as_uri())
        self.page.go_back()

    def run(self, function, *arguments):
        return self.page.evaluate(f"(given) => ({function})(...given)", list(arguments))

    def click(self, selector):
        self.page.click(selector)

    def choose(self, selector, index):
        self.page.select_option(selector, index=index)

    def press(self, selector, key):
        self.page.press(selector, key)

    def fill(self, selector, text):
        self.page.fill(selector, text)

    def complaints(self):
        """What the page logged or fetched since the last call."""
        fetched = [url for url in self.requested if not url.startswith(("data:", "file:"))]
        logged, self.logged, self.requested = self.logged, [], []
        return logged + fetched


class _Firefox(_Tab):
    def __init__(self, session, keys):
        self.session = session
        self.keys = {
            "Home": keys.HOME,
            "End": keys.END,
            "ArrowRight": keys.ARROW_RIGHT,
            "PageUp": keys.PAGE_UP,
        }

    def _find(self, selector):
        return self.session.find_element("css selector", selector)

    def open(self, path, width=1200):
        self.session.set_window_rect(width=width, height=HEIGHT)
        self.session.navigate("about:blank")
        self.session.navigate(path.as_uri())

    def leave_and_go_back(self, other):
        self.session.navigate(other.as_uri())
        self.session.go_back()

    def run(self, function, *arguments):
        script = f"return ({function})(...arguments)"
        return self.session.execute_script(script, arguments, sandbox=None)

    def click(self, selector):
        self._find(selector).click()

    def choose(self, selector, index):
        self.click(f"{selector} option:nth-child({index + 1})")

    def press(self, selector, key):
        self._find(selector).send_keys(self.keys[key])

    def fill(self, selector, text):
        self._find(selector).clear()
        self._find(selector).send_keys(text)

    def complaints(self):
        # Marionette does not report the console or the network.
        return []


@contextmanager
def chromium(_folder):
    program = _program("chromium", "chromium-browser")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic"]
        browser = driver.chromium.launch(executable_path=program, args=flags)
        yield _Chromium(browser.new_page())
        browser.close()


@contextmanager
def firefox(folder):
    program = _program("firefox-esr", "firefox")
    marionette = pytest.importorskip("marionette_driver.marionette")
    keys = pytest.importorskip("marionette_driver.keys").Keys
    # Firefox's own style sheet keeps a window wider than a phone.
    (style := folder / "profile" / "chrome").mkdir(parents=True)
    (style / "userChrome.css").write_text(":root { min-width: 0 !important; }")
    session = marionette.Marionette(
        bin=program,
        port=0,
        headless=True,
        profile=str(style.parent),
        prefs=_FIREFOX_PREFERENCES,
        workspace=str(folder),
        gecko_log=str(folder / "gecko.log"),
    )
    try:
        session.start_session()
        yield _Firefox(session, keys)
    finally:
        session.cleanup()
