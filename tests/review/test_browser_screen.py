"""The page and the report fit the screen and the habit."""

from random import Random

from playwright.sync_api import expect

from tests.review.serving import served, shows
from tests.review.using import is_uncovered, open_keywords, open_tag, press_and_save, ready
from tests.support import name_of, write_csv

LONG = "natural world|colours of all kinds|warm and bright ones|red"
PHONE = {"width": 375, "height": 740}


def test_the_controls_are_in_reach_on_a_phone_and_long_names_keep_their_end(page, api):
    drawn = Random(0).sample(sorted(api.ids().items()), 70)
    answers = {id: {LONG: shows(path, "red")} for path, id in drawn}
    api.save(answers, occasion="random")
    page.set_viewport_size({"width": 1280, "height": 720})
    open_tag(page, api, LONG)
    end = page.get_by_role("navigation", name="Tags").get_by_text("|red")
    assert end.evaluate("end => end.scrollWidth <= end.clientWidth")
    page.keyboard.press("o")
    expect(page.get_by_role("img", name="likely").first).to_be_in_viewport(ratio=1)

    page.set_viewport_size(PHONE)
    assert page.locator("main").bounding_box()["width"] == PHONE["width"]
    expect(page.get_by_role("group", name="Counts by folder")).to_be_attached()
    assert page.locator(".overview").evaluate("view => view.scrollWidth <= view.clientWidth")
    page.get_by_role("button", name="Sections and tags").click()
    page.get_by_role("navigation", name="Tags").get_by_title(LONG).click()
    ready(page)
    press_and_save(page, "Enter")
    ready(page)
    assert is_uncovered(page.get_by_role("button", name="Confirm", exact=True))
    page.keyboard.press("i")
    expect(page.get_by_text("A varied selection")).to_be_visible()
    page.locator(".tool.select").first.click()
    assert all(is_uncovered(page.get_by_role("button", name=x, exact=True)) for x in ("Yes", "No"))
    page.keyboard.press("v")
    assert is_uncovered(page.get_by_role("button", name="Confirm the guesses"))
    assert page.locator(".frame").bounding_box()["width"] > 300
    page.keyboard.press("Escape")
    sheet = open_keywords(page)
    expect(sheet.get_by_role("row", name="red")).to_contain_text("%")
    assert sheet.locator(".plan").evaluate("plan => plan.scrollWidth <= plan.clientWidth")


def test_back_closes_the_viewer_and_returns_to_the_place_and_the_selection(page, api):
    def place():
        selected = page.get_by_role("checkbox", checked=True)
        expect(selected).to_have_count(2)
        titles = selected.evaluate_all("all => all.map(face => face.title)")
        return titles, page.locator(".scrolling").evaluate("view => view.scrollTop")

    page.goto(f"{api.url}#view=overview")
    page.get_by_role("link", name="Images").click()
    page.get_by_role("checkbox").nth(50).focus()
    page.keyboard.press("Shift+ArrowRight")
    before = place()
    for close in (page.go_back, lambda: page.keyboard.press("Escape")):
        page.keyboard.press("v")
        expect(page.get_by_role("dialog")).to_be_visible()
        close()
        expect(page.locator("dialog")).to_have_count(0)
        assert place() == before and before[1] > 0
    page.keyboard.press("v")
    page.get_by_role("button", name="Find similar").click()
    expect(page.get_by_role("heading", name="Images like this one")).to_be_visible()
    page.go_back()
    assert place() == before
    page.go_back()
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()


def test_unreadable_files_are_announced(page, photos, use_encoder, tmp_path):
    (tmp_path / "broken").mkdir()
    for folder, name in ((photos, "1 file left out"), (tmp_path / "broken", "See why")):
        (folder / "cut off.jpg").write_bytes(b"no picture")
        with served(folder) as api:
            page.goto(api.url)
            page.get_by_role("button", name=name).click()
            expect(page.get_by_role("dialog")).to_contain_text("cut off.jpg")
            if folder == photos:
                page.keyboard.press("Escape")
                page.get_by_role("link", name="Images", exact=True).click()
                page.get_by_role("searchbox").fill((folder / "cut off.jpg").as_uri())
                page.keyboard.press("Enter")
                expect(page.get_by_role("main")).to_contain_text("cut off.jpg was left out")
    expect(page.get_by_text("No image could be read")).to_be_visible()


def test_the_report_is_readable_on_a_phone(page, cli, photos, tmp_path):
    names = ["red as the setting sun over the mountains of the far north", "green", "blue"]
    rows = [(name_of(n), names[n % 3]) for n in range(60)]
    write_csv(tmp_path / "labels.csv", [*rows, ("a/long/way/to/a/file/that/is/gone.jpg", "blue")])
    options = ("--encoder", "picsom", "--single-label", "--report", "report.html")
    cli("tag", photos, "--labels", "labels.csv", *options)
    page.set_viewport_size(PHONE)
    page.set_content((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    for cell in page.locator(".trust tbody tr > *").all():
        assert cell.bounding_box()["width"] > 120 and cell.bounding_box()["height"] < 80
    assert page.locator(".matrix .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")
    assert page.locator(".problems td").first.bounding_box()["width"] > 300
    assert min(text.bounding_box()["height"] for text in page.locator("svg text").all()) >= 12
