"""Make docs/report.webp and docs/replay.webp from the demo. It needs chromium on PATH."""

import io
import shutil
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Locator, Page, sync_playwright

from climbcap.demo import run_demo
from climbcap.progress import silent

DOCS = Path(__file__).parents[1] / "docs"
SECONDS, RATE = 6.0, 10


def picture(target: Page | Locator, width: int) -> Image.Image:
    image = Image.open(io.BytesIO(target.screenshot())).convert("RGB")
    image.thumbnail((width, 10 * width))
    return image


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        report = run_demo(Path(scratch), SECONDS, silent)[-1]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 1000})
        page.goto(report.as_uri())
        page.evaluate("replay.jump(3.3)")
        picture(page, 1000).save(DOCS / "report.webp", quality=80)
        page.set_viewport_size({"width": 900, "height": 800})
        frames = []
        for time in np.arange(0, SECONDS, 1 / RATE):
            page.evaluate(f"replay.jump({time})")
            frames.append(picture(page.locator(".stage"), 340))
        frames[0].save(
            DOCS / "replay.webp", save_all=True, append_images=frames[1:], duration=1000 // RATE, quality=60
        )


if __name__ == "__main__":
    main()
