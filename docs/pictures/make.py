"""Take the guide's screenshots from the built-in demos: `python -m docs.pictures.make`."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import expect

from tests.browser.driving import Tab, chromium, serving
from tests.browser.journeys import FOR_A_JOB

FOLDER = Path(__file__).parent
SIDEBAR = 208  # pixels


def save(tab: Tab, name: str, height: int = 768, left: int = SIDEBAR) -> None:
    expect(tab.answer).to_be_visible(timeout=FOR_A_JOB)
    tab.settle()
    tab.page.mouse.move(0, 0)
    picture = Image.open(io.BytesIO(tab.page.screenshot())).crop((left, 0, 1366, height))
    picture.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(FOLDER / f"{name}.png", optimize=True)


def main() -> None:
    with TemporaryDirectory() as home, serving(home) as address, chromium() as browser:
        tab = Tab(browser, address)
        tab.visit()
        tab.page.locator(".st-key-demo-actg175 button").click()
        save(tab, "patient", left=0)
        for title, height in (("Treatment", 768), ("Data", 620), ("Train", 476), ("Validate", 610)):
            tab.go(title)
            save(tab, title.lower(), height)


if __name__ == "__main__":
    main()
