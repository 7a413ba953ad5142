"""How long the dashboard keeps a user waiting, in Chromium, beside a bare Streamlit page."""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from playwright.sync_api import expect

from benchmarks.cohorts import DATA
from survcore.study.study import list_studies
from tests.browser.driving import Tab, chromium, serving
from tests.browser.journeys import confirm_and_train

MOVES, ROUNDS = 15, 4
# Streamlit waits for the keys to stop before it sends a slider's value, so the clock starts when it does send.
# It may replace the chart's element, so the curves themselves are watched.
STOPWATCH = """() => {
    const send = WebSocket.prototype.send;
    WebSocket.prototype.send = function (message) { window.sent = performance.now(); return send.call(this, message); };
    const drawn = () => [...document.querySelectorAll('.scatterlayer path')]
        .map(path => path.getAttribute('d') + path.getAttribute('transform')).join();
    window.redrawn = (before = drawn()) => new Promise((done, fail) => {
        const observer = new MutationObserver(changes => {
            if (!changes.some(change => change.target.closest('.scatterlayer')) || drawn() === before) return;
            observer.disconnect();
            requestAnimationFrame(() => done(performance.now() - window.sent));
        });
        observer.observe(document.body, {subtree: true, attributeFilter: ['d', 'transform']});
        setTimeout(() => fail(new Error('The chart was not redrawn.')), 20000);
    });
}"""


def redraws(tab: Tab, label: str = "nodes") -> list[float]:
    """Milliseconds from the slider's value leaving the browser to the first frame with the new chart."""
    times = []
    for move in range(MOVES + 1):
        tab.page.evaluate("() => { window.pending = window.redrawn(); }")
        tab.page.get_by_role("slider", name=label).press("ArrowLeft" if move // 4 % 2 else "ArrowRight")
        times.append(tab.page.evaluate("() => window.pending"))
        tab.page.wait_for_timeout(250)
    return times[1:]


@contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"| {name} | {time.perf_counter() - start:.2f} s |", flush=True)


def beside_bare(name: str, bare: Tab, measure: Callable[[], list[float]]) -> None:
    """The two take turns, so that the machine's moods fall on both."""
    ours, theirs = [], []
    for _ in range(ROUNDS):
        theirs += redraws(bare)
        ours += measure()
    mine, least = statistics.median(ours), statistics.median(theirs)
    print(f"| {name} | {mine:.0f} ms; bare page {least:.0f} ms; {mine / least:.2f}x |", flush=True)


def main() -> None:
    script = str(Path(__file__).with_name("bare_page.py"))
    flags = ("--server.address=127.0.0.1", "--server.headless=true", "--browser.gatherUsageStats=false")
    quick = ("--server.fileWatcherType=none", "--runner.postScriptGC=false")
    bare_command = (sys.executable, "-m", "streamlit", "run", script, *flags, *quick, "--server.port")
    print("| Wait | Time |\n|---|---|")
    with tempfile.TemporaryDirectory() as home, chromium() as browser:
        os.environ["SURVCORE_HOME"] = home
        tab, start = Tab(browser, ""), time.perf_counter()
        with serving(home) as tab.address:
            tab.page.goto(tab.address)
            tab.page.get_by_role("button", name="Try it").first.wait_for()
            print(f"| From the command to the first page | {time.perf_counter() - start:.2f} s |")
            with timed("From an immediate click on a demo to a patient's curve"):
                tab.page.get_by_role("button", name="Try it").first.click()
                tab.page.locator(".scatterlayer path").first.wait_for(state="attached")
            tab.go("Studies")
            with timed("From uploading colon.csv to its curve"):
                tab.page.locator("input[type=file]").set_input_files(DATA / "cohorts" / "colon.csv")
                expect(tab.answer).to_contain_text("929 patients")
                tab.page.locator(".js-plotly-plot").wait_for()
            with timed("From confirming colon to its leaderboard"):
                confirm_and_train(tab)
            tab.go("Patient")
            tab.download("Download PDF")
            with timed("A patient's PDF"):
                tab.download("Download PDF")
            tab.go("Treatment")
            with timed("From saying that colon was randomised to the new comparison"):
                tab.page.get_by_role("radio", name="Yes").click()
                tab.page.get_by_text("From a randomised comparison").first.wait_for()
            with timed("A patient's handout"):
                tab.download("Handout")

            with serving(Path(home) / "bare", bare_command) as address:
                bare = Tab(browser, address)
                bare.visit()
                bare.page.evaluate(STOPWATCH)
                for model in ("cox", "blend"):
                    list_studies()[0][0].save(model=model, consult=None)
                    tab.visit("/patient")
                    tab.page.evaluate(STOPWATCH)
                    beside_bare(f"A what-if slider, {model}", bare, lambda: redraws(tab))
                tab.visit("/treatment")
                tab.page.evaluate(STOPWATCH)
                for label in ("nodes", "Look ahead to"):
                    beside_bare(f"Treatment, the slider for {label.lower()}", bare, partial(redraws, tab, label))


if __name__ == "__main__":
    main()
