"""The page in Chromium, used as a person would."""

import os
import re
import signal

import pytest
from playwright.sync_api import expect

from fewtag.review.web.server import listen
from tests.review.serving import served, shows, wait_for
from tests.review.using import (
    correct,
    enlarge,
    intercept,
    open_tag,
    press_and_save,
    ready,
    running,
    stored,
    tiles,
)
from tests.support import picture, read_given


def test_the_whole_loop_survives_being_killed(page, photos):
    with running(photos) as (process, api):
        page.goto(api.url)
        expect(page.get_by_role("heading", name="Explore")).to_be_visible()
        page.get_by_label("Tags to add").click()
        api.settle()
        page.keyboard.type("red\n")
        expect(page.get_by_role("main")).to_contain_text("No guesses yet")
        first = correct(page, "red")
        assert stored(photos) == {}
        press_and_save(page, "Enter")
        after_first = stored(photos)
        assert {(path, "red") for path in first} <= after_first.keys()
        assert all(value == shows(path, "red") for (path, _), value in after_first.items())

        expect(page.get_by_role("main")).to_contain_text("would teach the most")
        second = correct(page, "red")
        assert not second.keys() & first.keys()
        press_and_save(page, "Enter")
        after_second = stored(photos)
        ready(page)
        press_and_save(page, "z", "undo")
        wait_for(lambda: tiles(page) == second)
        assert stored(photos) == after_first

        ready(page)
        process.kill()
        process.wait()
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("Not saved yet")
        assert stored(photos) == after_first

    with running(photos, api.http.base_url.port) as (process, api):
        expect(page.get_by_role("alert")).to_contain_text("Open the new address")
        tab = page.context.new_page()
        tab.goto(api.url)
        expect(tab.get_by_role("heading", name="Images")).to_be_visible()
        expect(tab.get_by_text("All saved")).to_be_visible()
        assert stored(photos) == after_second
        expect(page.get_by_role("alert")).not_to_contain_text("Not saved yet")
        tab.keyboard.press("d")
        with tab.expect_download() as download:
            tab.keyboard.press("Enter")
        given = read_given(download.value.path())
        assert sum(("red" in tags) == shows(path, "red") for path, tags in given.items()) >= 85
        for _ in range(2):
            tab.keyboard.press("Escape")
            press_and_save(tab, "z", "undo")
        assert stored(photos) == {}
        if os.name == "posix":
            process.send_signal(signal.SIGINT)
            assert process.wait() == 0


def test_a_failed_save_is_retried_and_a_refit_moves_nothing(page, api, photos):
    open_tag(page, api, "blue")
    shown = correct(page, "blue")
    api.save({api.ids()["000.png"]: {"elsewhere": True}})
    expect(page.get_by_role("link", name="elsewhere")).to_contain_text("elsewhere")
    api.settle()
    expect(page.locator(".saves[data-idle=true]")).to_be_visible()
    ready(page)
    assert list(tiles(page)) == list(shown)

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    intercept(page, "**/api/answers?*", lose_the_reply)
    page.keyboard.press("Home")
    page.keyboard.press("x")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Not saved yet")
    expect(page.get_by_text("All saved")).to_have_count(0)
    page.unroute_all(behavior="ignoreErrors")
    expect(page.get_by_text("All saved")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_empty()
    unsure, *sure = shown
    assert len(api.get("history")) == 3
    assert {(path, "blue") for path in sure} <= stored(photos).keys()
    assert (unsure, "blue") not in stored(photos)


def test_a_refit_replaces_the_guesses_on_the_screen_but_not_the_flips(page, api, photos):
    open_tag(page, api, "red")
    page.keyboard.press("Home")
    page.keyboard.press("Space")
    page.keyboard.press("End")
    page.keyboard.press("x")
    before, ids = tiles(page), api.ids()
    first, *middle, last = before
    # Someone else teaches that "red" means blue.
    api.save({id: {"red": shows(path, "blue")} for path, id in ids.items() if path not in before})
    api.settle()
    guesses = {card["path"]: str(card["guess"]).lower() for card in api.cards("red", n=200)}
    wanted = {**guesses, first: before[first], last: "mixed"}
    assert any(wanted[path] != before[path] for path in middle)
    wait_for(lambda: tiles(page) == wanted)
    assert list(tiles(page)) == list(before)
    expect(page.get_by_text("new guess").first).to_be_visible()

    page.get_by_title(middle[0]).focus()
    viewer, path = enlarge(page)
    expect(viewer).to_contain_text("guessed no")
    api.post("tags/threshold", tag="red", threshold=0)
    expect(viewer).to_contain_text("guessed yes")
    page.keyboard.press("Escape")
    wait_for(lambda: tiles(page)[path] == "true")
    ready(page)
    press_and_save(page, "Enter")
    assert (stored(photos)[first, "red"], stored(photos)[path, "red"]) == (False, True)


def test_the_threshold_view_follows_a_refit(page, api, may_validate):
    open_tag(page, api, "red")
    page.keyboard.press("6")
    expect(page.locator(".reading")).to_contain_text("gives it to")
    may_validate.clear()
    api.save({id: {"red": path < "007"} for path, id in api.ids().items()})
    expect(page.locator(".reading")).to_contain_text("gives it to about 7 images An estimate")
    may_validate.set()
    expect(page.locator(".reading")).to_have_text(re.compile("gives it to 7 images$"))


def test_names_stay_text_and_unseen_pictures_get_no_answer(page, photos, use_encoder, unwatched):
    tag, name = "<img src=x onerror=alert(1)> & #red%", "&lt;b&gt; 'x' #1%.png"
    for number in range(6, 90):
        (photos / f"{number:03}.png").unlink()
    picture(6).save(photos / name)
    with served(photos) as api:
        api.settle()
        (photos / "001.png").unlink()
        open_tag(page, api, tag)
        expect(page.get_by_role("heading", level=1)).to_have_text(tag)
        expect(page.get_by_text("Cannot be shown")).to_be_visible()
        page.get_by_title(name).focus()
        page.keyboard.press("v")
        expect(page.get_by_role("dialog").get_by_role("heading", name=name)).to_be_visible()
        page.keyboard.press("Escape")
        page.keyboard.press("a")
        press_and_save(page, "Enter")
        page.keyboard.press("o")
        expect(page.locator("tbody th")).to_have_text(tag)
        assert page.locator("img[src=x]").count() == 0
    assert stored(photos) == {(path.name, tag): True for path in photos.glob("*.png")}


def test_a_burst_is_opened_and_one_frame_answered_apart(page, photos, use_encoder):
    for frame in range(3):
        image = picture(0)
        image.putpixel((frame, 0), (0, 0, 0))
        image.save(photos / f"000-{frame}.png")
    with served(photos) as api:
        api.settle()
        api.save({id: {"red": True} for path, id in api.ids().items() if path[:3] == "000"})
        open_tag(page, api, "red")
        page.get_by_role("link", name="Answered").click()
        expect(page.get_by_role("checkbox", name="burst of 4")).to_be_focused()
        page.keyboard.press("s")
        odd, *others = tiles(page, "dialog")
        page.keyboard.press("Space")
        page.keyboard.press("Escape")
        expect(page.get_by_role("checkbox")).to_have_attribute("aria-checked", "mixed")
        ready(page)
        press_and_save(page, "Enter")
    assert stored(photos) == {(odd, "red"): False, **{(path, "red"): True for path in others}}


def test_search_bulk_tagging_and_one_image(page, api, photos):
    api.post("tags/add", names=["green", "grey"])
    page.goto(api.url)
    expect(page.get_by_role("checkbox").first).to_be_focused()
    page.keyboard.press("/")
    page.keyboard.type("green\n")
    expect(page.get_by_text("Best matches first")).to_be_visible()
    expect(page.get_by_role("checkbox").first).to_be_focused()
    *chosen, third = list(tiles(page))[:3]
    for key in ("Space", "ArrowRight", "Space", "ArrowRight", "t", "g", "r", "e", "e"):
        page.keyboard.press(key)
    page.keyboard.press("ArrowDown")
    expect(page.get_by_role("option", name="green")).to_have_attribute("aria-selected", "true")
    press_and_save(page, "Enter")
    assert stored(photos) == {(path, "green"): True for path in chosen}

    expect(page.get_by_title(third)).to_be_focused()
    page.keyboard.press("Enter")
    viewer = page.get_by_role("dialog")
    expect(viewer.locator(".alike button")).to_have_count(2)
    viewer.get_by_role("button", name="grey: no").click()
    expect(viewer.get_by_role("button", name="grey: no", pressed=True)).to_be_visible()
    page.keyboard.type("tleaf\n")
    expect(viewer.get_by_role("button", name="leaf: yes", pressed=True)).to_be_visible()
    assert {tag: value for (path, tag), value in stored(photos).items() if path == third} == {
        "grey": False,
        "leaf": True,
    }
    viewer.get_by_role("button", name="Find similar").click()
    expect(page.get_by_role("heading", name="Images like this one")).to_be_visible()


def test_random_labelling_the_threshold_and_the_overview(page, api, photos):
    open_tag(page, api, "red")
    api.post("tags/add", names=["blue"])
    api.settle()
    expect(page.get_by_role("link", name="blue")).to_be_visible()
    page.keyboard.press("6")
    expect(page.get_by_role("slider")).to_be_focused()
    page.keyboard.press("Home")
    press_and_save(page, "Enter", "tags/threshold")
    assert api.tag("red")["threshold"] < 0.01

    page.keyboard.press("r")
    expect(page.get_by_role("button", name="None of them")).to_be_enabled()
    path = page.locator("img.large").get_attribute("alt")
    page.keyboard.press("2")
    press_and_save(page, "Enter")
    assert stored(photos) == {(path, "red"): True, (path, "blue"): False}
    expect(page.get_by_text("1 of 50")).to_be_visible()

    page.keyboard.press("o")
    page.get_by_role("button", name="Rename or describe blue").click()
    page.keyboard.type("RED\n")
    expect(page.get_by_role("dialog")).to_contain_text("merge the two instead")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Merge blue").click()
    page.get_by_role("button", name="Merge", exact=True).click()
    expect(page.locator("tbody th")).to_have_text(["red"])
    page.get_by_role("button", name="Delete red").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_text("No tags yet")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_contain_text("Confirm the page")


@pytest.mark.parametrize("size", [(800, 500), (1920, 1080)])
def test_every_tile_that_enter_confirms_is_on_the_screen(page, api, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    open_tag(page, api, "red")
    footer = page.locator("main footer").bounding_box()
    for box in (tile.bounding_box() for tile in page.locator(".tile").all()):
        assert box["x"] + box["width"] <= size[0] and box["y"] + box["height"] <= footer["y"] + 1


def test_a_page_that_arrives_takes_no_letters_from_someone_typing(page, api):
    api.post("tags/add", names=["striped"])
    open_tag(page, api, "red")
    # Skip the page and go to the box in one go, so that the next page comes after both.
    page.evaluate("""() => [..."kt"].forEach((key) => document.activeElement
        .dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true})))""")
    ready(page)
    page.keyboard.type("striped\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("striped")
    expect(page.get_by_role("checkbox").first).to_be_focused()


def test_enter_in_the_large_view_confirms_what_the_person_set(page, api, photos):
    api.post("tags/add", names=["blue", "green"])
    open_tag(page, api, "red")
    api.settle()
    page.keyboard.press("Home")
    page.keyboard.press("Space")
    viewer, path = enlarge(page)
    assert shows(path, "red")
    expect(viewer).to_contain_text("marked no")
    held = []
    intercept(page, "**/api/answers?*", lambda route: held.append(route), times=1)
    viewer.get_by_role("button", name="blue: yes").click()
    page.keyboard.press("Enter")
    wait_for(lambda: page.evaluate("1") and held)[0].continue_()
    expect(viewer.locator("img.large")).not_to_have_attribute("alt", path)
    assert stored(photos) == {(path, "red"): False, (path, "blue"): True, (path, "green"): False}
    following = viewer.locator("img.large").get_attribute("alt")
    page.keyboard.press("Escape")
    expect(page.get_by_title(following)).to_be_focused()


def test_flips_outlast_another_view_and_are_undone_before_any_save(page, api, photos):
    api.save({api.ids()["000.png"]: {"red": True}})
    open_tag(page, api, "red")
    offered = tiles(page)
    page.keyboard.press("Space")
    flipped = tiles(page)
    page.keyboard.press("o")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    page.go_back()
    ready(page)
    assert tiles(page) == flipped != offered
    page.keyboard.press("z")
    assert tiles(page) == offered
    assert stored(photos) == {("000.png", "red"): True}
    api.post("tags/delete", tag="red")
    expect(page.get_by_text("There is no such tag")).to_be_visible()


def test_a_completion_waits_for_yes_or_no_and_a_comma_can_be_part_of_a_name(page, api, photos):
    page.goto(api.url)
    page.get_by_label("Find or add a tag").fill("Smith, John")
    page.get_by_role("option", name="Smith, John").click()
    ready(page)
    page.keyboard.press("i")
    expect(page.get_by_text("A varied selection")).to_be_visible()
    expect(page.get_by_role("checkbox").first).to_be_focused()
    page.keyboard.type(" tsmi")
    page.get_by_role("option", name="Smith, John").click()
    with page.expect_response("**/api/answers?*"):
        page.get_by_role("button", name="No", exact=True).click()
    assert stored(photos) == {(next(iter(tiles(page))), "Smith, John"): False}


def test_random_labelling_recovers_from_a_failed_request(page, api):
    open_tag(page, api, "red")
    intercept(page, "**/api/browse?*", lambda route: route.abort(), times=1)
    page.keyboard.press("r")
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("button", name="None of them")).to_be_enabled()


def test_keys_work_on_other_layouts(page, api):
    def press(**event):
        page.locator("body").dispatch_event("keydown", event)

    open_tag(page, api, "red")
    press(key="2", code="Digit2", shiftKey=True)
    expect(page.get_by_role("link", name="Most confident")).to_have_attribute(
        "aria-current", "page"
    )
    press(key="щ", code="KeyO")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    press(key="/", code="Digit7", shiftKey=True)
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_a_port_in_use_is_named(cli, photos):
    with listen(0) as taken:
        port = taken.getsockname()[1]
        assert f"port {port} is in use" in cli("review", photos, "--port", port, status=2).err
    assert not (photos / ".fewtag").exists()
