"""One tab of Chromium, Firefox or WebKit, behind the few actions that a reader of a page takes."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

HEIGHT = 800
TASKS = "detect", "classify", "regress", "wer", "perplexity"
_LAYOUT_FAULTS = Path(__file__).with_name("layout_faults.js").read_text(encoding="utf-8")
_PLOT_TEXTS = """[...new DOMParser()
    .parseFromString(decodeURIComponent(escape(atob(e.currentSrc.split(",")[1]))), "image/svg+xml")
    .querySelectorAll("text")].map((text) => text.textContent)"""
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
        return self.each(selector, "e.innerText.trim()")

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def plots(self):
        """The texts of each plot, as drawn for the window's width."""
        return dict(self.each(".picture img", f"[e.alt.replace('Plot: ', ''), {_PLOT_TEXTS}]"))

    def layout_faults(self):
        self.each("details.card", "(e.open = true)")
        return self.run(_LAYOUT_FAULTS)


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

    @contextmanager
    def on_phone(self, path):
        """Another tab, with a touch screen."""
        screen = {"width": 390, "height": HEIGHT}
        browser = self.page.context.browser
        with browser.new_page(viewport=screen, has_touch=True, is_mobile=True) as page:
            page.goto(path.as_uri())
            yield _Chromium(page)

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


class _WebDriver(_Tab):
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
        # WebDriver does not report the console or the network.
        return []


class _Firefox(_WebDriver):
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


class _WebKit(_WebDriver):
    def __init__(self, session, webdriver):
        super().__init__(session, webdriver.Keys)
        self.actions = webdriver.ActionChains

    def open(self, path, width=1200):
        self.session.set_window_rect(width=width, height=HEIGHT)
        self.session.get("about:blank")
        if self.run("() => innerWidth") == width:
            self.session.get(path.as_uri())
            return
        # The toolbar keeps the window wider than a phone, so a frame stands in for it.
        frame = f'<iframe src="{path.as_uri()}" width="{width}" height="700"></iframe>'
        (outer := path.with_name("frame.html")).write_text(frame)
        self.session.get(outer.as_uri())
        self.session.switch_to.frame(0)

    def leave_and_go_back(self, other):
        self.session.get(other.as_uri())
        self.session.back()

    def press(self, selector, key):
        # The driver cannot itself focus an element inside a frame.
        self.each(selector, "e.focus()")
        self.actions(self.session).send_keys(self.keys[key]).perform()

    def run(self, function, *arguments):
        return self.session.execute_script(f"return ({function})(...arguments)", *arguments)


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


@contextmanager
def _screen():
    """The name of an X display that nobody sees, since WebKitGTK has no headless mode."""
    command = [_program("Xvfb"), "-displayfd", "1", "-screen", "0", "1400x1000x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


@contextmanager
def webkit(folder):
    program = _program("WebKitWebDriver")
    webdriver = pytest.importorskip("selenium.webdriver")
    with _screen() as display:
        # Without a graphics card, compositing only slows it down.
        settings = {"DISPLAY": display, "HOME": str(folder), "WEBKIT_DISABLE_COMPOSITING_MODE": "1"}
        service = webdriver.WebKitGTKService(program, env=os.environ | settings)
        with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as session:
            yield _WebKit(session, webdriver)
