"""What is set and not yet saved: it shows everywhere, and is never lost or saved unseen."""

import re

from playwright.sync_api import expect

from fewtag.review.web.server import listen
from tests.review.serving import served, shows, wait_for
from tests.review.using import (
    enlarge,
    intercept,
    knows,
    open_tag,
    press_and_save,
    random_image,
    ready,
    stored,
    swap_names,
    tiles,
    toast,
)
from tests.support import picture


def test_flips_outlast_saves_reloads_and_undos_and_follow_their_tag(page, api, photos):
    api.post("tags/add", names=["blue"])
    open_tag(page, api, "red")
    offered = tiles(page)
    page.keyboard.press("End")
    page.keyboard.press("Space")
    flipped, last = tiles(page), list(offered)[-1]
    page.keyboard.press("2")
    expect(page.locator(".tabs [aria-current]")).to_have_text("Most confident")
    ready(page)
    confident = tiles(page)
    assert last not in confident or confident[last] == flipped[last]
    page.keyboard.press("k")
    page.keyboard.press("4")
    api.save({api.ids()[next(iter(offered))]: {"red": True}})
    expect(page.get_by_text("1–1 of 1")).to_be_visible()
    ready(page)
    page.keyboard.press("Space")
    press_and_save(page, "Enter")
    page.get_by_role("link", name="1 flip to confirm").click()
    expect(page.get_by_title(last)).to_be_visible()
    page.reload()
    ready(page)
    assert list(tiles(page)) == list(flipped) and tiles(page)[last] == flipped[last]

    # The sidebar's button is Z: the flip goes first, and can come back.
    before = stored(photos)
    page.get_by_role("button", name="Undo (Z)").dblclick()
    expect(page.get_by_text("changed", exact=True)).to_have_count(0)
    toast(page).get_by_role("button", name="Redo").click()
    assert tiles(page)[last] == flipped[last] and stored(photos) == before

    page.keyboard.press("h")
    newest = page.get_by_role("dialog").get_by_role("listitem").first
    newest.get_by_role("button", name="Undo").dblclick(delay=300)
    expect(newest.get_by_role("button", name="Redo")).to_be_focused()
    page.keyboard.press("Escape")
    ready(page)
    assert tiles(page)[last] == flipped[last] and stored(photos) != before

    # Its page comes back under the tag's new name, and not under the tag that has its old one.
    page.get_by_title(last).focus()
    with page.expect_response("**/api/answers?*") as reply:
        page.keyboard.press("Enter")
    swap_names(api, "red", "blue", "warm")
    expect(page.get_by_role("heading", level=1)).to_have_text("warm")
    page.get_by_role("navigation", name="Tags").get_by_title("red", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("red")
    ready(page)
    others = list(tiles(page))
    reverse = "async ([how, action]) => (await import('/static/saving.js'))[how](action)"
    for how in ("undo", "redo"):
        page.evaluate(reverse, [how, reply.value.json()["action"]])
        if how == "undo":
            assert list(tiles(page)) == others != list(flipped)
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text("warm")
    ready(page)
    page.evaluate(reverse, ["undo", reply.value.json()["action"]])
    expect(page.get_by_title(last)).to_be_focused()
    assert list(tiles(page)) == list(flipped) and tiles(page)[last] == flipped[last]


def test_a_burst_shows_its_frames_and_its_sheet_follows_answers_and_refits(
    page, photos, use_encoder
):
    for frame in range(2):
        image = picture(0)
        image.putpixel((frame, 0), (0, 0, 0))
        image.save(photos / f"000-{frame}.png")
    with served(photos) as api:
        api.settle()
        api.save({id: {"red": False} for path, id in api.ids().items() if path > "004"})
        api.post("tags/threshold", tag="red", threshold=0)
        open_tag(page, api, "red")
        burst = page.get_by_role("checkbox", name="burst of 3")
        expect(burst.locator("img.loaded")).to_have_count(3)
        burst.focus()
        page.keyboard.press("s")
        first, second, third = tiles(page, "dialog")
        page.keyboard.press("v")
        page.get_by_role("button", name="red: no").click()
        expect(page.get_by_role("button", name="red: no", pressed=True)).to_be_visible()
        page.keyboard.press("Escape")
        assert tiles(page, "dialog.burst") == {first: "false", second: "true", third: "true"}
        api.post("tags/threshold", tag="red", threshold=1)
        wait_for(lambda: set(tiles(page, "dialog.burst").values()) == {"false"})
        page.locator("dialog.burst").get_by_title(third).focus()
        page.keyboard.press("Space")
        page.keyboard.press("Escape")
        ready(page)
        press_and_save(page, "Enter")
    assert [stored(photos)[path, "red"] for path in (first, second, third)] == [False, False, True]


def test_without_a_connection_undo_is_refused_and_a_late_save_finds_its_tag(page, api, photos):
    api.post("tags/add", names=["blue"])
    open_tag(page, api, "red")
    press_and_save(page, "Enter")
    ready(page)
    early, late = stored(photos), tiles(page)
    intercept(page, "**/api/answers?*", lambda route: route.abort())
    page.keyboard.press("Enter")
    for _ in range(3):
        page.keyboard.press("z")
    expect(toast(page)).to_contain_text("Could not undo")
    swap_names(api, "red", "blue", "warm")
    page.unroute_all(behavior="ignoreErrors")
    expect(page.get_by_text("All saved")).to_be_visible()
    assert stored(photos).keys() == {(path, "warm") for path in (*late, *dict(early.keys()))}

    top = api.get("history")[0]
    ready(page)
    press_and_save(page, "z", "undo")
    expect(toast(page)).to_contain_text(f"Undone: {top['note']}")
    assert stored(photos) == {(path, "warm"): value for (path, _), value in early.items()}


def test_unsent_answers_are_taken_to_another_port(page, photos, use_encoder):
    with served(photos, listen(0)) as api:
        api.settle()
        open_tag(page, api, "red")
        page.keyboard.press("a")
        shown, other_port = tiles(page), listen(0)
    page.keyboard.press("Enter")
    with served(photos, other_port) as api:
        page.get_by_role("button", name="New address").click()
        page.keyboard.type("somewhere\n")
        expect(page.get_by_role("dialog")).to_contain_text("not an address that fewtag printed")
        page.get_by_label("Its new address").fill(api.url)
        page.keyboard.press("Enter")
        expect(page.get_by_text("All saved")).to_be_visible()
        assert page.url.rstrip("#") == api.url
    assert stored(photos) == {(path, "red"): True for path in shown}


def test_what_is_typed_stays_with_its_image_and_a_class_keeps_its_key(page, api, photos):
    def rows():
        return page.locator(".tick .name").all_inner_texts()

    def yeses(path):
        return {tag for (its, tag), value in stored(photos).items() if its == path and value}

    classes = [f"kind|{letter}" for letter in "bcdefghijkl"]
    api.post("tags/add", names=classes)
    api.post("tags/group", tag="kind", one_of=True)
    page.goto(f"{api.url}#view=random&group=kind")
    skipped = random_image(page)
    page.keyboard.type("tfox")
    expect(page.get_by_role("button", name="None of them but “fox”")).to_be_visible()
    page.get_by_role("button", name="Skip").click()
    expect(page.locator("img.large")).not_to_have_attribute("alt", skipped)
    empty = random_image(page)
    with page.expect_response("**/api/answers?*"):
        page.get_by_role("button", name="None of them").click()
    assert yeses(empty) == set()
    random_image(page)
    page.keyboard.press("Escape")
    press_and_save(page, "z", "undo")
    expect(toast(page)).to_contain_text("Each of 11 tags loses 1 no.")
    assert random_image(page) == empty
    press_and_save(page, "Enter")

    clicked = random_image(page)
    page.get_by_label("Type a tag").fill("fox")
    page.keyboard.press("Escape")
    with page.expect_response("**/api/answers?*"):
        page.get_by_role("checkbox", name="kind|c").click()
    typed = random_image(page)
    page.get_by_label("Type a tag").fill("ant")
    press_and_save(page, "Enter")
    eleventh = random_image(page)
    assert [re.sub(r"\s", "", name) for name in rows()] == [*classes, "kind|ant"]
    page.keyboard.press("Escape")
    press_and_save(page, "Shift+Digit2")
    assert [yeses(path) - {"kind"} for path in (skipped, clicked, typed, eleventh)] == [
        set(),
        {"kind|c"},
        {"kind|ant"},
        {"kind|l"},
    ]

    # The large view drops a typed name at its arrows, and confirms no guess against one.
    api.settle()
    page.goto(f"{api.url}#view=tag&tag=kind|c&show=confident")
    ready(page)
    viewer, first = enlarge(page)
    page.keyboard.type("tfox")
    viewer.get_by_role("button", name="Next image").click()
    expect(viewer.get_by_label("Add a tag")).to_have_value("")
    expect(viewer.get_by_role("button", name="Confirm the guesses")).to_be_enabled()
    expect(viewer).to_contain_text("guessed yes")
    second = viewer.locator("img.large").get_attribute("alt")
    viewer.get_by_label("Add a tag").fill("kind|owl")
    with page.expect_response("**/api/answers?*"):
        viewer.get_by_role("button", name="Confirm the guesses").click()
    assert (yeses(first), yeses(second)) == (set(), {"kind", "kind|owl"})


def test_a_moved_slider_says_that_it_is_not_set_and_the_overview_keeps_its_order(page, api):
    api.save({id: {"red": shows(path, "red")} for path, id in list(api.ids().items())[:30]})
    api.post("tags/threshold", tag="red", threshold=0)
    api.post("tags/edit", tag="red", name="red", description="the red of a fire engine")
    api.settle()
    page.goto(f"{api.url}#view=tag&tag=red&show=threshold")
    expect(page.get_by_text("the red of a fire engine")).to_be_visible()
    expect(page.get_by_text("You set this threshold")).to_be_visible()
    page.keyboard.press("End")
    expect(page.locator("footer .hint")).to_have_text(re.compile("^Not set yet.* 70 images"))
    page.keyboard.press("z")
    expect(page.get_by_text("You set this threshold")).to_be_visible()
    assert api.tag("red")["threshold"] == 0

    api.post("tags/add", names=["zebra|young", "zebra|old"])
    api.post("tags/delete", tag="zebra")
    page.keyboard.press("o")
    page.get_by_text("3 deleted tags").click()
    page.get_by_role("listitem").filter(has_text="2 tags below").get_by_role("button").click()
    knows(page, "zebra|old")
    wanted = [tag["name"] for tag in api.get("overview")["tags"]]
    assert len(wanted) == 4 and wanted[-1] == "red"
    expect(page.locator("tbody th").last).to_have_text("red")


def test_answered_turns_back_and_a_wrong_class_is_replaced(page, api, photos):
    def colour(path):
        return next(x for x in ("red", "green", "blue") if shows(path, x))

    ids = api.ids()
    said = {path: colour(path) for path in ids} | {"007.png": "red"}
    api.save({id: {f"is|{said[path]}": True} for path, id in ids.items()})
    api.post("tags/group", tag="is", one_of=True)
    api.settle()
    page.goto(f"{api.url}#view=tag&tag=is|red&show=answered")
    ready(page)
    first = tiles(page)
    expect(page.locator(".position")).to_have_text(re.compile(f"^1.{len(first)} of 90"))
    page.keyboard.press("k")
    expect(page.locator(".position")).to_have_text(re.compile(f"^{len(first) + 1}.[0-9]+ of 90"))
    page.get_by_role("button", name="Previous").click()
    expect(page.get_by_role("button", name="Previous")).to_be_disabled()
    assert list(tiles(page).items()) == list(first.items())

    page.keyboard.press("5")
    expect(page.get_by_role("main")).to_contain_text("speak against these")
    ready(page)
    page.get_by_title("007.png").click()
    page.get_by_role("dialog", name="Which one is it?").get_by_role("button", name="green").click()
    expect(page.get_by_role("checkbox", name="is green")).to_be_focused()
    # A dialog that a click has opened gives Enter back to the page.
    page.get_by_role("button", name="Keys (?)").click()
    page.keyboard.press("Escape")
    press_and_save(page, "Enter")
    assert [stored(photos)["007.png", f"is|{x}"] for x in ("red", "green")] == [False, True]

    # The large view confirms the new class too.
    press_and_save(page, "z", "undo")
    ready(page)
    page.get_by_title("007.png").focus()
    viewer, _ = enlarge(page)
    expect(viewer.get_by_label("Add a tag")).to_have_value("is|green")
    press_and_save(page, "Enter")
    assert [stored(photos)["007.png", f"is|{x}"] for x in ("red", "green")] == [False, True]


def test_skipping_undoing_and_leaving_drop_no_flip_or_tick(page, api, photos):
    open_tag(page, api, "red")
    page.keyboard.press("Space")
    flipped = tiles(page)
    page.keyboard.press("k")
    toast(page).get_by_role("button", name="Go back").click()
    wait_for(lambda: tiles(page) == flipped)
    ready(page)
    enlarge(page)
    press_and_save(page, "Enter")
    page.keyboard.press("Escape")
    toast(page).get_by_role("button", name="Undo").dblclick(delay=200)
    expect(page.get_by_role("link", name="1 flip to confirm")).to_be_visible()
    ready(page)
    assert tiles(page) == flipped and stored(photos) == {}
    page.keyboard.press("d")
    expect(page.get_by_role("dialog")).to_contain_text("leaves out 1 flip")
    page.keyboard.press("Escape")

    page.keyboard.press("r")
    random_image(page)
    page.keyboard.type("1o")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    page.keyboard.press("r")
    random_image(page)
    for key, label in (("z", "None of them"), ("Shift+Z", "Save 1 tag")):
        page.keyboard.press(key)
        expect(page.get_by_role("button", name=label)).to_be_visible()
    assert len(api.get("history")) == 1
