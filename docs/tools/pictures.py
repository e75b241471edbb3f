"""Take the guides' pictures again, from real runs: python -m docs.tools.pictures

It needs the `test` extra and `chromium-headless-shell`.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from io import BytesIO, StringIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright
from rich.console import Console
from rich.text import Text

import fewtag
from docs.tools.drawn_cells import draw_cells
from docs.tools.drawn_parts import draw_parts
from docs.tools.drawn_traps import draw_survey

DOCS = Path(__file__).resolve().parents[1]
IMAGES = DOCS / "images"
FEWTAG = [sys.executable, "-c", "from fewtag.cli import main; main()"]
COLUMNS = 120


def run(command, picture=None):
    terminal = {"TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "0", "COLUMNS": str(COLUMNS)}
    output = subprocess.check_output(
        [*FEWTAG, *shlex.split(command)[1:]],
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | terminal,
    )
    if picture:
        draw_terminal(f"$ {command}", output, picture)


def draw_terminal(prompt, output, picture):
    console = Console(file=StringIO(), record=True, width=COLUMNS)
    console.print(Text(prompt, "bold green"))
    lines = Text.from_ansi(output.replace(f"{Path.cwd()}{os.sep}", "").strip("\n")).split()
    if len(lines) > 24:
        lines = [*lines[:12], Text("..."), *lines[-5:]]
    console.print(Text("\n").join(lines))
    # Rich links to a font on another host.
    svg = re.sub(r"@font-face \{.*?\}", "", console.export_svg(title=""), flags=re.DOTALL)
    (IMAGES / picture).write_text(svg, encoding="utf-8")


def first_tags(page):
    run("fewtag demo")
    tag = "fewtag tag fewtag-demo/photos --labels fewtag-demo/labels.csv"
    run(f"{tag} -o tags.csv --report report.html", "tag.svg")
    run("fewtag evaluate fewtag-demo/photos --truth fewtag-demo/truth.csv", "evaluate.svg")
    page.goto(Path("report.html").resolve().as_uri())
    first_tag = page.locator("section.tag").first
    first_tag.scroll_into_view_if_needed()
    page.wait_for_timeout(1000)  # The report lays out only what is in view.
    first_tag.screenshot(path=IMAGES / "report.jpg", quality=80)


def notebook(page):
    with fewtag.Collection("fewtag-demo/photos", "my-state", encoder="dinov2") as photos:
        page.set_content(
            f'<body style="font-family: sans-serif">{photos.suggest(30)._repr_html_()}'
        )
    page.evaluate("scrollTo(0, 0)")
    two_rows = {"x": 0, "y": 0, "width": 1100, "height": 350}
    page.screenshot(path=IMAGES / "notebook.jpg", clip=two_rows, quality=80)


def own_features():
    guide, names = (DOCS / "guides" / "own-features.md").read_text(encoding="utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", guide, re.DOTALL)[:2]:
        exec(block, names)
    line = "probabilities.head().round(2)"
    draw_terminal(f">>> {line}", str(eval(line, names)), "probabilities.svg")


def camera_traps():
    draw_survey()
    Path("tags.csv").unlink()
    run("fewtag tag traps --labels survey.csv --encoder dinov2 -o tags.csv", "traps.svg")
    shutil.copytree("traps", "Pictures")
    run("fewtag export Pictures --format xmp --under Auto --dry-run", "dry-run.svg")


def specialist():
    truth = draw_cells(Path("samples"))
    run("fewtag suggest samples -n 45 -o round1.csv --detail quick")
    paths = [line.split(",")[0] for line in Path("round1.csv").read_text().splitlines()[1:]]
    Path("round1.csv").write_text("path,tags\n" + "".join(f"{x},{truth[x]}\n" for x in paths))
    Path("tags.csv").unlink(missing_ok=True)
    run("fewtag tag samples --labels round1.csv --single-label -o tags.csv", "specialist.svg")


@contextmanager
def reviewing(page, folder, *options):
    review = [*FEWTAG, "review", folder, *options, "--no-browser"]
    with subprocess.Popen(review, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().strip())
            yield
        finally:
            server.terminate()


def overview(page):
    with reviewing(page, "traps"):
        page.get_by_role("link", name="Overview").click()
        page.wait_for_timeout(8000)
        page.screenshot(path=IMAGES / "overview.jpg", quality=80)


def unusual(page):
    draw_parts()
    run("fewtag tag parts --labels good.csv")
    with reviewing(page, "parts"):
        page.locator(".saves[data-idle=true]").wait_for(state="attached")
        page.get_by_role("link", name="Unusual").click()
        page.locator(".mark").first.wait_for()
        page.wait_for_timeout(2000)
        page.screenshot(path=IMAGES / "unusual.jpg", quality=80)


def explore(page):
    run("fewtag discover fewtag-demo/photos --state no-tags")
    page.set_viewport_size({"width": 1400, "height": 720})
    with reviewing(page, "fewtag-demo/photos", "--state", "no-tags"):
        page.get_by_role("link", name="cat?").wait_for()
        page.get_by_text("Drawing the map…").wait_for(state="detached")
        page.wait_for_timeout(4000)
        page.screenshot(path=IMAGES / "explore.jpg", quality=80)
        page.set_viewport_size({"width": 1200, "height": 480})
        page.get_by_role("link", name="cat?").click()
        page.wait_for_timeout(2000)
        page.screenshot(path=IMAGES / "cluster.jpg", quality=80)


def grid_and_viewer(page):
    Path("things.txt").write_text("cat\neye\nflag\nhelmet\nrocket\nspoon\ntower\ntripod\n")
    run("fewtag tag fewtag-demo/photos --state names --tags things.txt -o things.csv")
    page.set_viewport_size({"width": 1200, "height": 700})
    both = Image.new("RGB", (2416, 700), "lightgrey")
    with reviewing(page, "fewtag-demo/photos", "--state", "names"):
        page.locator(".saves[data-idle=true]").wait_for(state="attached")
        page.get_by_role("link", name="spoon").first.click()
        page.wait_for_timeout(4000)
        both.paste(Image.open(BytesIO(page.screenshot())))
        page.keyboard.press("v")
        page.wait_for_timeout(3000)
        both.paste(Image.open(BytesIO(page.screenshot())), (1216, 0))
    both.save(IMAGES / "review.jpg", quality=80)
    page.set_viewport_size({"width": 1200, "height": 480})


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
        chromium = shutil.which("chromium-headless-shell")
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1200, "height": 480})
        page.set_default_timeout(120_000)
        first_tags(page)
        explore(page)
        grid_and_viewer(page)
        notebook(page)
        own_features()
        camera_traps()
        specialist()
        overview(page)
        unusual(page)


if __name__ == "__main__":
    main()
