"""The Unusual view, in Chromium."""

from playwright.sync_api import expect

from fewtag import Collection
from tests.review.serving import served
from tests.review.using import press_and_save, stored, tiles
from tests.small_things import PatchColours, make_small_things, square_in


def test_good_examples_are_marked_and_the_defects_come_first(page, use_encoder, tmp_path):
    use_encoder(PatchColours())
    parts = make_small_things(tmp_path / "parts", 32)
    good = [f"{number:03}.png" for number in range(3, 24, 4)]
    with served(parts) as api:
        api.settle()
        page.goto(f"{api.url}#view=unusual")
        expect(page.locator(".face")).to_have_count(32)
        expect(page.get_by_text("Least like the rest")).to_be_visible()
        for name in good:
            page.get_by_title(name).click(modifiers=["Control"])
        press_and_save(page, "g")
        expect(page.get_by_text("normal", exact=True)).to_have_count(6)
        press_and_save(page, "z", "undo")
        expect(page.get_by_text("normal", exact=True)).to_have_count(0)
        press_and_save(page, "Shift+Z", "redo")

        page.get_by_role("button", name="Rank again").click()
        expect(page.get_by_text("your 6 normal examples")).to_be_visible()
        expect(page.locator(".face")).to_have_count(26)
        expect(page.locator(".face").nth(2).locator(".mark")).to_have_css("opacity", "1")
        listed = list(tiles(page))
        assert all(square_in(int(name[:3]))[0] for name in listed[:12])
        with Collection(parts) as collection:
            assert [image.path for image in collection.unusual()] == listed

        page.get_by_title(listed[0]).click(modifiers=["Control"])
        page.keyboard.press("t")
        page.keyboard.type("spot")
        press_and_save(page, "Enter")
        page.get_by_title(listed[-1]).click(modifiers=["Control"])
        expect(page.get_by_role("button", name="Normal: none of the tags")).to_be_visible()
        press_and_save(page, "g")
        page.keyboard.press("q")
        expect(page.locator(".face")).to_have_count(24)
    noes = {(name, "spot"): False for name in [*good, listed[-1]]}
    assert stored(parts) == noes | {(listed[0], "spot"): True}
