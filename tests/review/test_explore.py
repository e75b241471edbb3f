import shutil

import pytest
from playwright.sync_api import expect

from fewtag import Collection
from fewtag.learn.discovery import naming
from fewtag.learn.model.linear.summary import VectorSummary
from tests.review.serving import served, shows, wait_for
from tests.review.using import close_viewer, is_uncovered, press_and_save, stored, tiles, toast
from tests.support import COLOURS, picture

COUNT_PICTURES = """() => {
    window.pictures = 0;
    CanvasRenderingContext2D.prototype.drawImage = () => window.pictures++;
}"""
ENTER_ONCE_LOADED = """() => void new MutationObserver((_, observer) => {
    if (!document.querySelector(".naming .primary:enabled")) return;
    observer.disconnect();
    const press = new KeyboardEvent("keydown", { key: "Enter", bubbles: true, cancelable: true });
    window.pressed = !document.body.dispatchEvent(press);
}).observe(document.body, { subtree: true, attributes: true })"""


def test_routes_give_every_image_once_and_pass_over_those_that_have_gone(api):
    ids = api.ids()
    clusters = api.post("explore/clusters", n=3)
    assert sorted(id for cluster in clusters for id in cluster) == sorted(ids.values())
    halves = api.post("explore/split", ids=[*clusters[0], "999"])
    assert (len(halves), sorted(halves[0] + halves[1])) == (2, sorted(clusters[0]))
    assert api.post("explore/split", ids=["999"]) == []
    assert api.post("explore/names", clusters=[["999"]]) == [None]
    api.post("explore/clusters", 400, n=0)
    api.save({ids["000.png"]: {"red": True}, ids["003.png"]: {"red": False}})
    api.settle()
    asked = [ids["000.png"], ids["003.png"], "999", ids["006.png"]]
    assert api.post("explore/tags", ids=asked) == [["red"], [], [], ["red"]]


def cards(page):
    return page.get_by_role("group", name="Clusters").get_by_role("link")


def can_save(page):
    button = page.get_by_role("button", name="as yes")
    expect(button).to_be_enabled()
    return button


def test_a_cluster_is_split_and_named_by_keyboard_and_only_what_was_shown_is_saved(
    page, api, photos, monkeypatch
):
    monkeypatch.setattr(naming, "shipped_words", lambda: list(COLOURS))
    page.set_viewport_size({"width": 920, "height": 480})
    page.goto(api.url)
    expect(cards(page).first).to_be_focused()
    page.get_by_role("spinbutton").fill("1")
    page.keyboard.press("Enter")
    expect(cards(page)).to_have_count(1)
    for key, count in ("s", 2), ("z", 1), ("s", 2):
        page.keyboard.press(key)
        expect(cards(page)).to_have_count(count)

    page.keyboard.press("Enter")
    can_save(page)
    first = tiles(page)
    page.keyboard.press("Space")
    page.keyboard.press("k")
    wait_for(lambda: not tiles(page).keys() & first.keys())
    can_save(page)
    stray, *kept = first | tiles(page)
    page.keyboard.press("t")
    page.keyboard.type("<b>mine")
    assert stored(photos) == {}
    press_and_save(page, "Enter")
    assert stored(photos) == {(path, "<b>mine"): True for path in kept}
    expect(cards(page).first).to_contain_text("<b>mine")
    expect(cards(page).first).to_be_focused()
    assert len(kept) < int(cards(page).first.locator("small").inner_text())

    press_and_save(page, "z", "undo")
    assert (stored(photos), api.get("overview")["tags"]) == ({}, [])
    page.keyboard.press("Enter")
    can_save(page)
    assert tiles(page)[stray] == "false"


def test_naming_overturns_no_answer_unseen_and_a_splits_undo_undoes_no_save(page, api, photos):
    page.goto(api.url)
    cards(page).first.click()
    can_save(page)
    denied, overruled, *others = tiles(page)
    ids = api.ids()
    api.save({ids[denied]: {"mine": False}, ids[overruled]: {"mine": False}})
    page.get_by_label("Name this cluster").fill("mine|too")
    expect(page.get_by_text("Answered no")).to_have_count(2)
    page.get_by_title(overruled).click()
    with page.expect_response("**/api/answers?*"):
        page.get_by_role("button", name=f"Save {len(others) + 1} as yes").click()
    answers = stored(photos)
    assert [answers[path, "mine"] for path in (denied, overruled, others[0])] == [False, True, True]

    expect(cards(page).first).to_contain_text("too")
    count = cards(page).count()
    cards(page).first.click()
    expect(page.get_by_label("Name this cluster")).to_have_value("mine|too")
    page.get_by_role("button", name="Split").click()
    expect(cards(page)).to_have_count(count + 1)
    cards(page).first.click()
    can_save(page)
    toast(page).get_by_role("button", name="Undo").click()
    expect(cards(page)).to_have_count(count)
    assert stored(photos) == answers


def test_on_a_phone_a_proposed_name_takes_a_tap_and_a_doubled_enter_saves_nothing(
    page, api, photos, monkeypatch
):
    monkeypatch.setattr(naming, "shipped_words", lambda: list(COLOURS))
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(api.url)
    red = cards(page).filter(has_text="red?").first
    red.focus()
    page.evaluate(ENTER_ONCE_LOADED)
    page.keyboard.press("Enter")
    button = can_save(page)
    assert page.evaluate("window.pressed")
    expect(page.get_by_label("Name this cluster")).to_have_value("red")
    for name in "Split", "More", "as yes", "Back":
        assert is_uncovered(page.get_by_role("button", name=name))
    assert stored(photos) == {}
    shown = tiles(page)
    with page.expect_response("**/api/answers?*"):
        button.click()
    assert stored(photos) == {(path, "red"): True for path in shown}
    assert all(shows(path, "red") for path in shown)
    page.get_by_role("button", name="Map", exact=True).click()
    assert is_uncovered(page.get_by_role("application"))
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_map_shows_pictures_and_folders_and_its_lasso_selects_into_the_grid(
    page, photos, use_encoder
):
    (photos / "sub").mkdir()
    for path in sorted(photos.glob("*.png"))[:10]:
        shutil.move(path, photos / "sub")
    with served(photos) as api:
        api.settle()
        page.goto(api.url)
        found, paths = api.get("explore/map"), {id: path for path, id in api.ids().items()}
        canvas = page.get_by_role("application")
        page.get_by_label("Colours").select_option("folder")
        page.get_by_role("button", name="sub 10").click()
        canvas.focus()
        page.keyboard.press("Enter")
        expect(page.get_by_role("main")).to_contain_text("10 images selected")
        assert all(path.startswith("sub/") for path in tiles(page))

        page.go_back()
        expect(page.get_by_role("button", name="sub 10")).to_be_visible()
        box = canvas.bounding_box()
        page.get_by_role("button", name="Lasso").click()
        page.mouse.move(box["x"] + 9, box["y"] + 9)
        page.mouse.down()
        middle, bottom = box["x"] + box["width"] / 2, box["y"] + box["height"] - 9
        for corner in (middle, box["y"] + 9), (middle, bottom), (box["x"] + 9, bottom):
            page.mouse.move(*corner)
        page.mouse.up()
        left = {paths[id] for id, x in zip(found["ids"], found["x"], strict=True) if x < 0.5}
        expect(page.get_by_role("main")).to_contain_text(f"{len(left)} images inside the lasso")
        page.reload()
        expect(page.get_by_role("main")).to_contain_text("images selected")
        assert tiles(page).keys() <= left

        page.go_back()
        canvas.focus()
        for key in "Space", "ArrowLeft", "Enter":
            page.keyboard.press(key)
        expect(toast(page)).to_contain_text("No image lies inside the lasso")
        page.get_by_label("Colours").select_option("folder")
        expect(page.get_by_role("button", name="sub 10")).to_be_visible()
        page.evaluate(COUNT_PICTURES)
        canvas.press("0")
        canvas.press("+")
        wait_for(lambda: page.evaluate("window.pictures"))
        canvas.press("v")
        expect(page.locator("dialog img.large")).to_be_visible()
        close_viewer(page)


def test_new_images_wait_for_a_click_and_named_tags_can_become_classes(page, api, photos):
    page.goto(api.url)
    cards(page).first.click()
    can_save(page)
    page.keyboard.press("Escape")
    picture(90).save(photos / "090.png")
    regroup = page.get_by_role("button", name="Regroup with 1 new image")
    expect(regroup).to_be_visible()
    expect(page.get_by_role("main")).to_contain_text("90 images in")
    regroup.click()
    expect(page.get_by_role("main")).to_contain_text("91 images in")

    ids = api.ids()
    api.save({ids["000.png"]: {"red": True}, ids["001.png"]: {"green": True}})
    page.get_by_role("button", name="One class each").click()
    page.get_by_role("button", name="Make one group").click()
    expect(page.get_by_text("Guesses are rough")).to_be_hidden()
    assert api.tag("red")["group"] == ""


@pytest.mark.parametrize(("narrowness", "partial"), [(0, False), (1, True)])
def test_among_pictures_of_one_kind_a_named_cluster_counts_against_other_tags(
    api, photos, monkeypatch, narrowness, partial
):
    monkeypatch.setattr(VectorSummary, "narrowness", narrowness)
    ids = api.ids()
    api.post("explore/clusters", n=3)
    api.save({ids["000.png"]: {"red": True}}, occasion="cluster")
    api.save({ids["001.png"]: {"green": True}})
    with Collection(photos) as collection:
        found = {(x.tag, x.value, x.partial) for x in collection.labels()}
    assert found == {("red", 1, partial), ("green", 1, False)}
