"""Take the guides' pictures again, from real runs on the demo: python docs/tools/pictures.py

It needs the `test` extra and `chromium-headless-shell`.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from io import StringIO
from pathlib import Path

from playwright.sync_api import sync_playwright
from rich.console import Console
from rich.text import Text

IMAGES = Path(__file__).resolve().parents[1] / "images"
FEWTAG = [sys.executable, "-c", "from fewtag.cli import main; main()"]
COLUMNS = 100


def run(command, picture=None):
    """Run a command, and draw it and its output as a terminal would."""
    terminal = {"TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "0", "COLUMNS": str(COLUMNS)}
    output = subprocess.check_output(
        [*FEWTAG, *shlex.split(command)[1:]],
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | terminal,
    )
    if picture:
        console = Console(file=StringIO(), record=True, width=COLUMNS)
        console.print(Text(f"$ {command}", "bold green"))
        lines = Text.from_ansi(output.replace(f"{Path.cwd()}{os.sep}", "").strip()).split()
        if len(lines) > 24:
            lines = [*lines[:16], Text("..."), *lines[-4:]]
        console.print(Text("\n").join(lines))
        # Rich links to a font on another host.
        svg = re.sub(r"@font-face \{.*?\}", "", console.export_svg(title=""), flags=re.DOTALL)
        (IMAGES / picture).write_text(svg, encoding="utf-8")


def photograph_pages():
    review = [*FEWTAG, "review", "fewtag-demo/photos", "--no-browser"]
    with subprocess.Popen(review, stdout=subprocess.PIPE, text=True) as server:
        try:
            with sync_playwright() as playwright:
                chromium = shutil.which("chromium-headless-shell")
                browser = playwright.chromium.launch(executable_path=chromium)
                page = browser.new_page(viewport={"width": 1200, "height": 600})
                page.goto(Path("report.html").resolve().as_uri())
                page.get_by_role("link", name="outdoors").first.click()
                page.screenshot(path=IMAGES / "report.jpg", quality=80)
                page.goto(server.stdout.readline().strip())
                page.get_by_role("link", name="Overview").click()
                page.wait_for_timeout(5000)
                page.screenshot(path=IMAGES / "overview.jpg", quality=80)
        finally:
            server.terminate()


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        run("fewtag demo")
        tag = "fewtag tag fewtag-demo/photos --labels fewtag-demo/labels.csv"
        run(f"{tag} -o tags.csv --report report.html", "tag.svg")
        run("fewtag evaluate fewtag-demo/photos --truth fewtag-demo/truth.csv", "evaluate.svg")
        shutil.copytree("fewtag-demo/photos", "Pictures")
        run("fewtag export Pictures --format xmp --under Auto --dry-run", "dry-run.svg")
        photograph_pages()


if __name__ == "__main__":
    main()
