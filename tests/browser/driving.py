"""Starting the dashboard and driving it in Chromium, as a user would."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

SURVCORE = shutil.which("survcore", path=Path(sys.executable).parent)
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chromium-headless-shell")
PATIENCE = 60_000  # milliseconds
expect.set_options(timeout=PATIENCE)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(home, command=(SURVCORE, "--no-browser", "--port"), port=None):
    """The address of a fresh server, whose output goes to `server.log` in its home."""
    port, home = port or free_port(), Path(home)
    home.mkdir(parents=True, exist_ok=True)
    with (home / "server.log").open("a") as log:
        environment = os.environ | {"SURVCORE_HOME": str(home)}
        process = subprocess.Popen([*command, str(port)], cwd=home, env=environment, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + PATIENCE / 1000
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None, (home / "server.log").read_text()
            assert time.monotonic() < deadline, "The server did not start."
            time.sleep(0.02)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


@contextmanager
def chromium(*preferred):
    """The Chromium on PATH, else the one that Playwright installed."""
    found = next(filter(None, map(shutil.which, (*preferred, *BROWSERS))), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=found, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


class Tab:
    def __init__(self, browser, address):
        self.address, self.requests = address, []
        self.page = browser.new_context(viewport={"width": 1366, "height": 768}).new_page()
        self.page.set_default_timeout(PATIENCE)
        self.page.context.on("request", lambda request: self.requests.append(request.url))
        self.page.on("websocket", lambda stream: self.requests.append(stream.url.replace("ws", "http", 1)))

    def visit(self, path="/"):
        self.page.goto(self.address + path)
        self.settle()

    def settle(self):
        """Wait until the page has been at rest for a moment."""
        self.page.evaluate(
            """() => new Promise(done => {
                let since = performance.now();
                const timer = setInterval(() => {
                    const app = document.querySelector('[data-testid=stApp]');
                    const busy = !app || app.dataset.testScriptState !== 'notRunning' || !document.querySelector('h1')
                        || document.querySelector('[data-testid=stSkeleton], [data-testid=stSpinner]');
                    if (busy) since = performance.now();
                    if (performance.now() - since > 300) { clearInterval(timer); done(); }
                }, 20);
                setTimeout(done, 90000);
            })"""
        )

    def go(self, title):
        self.page.get_by_test_id("stSidebarNavLink").filter(has=self.page.get_by_text(title, exact=True)).click()
        expect(self.page.locator("h1")).to_have_text(title)
        self.settle()

    def click(self, name):
        self.page.get_by_role("button", name=name).first.click()
        self.settle()

    def expand(self, title):
        self.page.locator("summary").filter(has_text=title).click()
        self.settle()

    def upload(self, path):
        self.page.locator("input[type=file]").first.set_input_files(path)
        self.page.wait_for_timeout(500)
        self.settle()

    def choose(self, label, option):
        box = self.page.get_by_role("combobox", name=label, exact=True)
        box.click()
        expect(self.page.get_by_role("option").first).to_be_visible()
        box.fill(option)
        self.page.get_by_role("option", name=option, exact=True).click()
        self.page.keyboard.press("Tab")
        self.settle()

    def pick(self, label, option):
        """Add to a choice of several."""
        self.page.get_by_role("combobox", name=label).click()
        self.page.get_by_role("option", name=option, exact=True).click()
        self.page.keyboard.press("Escape")
        self.settle()

    def type(self, label, text):
        box = self.page.get_by_label(label, exact=True).and_(self.page.locator("input:not([type=range])")).first
        box.fill(text)
        box.press("Enter")
        self.settle()

    def slide(self, label, key="End"):
        self.page.get_by_role("slider", name=label).press(key)
        self.page.wait_for_timeout(300)
        self.settle()

    def download(self, name):
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=name).first.click()
        return Path(started.value.path()).read_bytes()

    @property
    def answer(self):
        return self.page.locator(".answer").first

    @property
    def live_chart(self):
        """The figure that the sliders of Patient and Treatment move."""
        return self.page.locator(".st-key-stage .plot, .st-key-stage .js-plotly-plot").first

    @property
    def text(self):
        return self.page.get_by_test_id("stMain").inner_text().replace("\u2060", "")

    @property
    def errors(self):
        return self.page.locator("[data-testid=stAlertContentError], [data-testid=stException]").all_inner_texts()

    @property
    def outside_requests(self):
        return [url for url in self.requests if not url.startswith((f"{self.address}/", "data:", "blob:"))]

    def screenshot(self, path, height=768):
        self.page.set_viewport_size({"width": 1366, "height": height})
        self.page.mouse.move(0, 0)
        self.page.wait_for_timeout(600)
        self.page.screenshot(path=path)
        self.page.set_viewport_size({"width": 1366, "height": 768})
