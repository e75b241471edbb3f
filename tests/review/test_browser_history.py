"""One history, and saving what was meant, in Chromium."""

import shutil

from playwright.sync_api import expect

from tests.review.serving import served, wait_for
from tests.review.using import (
    enlarge,
    intercept,
    open_tag,
    press_and_save,
    ready,
    stored,
    tiles,
    toast,
)
from tests.support import name_of, picture, read_given


def test_every_change_is_undone_and_redone_across_reloads_and_tabs(page, api, photos):
    open_tag(page, api, "red")
    page.keyboard.press("a")
    press_and_save(page, "Enter")
    all_yes = stored(photos)
    press_and_save(page, "z", "undo")
    expect(toast(page)).to_contain_text(f"“red” loses {len(all_yes)} yeses")
    page.reload()
    ready(page)
    press_and_save(page, "Shift+Z", "redo")
    assert stored(photos) == all_yes

    ready(page)
    press_and_save(page, "z", "undo")
    ready(page)
    page.keyboard.press("Shift+A")
    press_and_save(page, "Enter")
    all_no = stored(photos)
    press_and_save(page, "Shift+Z", "redo")
    expect(toast(page)).to_contain_text("Nothing to redo.")

    ready(page)
    page.keyboard.press("Space")
    flipped = tiles(page)
    page.get_by_role("button", name="Rename or describe red").click()
    page.keyboard.type("warm|red\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("warm|red")
    ready(page)
    assert list(tiles(page).items())[:1] == list(flipped.items())[:1]
    expect(page.get_by_text("changed", exact=True)).to_have_count(1)

    page.keyboard.press("o")
    page.get_by_role("button", name="Delete warm", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("1 tag below: warm|red")
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_text("2 deleted tags")).to_be_visible()
    tab = page.context.new_page()
    tab.goto(f"{api.url}#view=overview")
    expect(tab.get_by_text("No tags yet")).to_be_visible()
    for note in ("Deleted warm", "Renamed red to warm|red"):
        press_and_save(tab, "z", "undo")
        expect(toast(tab)).to_contain_text(f"Undone: {note}")
    expect(page.locator("tbody th")).to_have_text(["red"])
    assert stored(photos) == all_no


def test_an_unsent_save_holds_up_a_download_and_gives_way_to_newer_answers(page, api, photos):
    open_tag(page, api, "red")
    page.keyboard.press("Shift+A")
    first, *others = tiles(page)
    intercept(page, "**/api/answers?*", lambda route: route.abort())
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Not saved yet")
    api.save({api.ids()[first]: {"red": True}})
    with page.expect_download() as download:
        page.keyboard.press("d")
        page.keyboard.press("Enter")
        expect(toast(page)).to_contain_text("Preparing tags.csv")
        page.wait_for_timeout(500)
        page.unroute_all(behavior="ignoreErrors")
    given = read_given(download.value.path())
    assert [given[path] for path in (first, *others)] == [{"red"}, *[set()] * len(others)]
    assert "answered again since: 1 answer" in api.get("status")["last_change"]


def test_what_is_typed_and_selected_is_saved(page, api, photos):
    api.post("tags/add", names=["sand dune"])
    page.goto(f"{api.url}#view=images&by=path&query=png")
    expect(page.get_by_text("90 images with that")).to_be_visible()
    expect(page.get_by_role("checkbox").first).to_be_focused()
    assert len(tiles(page)) < 90
    page.keyboard.type("atsand")
    expect(page.get_by_role("option", name="sand dune")).to_be_visible()
    with page.expect_response("**/api/answers?*"):
        page.get_by_role("button", name="Yes", exact=True).click()
    assert stored(photos) == {(name_of(n), "sand"): True for n in range(90)}

    for key in ("Shift+ArrowRight",) * 3 + ("Shift+ArrowLeft", "t"):
        page.keyboard.press(key)
    expect(page.get_by_text("3 images selected")).to_be_visible()
    page.keyboard.type("|\n")
    expect(toast(page)).to_contain_text("needs a name")
    expect(page.get_by_text("3 images selected")).to_be_visible()
    page.keyboard.type("tbeach, palm")
    press_and_save(page, "Enter")
    assert sorted(tag for _, tag in stored(photos) if tag != "sand") == ["beach"] * 3 + ["palm"] * 3

    api.settle()
    page.keyboard.press("v")
    viewer = page.get_by_role("dialog")
    viewer.get_by_role("button", name="sand dune: yes").dblclick(delay=100)
    expect(viewer.get_by_role("button", name="sand dune: yes", pressed=True)).to_be_visible()
    page.keyboard.type("tsun, sea\n")
    expect(viewer.get_by_role("button", name="sea: yes", pressed=True)).to_be_visible()
    assert [x["note"] for x in api.get("history")[:2]] == [
        "002.png: sun, sea",
        "002.png: sand dune, yes",
    ]


def test_random_labelling_saves_what_is_typed_and_nothing_unseen(page, api, photos):
    def shown():
        expect(page.get_by_role("button", name="None of them")).to_be_enabled()
        return page.locator("img.large").get_attribute("alt")

    api.post("tags/add", names=["junk", "red"])
    page.goto(f"{api.url}#view=random")
    first = shown()
    intercept(page, "**/api/status?*", lambda route: route.abort())
    api.post("tags/delete", tag="junk")
    page.keyboard.type("tred")
    with page.expect_response("**/api/answers?*"):
        page.get_by_role("button", name="None of them").click()
    expect(toast(page)).to_contain_text("no longer in use: junk")
    page.unroute_all(behavior="ignoreErrors")
    second = shown()
    page.evaluate("""async () => {
        for (const wait of [250, 0]) {
            const press = new KeyboardEvent("keydown", { key: "Enter", bubbles: true });
            document.body.dispatchEvent(press);
            await new Promise((resolve) => setTimeout(resolve, wait));
        }
    }""")
    expect(page.get_by_text("2 of 50")).to_be_visible()
    third = shown()
    assert stored(photos) == {(first, "red"): True, (second, "red"): False}
    page.keyboard.type("blue\n")
    press_and_save(page, "Enter")
    expect(page.get_by_text("2 earlier images")).to_be_visible()
    expect(page.get_by_text("3 of 50")).to_be_visible()
    assert stored(photos)[third, "blue"]


def test_a_group_is_made_undone_and_answered_with_one_key_for_each_image(page, api, photos):
    api.post("tags/add", names=["colour|blue", "colour|green", "colour|red", "striped"])
    red = api.ids()[name_of(0)]
    api.save({red: {"colour|red": True}})
    page.goto(f"{api.url}#view=overview")
    page.get_by_role("button", name="Group or ungroup the tags below colour").click()
    expect(page.get_by_role("dialog")).to_contain_text("“colour|blue” gains 1 no")
    assert api.tag("colour|red")["group"] is None
    page.get_by_role("button", name="Make one group").click()
    expect(toast(page)).to_contain_text("Made the tags below colour one group")
    page.reload()
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    press_and_save(page, "z", "undo")
    expect(toast(page)).to_contain_text("“colour|blue” loses 1 no")
    assert api.tag("colour|red")["group"] is None
    press_and_save(page, "Shift+Z", "redo")
    api.save({red: {"colour|red": None}})
    expect(page.get_by_role("link", name="likeliest")).to_have_count(3)
    assert not api.tag("colour")["needs_attention"]
    page.keyboard.press("r")
    page.get_by_label("What to answer").get_by_role("link", name="colour").click()
    expect(page.get_by_text("Which one is it?")).to_be_visible()
    wanted = {}
    for key, colour in (("3", "red"), ("1", "blue")):
        expect(page.get_by_role("button", name="None of them")).to_be_enabled()
        path = page.locator("img.large").get_attribute("alt")
        press_and_save(page, key)
        wanted |= {(path, f"colour|{x}"): x == colour for x in ("red", "green", "blue")}
        wanted[path, "colour"] = True
    assert stored(photos) == wanted


def test_numbers_are_those_of_the_download(page, photos, use_encoder, monkeypatch):
    (photos / "Été").mkdir()
    for number in range(0, 30, 3):
        shutil.copy(photos / name_of(number), photos / "Été" / f"Café {number}.png")
    picture(90).save(photos / "a café 3.png.png")
    with served(photos) as api:
        api.post("tags/add", names=["colour|red", "colour|blue"])
        api.settle()
        monkeypatch.setattr("fewtag.review.live.background_fitter.VALIDATE_SECONDS", 3600)
        cards = api.cards("colour|red", "borderline", n=30)
        api.save({x["id"]: {"colour|red": x["path"] < "045"} for x in cards})
        page.goto(f"{api.url}#view=tag&tag=colour|red&show=mistakes")
        expect(page.get_by_role("heading", name="Checking your answers")).to_be_visible()

        for tag in ("colour|red", "colour"):
            page.goto(f"{api.url}#view=tag&tag={tag}&show=threshold")
            expect(page.get_by_role("heading", level=1)).to_have_text(tag)
            expect(page.get_by_role("slider")).to_be_focused()
            expect(page.get_by_text("An estimate")).to_have_count(0)
            page.keyboard.press("PageUp")
            promised = page.locator(".reading .given").inner_text()
            press_and_save(page, "Enter", "tags/threshold")
            lines = api.http.get("download/csv").text.count(f",{tag},")
            assert promised.strip() == f"gives it to {lines} images"
            expect(page.get_by_text(f"On {lines} images")).to_be_visible()
        page.locator(".face").first.click()
        page.keyboard.press("Escape")
        expect(page.locator(".face").first).to_be_focused()
        page.keyboard.press("o")
        expect(page.locator(".card").first).to_contain_text("101images91 differ")

        for query in ("cafe 3.PNG", "ete\\cafe 3", f"{photos}/Été/Café 3.png"):
            found = api.post("browse", by="path", query=query)
            assert found[0]["card"]["path"] == "Été/Café 3.png"


def test_the_viewer_shows_only_its_own_pictures_answers(page, api):
    open_tag(page, api, "red")
    viewer, _ = enlarge(page)
    page.keyboard.type("tnew\n")
    expect(viewer.get_by_role("button", name="new: yes", pressed=True)).to_be_visible()
    expect(viewer.get_by_role("listitem").filter(has_text="new")).to_contain_text("%")
    page.keyboard.press("Escape")
    api.settle()
    expect(page.locator("body")).to_have_attribute("data-settled", "true")
    intercept(page, "**/api/images/*", lambda route: route.abort())
    page.keyboard.press("ArrowRight")
    expect(viewer).to_contain_text("could not be loaded")
    expect(viewer.get_by_role("button", name="new: yes")).to_have_count(0)
    page.unroute_all(behavior="ignoreErrors")
    viewer.get_by_role("button", name="Try again").click()
    wait_for(lambda: "guessed" in viewer.inner_text())
