"""Beyond the size at which shortlists, samples and searches in steps begin."""

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from fewtag import Collection
from fewtag.learn.active.best_first import STEP
from fewtag.review.live.index.shortlists import SAMPLE
from tests.review.serving import served
from tests.review.using import press_and_save, tiles
from tests.support import COLOURS

COUNT = max(STEP, SAMPLE) + 200


def test_a_thresholds_count_and_a_search_cover_every_image(page, tmp_path, use_encoder):
    (photos := tmp_path / "many").mkdir()
    colours = np.resize(list(COLOURS.values()), (COUNT, 1, 1, 3))
    for number, cells in enumerate(np.random.default_rng(0).normal(colours, 50, (COUNT, 3, 4, 3))):
        Image.fromarray(cells.clip(0, 255).astype(np.uint8)).save(photos / f"{number:04}.bmp")
    with served(photos) as api:
        api.settle()
        cards = [found["card"] for found in api.post("browse", by="random", n=30)]
        api.save({card["id"]: {"red": int(card["path"][:4]) % 3 == 0} for card in cards})
        api.settle()
        page.goto(f"{api.url}#view=tag&tag=red&show=threshold")
        expect(page.get_by_role("slider")).to_be_focused()
        page.keyboard.press("PageDown")
        promised = page.locator(".reading .given").inner_text()
        press_and_save(page, "Enter", "tags/threshold")
        lines = api.http.get("download/tags").text.count(",red")
        assert promised.strip() == f"gives it to {lines:,} images" and 1000 < lines < COUNT

        page.goto(f"{api.url}#view=images&by=text&query=blue")
        expect(page.locator("main .face").first).to_be_focused()
        best = [found["card"]["path"] for found in api.rank("text", "blue", n=60)]
        expect(page.get_by_text("Best matches first")).to_be_visible()
        page.keyboard.press("b")
        expect(page.locator("main .face").first).to_be_focused()
        assert list(tiles(page))[:60] == best
    with Collection(photos) as collection:
        assert best == [match.path for match in collection.search("blue", n=60)]
