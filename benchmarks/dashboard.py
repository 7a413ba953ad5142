"""How long the dashboard keeps a user waiting, in Chromium, beside a bare Streamlit page."""

import compileall
import os
import statistics
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, expect

from app import SECTIONS
from benchmarks.cohorts import DATA
from benchmarks.scoring import header, row
from survcore.locations import DASHBOARD
from survcore.study.cohort import intake
from survcore.study.jobs import Job
from survcore.study.modelling.trained import Request
from survcore.study.modelling.training import run_training
from survcore.study.study import Study
from tests.browser.driving import Tab, chromium, serving
from tests.browser.journeys import confirm_and_train
from tests.simulated import export
from tests.studies import confirmed

MOVES = 15
BARE = (
    *(sys.executable, "-m", "streamlit", "run", str(Path(__file__).with_name("bare_page.py"))),
    *("--server.address=127.0.0.1", "--server.headless=true", "--browser.gatherUsageStats=false"),
    *("--server.fileWatcherType=none", "--runner.postScriptGC=false", "--server.port"),
)
# Streamlit waits for the keys to stop before it sends a slider's value, so the clock starts when it does send. It
# stops once a frame with the new curves has been painted: Plotly's paths, or our picture when that has loaded.
STOPWATCH = """() => {
    const send = WebSocket.prototype.send;
    WebSocket.prototype.send = function (message) { window.sent ??= performance.now(); send.call(this, message); };
    const drawn = () => document.querySelector('.plot')?.innerHTML
        ?? [...document.querySelectorAll('.scatterlayer path')]
            .map(path => path.getAttribute('d') + path.getAttribute('transform')).join();
    window.redrawn = (before = drawn()) => new Promise((done, fail) => {
        window.sent = null;
        const observer = new MutationObserver(async changes => {
            if (!changes.some(each => each.target.closest?.('.scatterlayer, .stHtml')) || drawn() === before) return;
            if (!drawn()) return;
            observer.disconnect();
            const picture = document.querySelector('.plot img'), painted = new MessageChannel();
            if (picture && !picture.complete) await new Promise(loaded => picture.onload = loaded);
            painted.port1.onmessage = () => done(performance.now() - window.sent);
            requestAnimationFrame(() => painted.port2.postMessage(0));
        });
        observer.observe(document.body, {subtree: true, childList: true, attributeFilter: ['d', 'transform']});
        setTimeout(() => fail(new Error('The chart was not redrawn.')), 20000);
    });
}"""
# From the click on a page's link until its first run ends, and until no job, placeholder or undrawn chart is left.
FIRST_VIEW = """title => new Promise(done => {
    const start = performance.now(), find = selector => document.querySelector(selector);
    let shown = null, atRest = null;
    const links = [...document.querySelectorAll('[data-testid=stSidebarNavLink]')];
    links.find(link => link.innerText.endsWith(title)).click();
    const timer = setInterval(() => {
        const now = performance.now(), here = find('h1')?.innerText === title;
        const running = find('[data-testid=stApp]').dataset.testScriptState !== 'notRunning';
        const busy = !here || running || find('[data-testid=stSkeleton], [data-testid=stSpinner]')
            || find('[data-testid=stProgress], [data-testid=stPlotlyChart]:not(:has(.main-svg))');
        if (here && !running) shown ??= now;
        atRest = busy ? null : atRest ?? now;
        if (now - (atRest ?? now) > 500) { clearInterval(timer); done([shown - start, atRest - start]); }
    }, 10);
})"""


@contextmanager
def empty_home() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as home:
        os.environ["SURVCORE_HOME"] = home
        yield home


def trained_on_colon() -> Study:
    study = intake.start_study("colon.csv", (DATA / "cohorts" / "colon.csv").read_bytes())
    return run_training(intake.confirm(study), Request(), Job())


@contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    row(name, f"{time.perf_counter() - start:.2f}")


def start(browser: Browser, options: Namespace) -> None:
    """Medians, each round with a fresh server and an empty browser cache."""
    waits: dict[str, list[float]] = {}

    def note(name: str, since: float) -> float:
        waits.setdefault(name, []).append((now := time.perf_counter()) - since)
        return now

    for _ in range(options.rounds):
        page, since = Tab(browser, "").page, time.perf_counter()
        with empty_home() as home, serving(home, BARE) as address:
            page.goto(address)
            page.locator("h1").wait_for()
            note("From the command to the bare page's title", since)
        page.context.close()
        page, since = Tab(browser, "").page, time.perf_counter()
        with empty_home() as home, serving(home) as address:
            page.goto(address)
            page.get_by_role("button", name="Try it").last.wait_for()
            since = note("From the command to the first page", since)
            page.get_by_role("button", name="Try it").first.click()
            page.locator(".plot img").wait_for()
            since = note("From an immediate click on a demo to a patient's curve", since)
            page.locator("summary").filter(has_text="Why this outlook?").click()
            page.locator(".st-key-waterfall img").first.wait_for(state="attached")
            note("From asking why, at once, to the waterfall", since)
        page.context.close()
    header("Wait", "s")
    for name, seconds in waits.items():
        row(name, f"{statistics.median(seconds):.2f}")


def journey(browser: Browser, _: Namespace) -> None:
    header("Wait", "s")
    with empty_home() as home, serving(home) as address:
        tab = Tab(browser, address)
        tab.visit()
        tab.go("Data")  # which waits for the libraries
        tab.visit()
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
        tab.page.context.close()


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
def beside_bare(browser: Browser, rounds: int) -> Iterator[tuple[Study, Tab, Callable[..., None]]]:
    """Colon, a tab, and a function that times a slider of a page there. It takes turns with the bare page's."""

    def compare(name: str, path: str, label: str) -> None:
        tab.visit(f"{path}?study={study.id}")
        tab.page.wait_for_timeout(3000)  # a first view loads libraries in the background
        tab.page.evaluate(STOPWATCH)
        ours, theirs = [], []
        for _ in range(rounds):
            theirs += redraws(bare)
            ours += redraws(tab, label)
        mine, least, slow = statistics.median(ours), statistics.median(theirs), statistics.quantiles(ours, n=10)[-1]
        row(name, f"{mine:.0f}", f"{slow:.0f}", f"{least:.0f}", f"{mine / least:.2f}x")

    header("Slider", "Median, ms", "9 in 10 within", "Bare page's median", "Ratio")
    with empty_home() as home, serving(home) as address, serving(Path(home) / "bare", BARE) as other:
        study, tab, bare = trained_on_colon(), Tab(browser, address), Tab(browser, other)
        bare.visit()
        bare.page.evaluate(STOPWATCH)
        yield study, tab, compare
        tab.page.context.close()
        bare.page.context.close()


def sliders(browser: Browser, options: Namespace) -> None:
    with beside_bare(browser, options.rounds) as (study, _, compare):
        for model in ("cox", "blend"):
            study.save(model=model, consult=None, horizon=None)
            compare(f"Patient, what if, {model}", "/patient", "nodes")
            compare(f"Treatment, what if, {model}", "/treatment", "nodes")
        compare("Treatment, look ahead to", "/treatment", "Look ahead to")


def busy(browser: Browser, options: Namespace) -> None:
    """Another study trains in the same server throughout. The bare page shares the cores, but not the interpreter."""
    with beside_bare(browser, options.rounds) as (study, tab, compare):
        other = confirmed(export(5000)).save(pending=vars(Request(folds=200)))
        tab.visit(f"/patient?study={study.id}")
        tab.page.goto(f"{tab.address}/train?study={other.id}")  # which takes up the pending training
        expect(tab.page.get_by_test_id("stProgress")).to_be_visible()
        for model in ("cox", "blend"):
            study.save(model=model, consult=None)
            compare(f"Patient, what if, {model}, while a job trains", "/patient", "nodes")
        tab.page.goto(f"{tab.address}/train?study={other.id}")
        expect(tab.page.get_by_test_id("stProgress"), "The job ended too soon.").to_be_visible()


def pages(browser: Browser, options: Namespace) -> None:
    """In a server that has shown no cohort. "Everything" includes a page's jobs, and for Data, loading Plotly."""
    titles, seen = [title for entries in SECTIONS.values() for _, title, _ in entries][1:], []
    for patients in (1000, options.patients):
        with empty_home() as home, serving(home) as address:
            tab = Tab(browser, address)
            tab.visit("/data")
            study = run_training(confirmed(export(patients)), Request(folds=2), Job())
            tab.visit(f"/?study={study.id}")
            seen.append([tab.page.evaluate(FIRST_VIEW, title) for title in titles * 2])
            tab.page.context.close()
    header("First view, s: the page / everything (a second view)", "1,000 patients", f"{options.patients:,}")
    for place, title in enumerate(titles):
        times = ((*each[place], each[place + len(titles)][1]) for each in seen)
        row(title, *("{:.2f} / {:.2f} ({:.2f})".format(*(ms / 1000 for ms in each)) for each in times))


def main() -> None:
    parts = {part.__name__: part for part in (start, journey, sliders, busy, pages)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts), help="the parts to run")
    parser.add_argument("--rounds", type=int, default=3, help=f"starts, or turns of {MOVES} moves of a slider")
    parser.add_argument("--patients", type=int, default=100_000, help="in the large cohort")
    options = parser.parse_args()
    for package in ("pages", "survcore"):
        compileall.compile_dir(DASHBOARD / package, quiet=1)  # as an install does
    with chromium() as browser:
        for name in options.only:
            parts[name](browser, options)


if __name__ == "__main__":
    main()
