"""Each feature in Chromium, on a fresh server that has loaded its libraries. The memory is the server's."""

import re
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from playwright.sync_api import expect

from app import SECTIONS
from benchmarks.dashboard import BARE, FIRST_VIEW, STOPWATCH, redraws
from benchmarks.suite.cells import Begin, Cell, Side, Task, megabytes
from benchmarks.suite.command import FILES
from benchmarks.suite.inputs import Inputs
from survcore.study.cohort.tables import add_table
from survcore.study.modelling.trained import Request
from survcore.study.study import Study
from tests.browser.driving import PATIENCE, Tab, chromium, serving
from tests.simulated import export
from tests.studies import confirmed

SLIDERS = "Patient", "Treatment"
TRAINED = "[data-test-script-state=notRunning]:has(button:has-text('Validate it')):not(:has([data-testid=stProgress]))"
Step = Callable[[Tab, Inputs], object]


@contextmanager
def blank_tab() -> Iterator[Tab]:
    with chromium() as browser:
        tab = Tab(browser, "")
        tab.page.set_default_timeout(0)  # the cell has its own limit
        yield tab


@contextmanager
def dashboard(study: Study | None, title: str = "Studies") -> Iterator[Tab]:
    with blank_tab() as tab, serving(Path.cwd()) as tab.address:
        tab.visit("/data?study=none")  # which waits for the libraries, and loads nothing of any study
        tab.visit(f"/?study={study.id}" if study else "/")
        if title != "Studies":
            tab.page.evaluate(FIRST_VIEW, title)
        yield tab


def served(seconds: float, tab: Tab) -> Cell:
    if tab.page.get_by_test_id("stException").count():
        raise RuntimeError("The page shows a fault.")
    port = tab.address.rpartition(":")[2]
    (server,) = (each for each in psutil.Process().children() if each.cmdline()[-1:] == [port])
    return Cell(seconds, megabytes(server.pid))


def start(bare: bool = False, demo: bool = False) -> Side:
    def side(_: Inputs, begin: Begin) -> Cell:
        with blank_tab() as tab:
            begin()
            since = time.perf_counter()
            with serving(Path.cwd(), BARE) if bare else serving(Path.cwd()) as tab.address:
                tab.page.goto(tab.address)
                (tab.page.locator("h1") if bare else tab.page.get_by_role("button", name="Try it").last).wait_for()
                if demo:
                    begin()
                    since = time.perf_counter()
                    press(tab, "Try it")
                    tab.live_chart.wait_for()
                return served(time.perf_counter() - since, tab)

    return side


def first_view(title: str) -> Side:
    """Until the page's last change, so the jobs that it starts by itself count."""

    def side(inputs: Inputs, begin: Begin) -> Cell:
        with dashboard(inputs.trained()) as tab:
            begin()
            return served(tab.page.evaluate(FIRST_VIEW, title)[1] / 1000, tab)

    return side


def action(study: Callable[[Inputs], Study | None], title: str, step: Step, until: str = "") -> Side:
    """From a step on the page `title` until the selector `until` is on it, or else until the step ends."""

    def side(inputs: Inputs, begin: Begin) -> Cell:
        with dashboard(study(inputs), title) as tab:
            begin()
            since = time.perf_counter()
            step(tab, inputs)
            if until:
                tab.page.locator(until).first.wait_for(state="attached")
            return served(time.perf_counter() - since, tab)

    return side


def slider(title: str, busy: bool, bare: bool) -> Side:
    """The median move of a what-if slider. The bare page's shares the cores with the job, but not the interpreter."""

    def side(inputs: Inputs, _: Begin) -> Cell:
        study = inputs.trained()
        other = confirmed(export(5000)).save(pending=vars(Request(folds=200))) if busy else None
        with dashboard(study, title) as tab, serving(Path("bare").resolve(), BARE) as bare_address:
            training = f"{tab.address}/train?study={other.id}" if other else None
            here = tab.page.url
            if training:
                tab.page.goto(training)  # which takes up the pending training
                expect(tab.page.get_by_test_id("stProgress")).to_be_visible()
            tab.address = bare_address if bare else tab.address
            tab.page.goto(bare_address if bare else here)
            sliders = tab.page.locator(f"{'' if bare else '.st-key-in-three'} [data-testid=stSlider]")
            name = sliders.get_by_test_id("stWidgetLabel").first.inner_text().split()[0]
            name = name.replace("_", ".?_")  # a slider is named by its Markdown, where an underscore is escaped
            tab.page.set_default_timeout(PATIENCE)
            tab.page.wait_for_timeout(3000)  # a first view loads libraries in the background
            tab.page.evaluate(STOPWATCH)  # which limits each move; the cell's limit would be no bound on their median
            cell = served(statistics.median(redraws(tab, re.compile(rf"^{name}\b"))) / 1000, tab)
            if training:
                tab.page.goto(training)
                expect(tab.page.get_by_test_id("stProgress"), "The job ended too soon.").to_be_visible()
            return cell

    return side


def press(tab: Tab, name: str) -> None:
    tab.page.get_by_role("button", name=name).first.click()


def pressing(*names: str) -> Step:
    return lambda tab, _: [press(tab, name) for name in names]


def downloading(*names: str) -> Step:
    """The last button gives the file."""
    return lambda tab, inputs: (pressing(*names[:-1])(tab, inputs), tab.download(names[-1]))


def without_study(file: str) -> Callable[[Inputs], None]:
    def prepare(inputs: Inputs) -> None:
        FILES[file](inputs)

    return prepare


def upload(tab: Tab, inputs: Inputs) -> None:
    tab.page.locator("input[type=file]").first.set_input_files(inputs.file())


def open_model(tab: Tab, inputs: Inputs) -> None:
    press(tab, "Open a model file")
    tab.page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(FILES["MODEL"](inputs))


def ask_why(tab: Tab, _: Inputs) -> None:
    tab.page.locator("summary").filter(has_text="Why this outlook?").click()


def with_genes(inputs: Inputs) -> Study:
    return add_table(inputs.confirmed(inputs.clinical_file()), "genes.csv", inputs.genes_file().read_bytes())


# The first view of these pages is the feature itself.
FEATURE_OF = {"Missing values": "impute", "Validate": "validate", "Patient": "predict", "Treatment": "recommend"}
TASKS = (
    Task("start", "From the command to the first page", start(), {"Bare Streamlit": start(bare=True)}, sized=False),
    Task("start", "From a demo's button to a patient's curve", start(demo=True), sized=False),
    Task("read", "Upload a CSV", action(without_study("COHORT"), "Studies", upload, ".js-plotly-plot")),
    Task(
        "blend",
        "Train every model, and get the other pages ready",
        action(Inputs.confirmed, "Train", pressing("Train models"), TRAINED),
    ),
    *(
        Task(FEATURE_OF.get(title, "pages"), f"First view of {title}", first_view(title))
        for _, title, _ in [page for pages in SECTIONS.values() for page in pages][1:]
    ),
    Task(
        "select",
        "Find the features",
        action(
            Inputs.trained, "Causal features", pressing("Find the features"), ".answer:not(:has-text('Find which'))"
        ),
    ),
    Task("explain", "Why this outlook?", action(Inputs.trained, "Patient", ask_why, ".st-key-waterfall img")),
    Task("fuse", "Fuse and compare", action(with_genes, "Fusion", pressing("Fuse"), "text=How much each table counts")),
    Task("save", "Download a model file", action(Inputs.trained, "Train", downloading("Model file", "Download the"))),
    Task("save", "Open a model file", action(without_study("MODEL"), "Studies", open_model, ".plot")),
    Task(
        "reports", "Model report", action(Inputs.trained, "Train", downloading("Model report", "Download the report"))
    ),
    Task("reports", "Patient PDF", action(Inputs.trained, "Patient", downloading("Download PDF"))),
    *(
        Task(
            "sliders",
            f"A slider on {title}{', while a job trains' * busy}",
            slider(title, busy, bare=False),
            {"Bare Streamlit": slider(title, busy, bare=True)},
        )
        for busy in (False, True)
        for title in SLIDERS
    ),
)
