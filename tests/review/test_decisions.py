"""The page's view of what is unsure, and the overview's counts."""

from playwright.sync_api import expect

from fewtag import Collection
from tests.review.serving import served
from tests.review.using import press_and_save, random_image, stored
from tests.support import name_of, true_tags


def test_unsure_images_are_answered_and_counted(page, photos, use_encoder):
    with Collection(photos) as collection:
        collection.import_labels({name_of(n): true_tags(n)[:1] for n in range(24)})
        collection.set_single_label()
        collection.fit(min_precision=0.99999)
    with served(photos) as api:
        api.settle()
        page.goto(f"{api.url}#view=overview")
        expect(page.get_by_text("A precision of 99.999% is not proven")).to_be_visible()
        counts = page.get_by_role("group", name="Counts by folder")
        expect(counts.get_by_role("row", name="red")).to_contain_text("red30")
        assert "--" not in page.get_by_role("main").inner_text()
        page.get_by_role("button", name="Look at 66 unsure images").click()
        expect(page.get_by_role("button", name="None of them")).to_be_enabled()
        path = page.locator("img.large").get_attribute("alt")
        colour = true_tags(int(path[:3]))[0]
        expect(page.get_by_text(f"Unsure of: {colour}")).to_be_visible()
        press_and_save(page, str(1 + ["blue", "green", "red"].index(colour)))
        assert stored(photos)[path, colour] is True
        expect(page.locator("img.large")).not_to_have_attribute("alt", path)
        expect(page.get_by_text("65 images left")).to_be_visible()
        assert api.get("overview")["random"] == 0
        api.settle()
        press_and_save(page, "z", "undo")
        assert random_image(page) == path
        expect(page.get_by_role("checkbox", name=colour)).to_be_checked()
