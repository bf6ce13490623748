"""Builds docs/report.png from three screenshots of the sample's report. Requires Playwright and Chromium."""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import acopbench
from acopbench.model.options import Options
from acopbench.run.jobs import evaluate_submission
from acopbench.truth import open_dataset

OUTPUT_PATH = Path(__file__).parent.parent / "docs" / "report.png"
PREDICTIONS = Path(acopbench.__file__).parent / "sample" / "predictions" / "tesseract-columns"
WIDTH = 1300
VIEW_HEIGHTS = {"": 722, "#examples=confusion&of=և→ն": 200, "#page=newspaper-3&region=b5": 700}
"""Viewport height in pixels, by URL fragment."""


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        evaluate_submission(open_dataset("sample"), PREDICTIONS, Path(directory), Options(name=PREDICTIONS.name))
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-background-networking", "--disable-component-update", "--disable-sync"],
        )
        image, top = Image.new("RGB", (WIDTH, sum(VIEW_HEIGHTS.values()))), 0
        for fragment, height in VIEW_HEIGHTS.items():
            page = browser.new_page(viewport={"width": WIDTH, "height": height})
            page.goto(Path(directory, "report.html").as_uri() + fragment)
            page.locator(".card, canvas:not([width='0'])").locator("visible=true").first.wait_for()
            image.paste(Image.open(io.BytesIO(page.screenshot())), (0, top))
            top += height
    image.quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE).save(OUTPUT_PATH, optimize=True)


if __name__ == "__main__":
    main()
