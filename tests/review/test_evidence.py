"""Showing where the evidence lies, and pointing at a thing."""

import io

import numpy as np
import pytest
from lxml import html
from PIL import Image
from playwright.sync_api import expect

from fewtag import Box, Collection
from fewtag.learn.active import best_first
from tests.images.made import scene, tiff
from tests.made_clips import visit, write_clip
from tests.review.serving import served, wait_for
from tests.review.using import close_viewer, enlarge, open_tag, press_and_save, ready, stored, tiles
from tests.small_things import SIZE, NamedPatchColours, PatchColours, make_small_things, square_in
from tests.support import COLOURS, name_of, write_csv


@pytest.fixture
def photos(tmp_path):
    return make_small_things(tmp_path / "photos", 48)


def square_of(path):
    """Its colour, and its area in shares of the picture."""
    colour, box = square_in(int(path[:3]))
    return colour, np.divide(box, SIZE * 2)


def is_on_square(path, area):
    centre, (start, end) = np.reshape(area, (2, 2)).mean(0), square_of(path)[1].reshape(2, 2)
    return bool(((start <= centre) & (centre <= end)).all())


def pointers(photos):
    with Collection(photos) as collection:
        return [area for areas in collection.workspace.log.pointers().values() for area in areas]


def test_the_grid_zooms_to_the_evidence_and_the_viewer_marks_it(page, photos, use_encoder):
    use_encoder(NamedPatchColours())
    with served(photos) as api:
        api.settle()
        open_tag(page, api, "red")
        page.keyboard.press("Space")
        before = tiles(page)
        page.keyboard.press("e")
        ready(page)
        assert tiles(page) == before
        red = next(path for path in before if square_of(path)[0] == "red")
        address = page.get_by_title(red).locator(".zoomed img").get_attribute("src")
        crop = np.asarray(Image.open(io.BytesIO(page.request.get(api.root + address[1:]).body())))
        is_red = np.abs(crop.astype(int) - COLOURS["red"]).max(axis=2) < 50
        assert is_red.mean() > 3 * 16 * 16 / np.prod(SIZE)

        page.get_by_title(red).focus()
        viewer, _ = enlarge(page)
        expect(viewer.locator(".legend")).to_contain_text("point at red")
        frame, mark = (viewer.locator(x).bounding_box() for x in (".frame", ".marks .line"))
        x = (mark["x"] + mark["width"] / 2 - frame["x"]) / frame["width"]
        y = (mark["y"] + mark["height"] / 2 - frame["y"]) / frame["height"]
        assert is_on_square(red, (x, y, x, y))

        # P points at what is marked, also while the mouse marks another tag's evidence.
        api.post("tags/add", names=["blue"])
        api.settle()
        page.keyboard.press("Escape")
        ready(page)
        enlarge(page)
        viewer.get_by_title("blue", exact=True).hover()
        expect(viewer.locator(".sign")).to_contain_text("blue")
        press_and_save(page, "p")
        assert stored(photos) == {(red, "blue"): True}


def test_pointing_is_a_yes_that_teaches_and_searches_and_is_undone(page, photos, use_encoder):
    use_encoder(PatchColours())
    with served(photos) as api:
        api.settle()
        page.goto(f"{api.url}#view=images&by=path&query=001.png")
        page.get_by_title("001.png").click()
        viewer = page.get_by_role("dialog")
        expect(viewer).to_contain_text("point at a thing, then name it")
        frame, (_, square) = viewer.locator(".frame").bounding_box(), square_of("001.png")
        size, origin = (frame["width"], frame["height"]), (frame["x"], frame["y"])
        start, end = square.reshape(2, 2) * size + origin
        page.mouse.move(*end)
        page.mouse.down()
        page.mouse.move(*start, steps=2)
        page.mouse.up()
        expect(viewer.get_by_label("Add a tag")).to_be_focused()
        page.keyboard.type("thing\n")
        expect(viewer.get_by_role("button", name="thing: yes", pressed=True)).to_be_visible()
        np.testing.assert_allclose(pointers(photos), [square], atol=0.01)
        alike = viewer.locator(".alike div button")
        expect(alike).to_have_count(6)
        assert {square_of(x.get_attribute("title"))[0] for x in alike.all()} == {"green"}
        query = f"{api.ids()['001.png']}:{','.join(map(str, square))}"
        found = [one["card"] for one in api.rank("patch", query, n=6)]
        assert all(is_on_square(card["path"], card["where"]) for card in found)
        green = [id for path, id in api.ids().items() if square_of(path)[0] == "green"]
        cards = api.cards("thing", "listed", ids=green)
        assert np.mean([is_on_square(card["path"], card["where"]) for card in cards]) > 0.9

        page.wait_for_timeout(500)
        with page.expect_response("**/api/answers?*"):
            page.mouse.dblclick(*(start + end) / 2)
        ((left, top, right, bottom),) = pointers(photos)
        assert is_on_square("001.png", (left, top, right, bottom)) and right - left < 0.01
        press_and_save(page, "z", "undo")
        np.testing.assert_allclose(pointers(photos), [square], atol=0.01)
        press_and_save(page, "z", "undo")
        assert (pointers(photos), stored(photos), api.get("overview")["tags"]) == ([], {}, [])

        first = api.ids()["001.png"]
        for answer, area in ((False, [0, 0, 1, 1]), (True, [0.5, 0, 0.2, 1])):
            api.save({first: {"x": answer}}, pointers={first: {"x": area}}, status=400)


def test_a_click_points_only_at_a_tag_that_the_person_means(page, photos, use_encoder):
    def enlarged(query, path):
        page.goto(f"{api.url}#view=images&by=text&query={query}")
        expect(page.get_by_role("heading", name=query)).to_be_visible()
        page.get_by_title(path).click()
        expect(viewer.locator(".verdict").first).to_be_visible()
        page.wait_for_timeout(500)

    use_encoder(NamedPatchColours())
    viewer = page.get_by_role("dialog")
    with served(photos) as api:
        api.settle()
        ids = api.ids()
        api.save({ids["001.png"]: {"red": False, "plant": True}})
        api.settle()
        answers = stored(photos)

        # The search's mark stays, and its words are offered in place of the picture's other tag.
        enlarged("green", "001.png")
        expect(viewer).to_contain_text("What the search found")
        viewer.locator(".marks").click()
        expect(viewer.get_by_label("Add a tag")).to_have_value("green")
        assert stored(photos) == answers
        with page.expect_response("**/api/answers?*"):
            viewer.get_by_role("button", name="Confirm the guesses").click()
        answers |= {("001.png", "green"): True}
        assert stored(photos) == answers and len(pointers(photos)) == 1

        enlarged("red", "001.png")
        expect(viewer).to_contain_text("point at a thing, then name it")
        viewer.get_by_title("red", exact=True).click()
        expect(viewer).to_contain_text("You said no")
        viewer.locator(".marks").click()
        viewer.get_by_role("button", name="Cancel").click()
        expect(viewer.locator(".mark.pointer")).to_have_count(0)
        assert stored(photos) == answers

        close_viewer(page)
        enlarged("plant", "002.png")
        expect(viewer).to_contain_text("point at plant")
        viewer.locator(".marks").click()
        viewer.get_by_role("button", name="Another tag").click()
        expect(viewer.get_by_label("Add a tag")).to_be_focused()
        page.keyboard.type("sky")
        press_and_save(page, "Enter")
        assert stored(photos) == answers | {("002.png", "sky"): True}
        assert len(pointers(photos)) == 2


def test_regions_are_pointed_at_and_those_left_out_are_listed(page, photos, use_encoder, tmp_path):
    use_encoder(NamedPatchColours())
    rows = [(name_of(n), 84, 0, 168, 112) for n in range(12)]
    rows += [("000.png", 900 + n, 0, 2000, 50) for n in range(210)] + [("gone.png", 0, 0, 9, 9)]
    with Collection(photos) as collection:
        collection.set_regions(write_csv(tmp_path / "a.csv", rows, ("path", *Box._fields)))
        collection.encode()
    with served(photos) as api:
        api.settle()
        page.goto(api.url)
        page.get_by_role("button", name="211 regions or files left out").click()
        page.get_by_role("button", name="Show more").click()
        expect(page.get_by_role("dialog").get_by_role("listitem").last).to_contain_text("gone.png")
        page.keyboard.press("Escape")
        open_tag(page, api, "red")
        viewer, _ = enlarge(page)
        page.keyboard.press("w")
        expect(viewer.locator(".legend")).not_to_contain_text("Click or drag")
        page.keyboard.press("w")
        expect(viewer.locator(".legend")).to_contain_text("point at red")
        page.wait_for_timeout(500)
        with page.expect_response("**/api/answers?*"):
            viewer.locator(".marks").click()
        np.testing.assert_allclose(pointers(photos), [[0.5] * 4], atol=0.01)
        expect(viewer.locator(".alike div button")).to_have_count(6)
        page.keyboard.press("Escape")
        page.keyboard.press("4")
        expect(page.locator(".position")).to_be_visible()
        ready(page)
        page.keyboard.press("v")
        expect(viewer.locator(".pointer .line")).to_be_attached()
        # In one go, as the marks are drawn again when the picture arrives.
        frame, ring = viewer.evaluate("""(viewer) => [".frame", ".pointer .line"]
            .map((part) => viewer.querySelector(part).getBoundingClientRect().toJSON())""")
        centres = [(box["x"] + box["width"] / 2) / frame["width"] for box in (frame, ring)]
        assert centres[0] == pytest.approx(centres[1], abs=0.02)


def test_a_search_answers_after_one_step_and_then_offers_what_it_missed(
    page, photos, use_encoder, monkeypatch
):
    for name, value in {"SAMPLE": 10, "STEP": 20}.items():
        monkeypatch.setattr(best_first, name, value)
    use_encoder(NamedPatchColours())
    with served(make_small_things(photos, 100)) as api:
        api.settle()
        assert [api.post("rank", by="text", query="blue")["searched"] for _ in "12"] == [20, 40]
        page.goto(f"{api.url}#view=images&by=text&query=red")
        expect(page.get_by_role("button", name="better matches")).to_be_visible()
        expect(page.get_by_text("Best matches first")).to_be_visible()
        with Collection(photos) as collection:
            best = [match.path for match in collection.search("red", n=100)]
        assert list(tiles(page))[:20] != best[:20]
        page.keyboard.press("b")
        expect(page.locator("main .face").first).to_be_focused()
        assert list(tiles(page))[:60] == best[:60]
        page.keyboard.press("Space")
        page.keyboard.press("e")
        expect(page.locator("main .zoomed").first).to_be_visible()
        assert list(tiles(page).items())[:2] == [(best[0], "true"), (best[1], "false")]
        cards = [one["card"] for one in api.rank("text", "red", n=15)]
        red = [card for card in cards if square_of(card["path"])[0] == "red"]
        assert len(red) > 8 and all(is_on_square(card["path"], card["where"]) for card in red)


def test_a_stack_is_shown_in_its_window_and_its_pages_can_be_stepped_through(
    page, photos, use_encoder
):
    def brightest(image):
        jpeg = page.request.get(api.root + image.get_attribute("src")[1:]).body()
        return np.asarray(Image.open(io.BytesIO(jpeg))).max()

    use_encoder(NamedPatchColours())
    for name, gains in {"bright.tif": (16, 16), "dim.tif": (1, 4, 8)}.items():
        stack = np.array([scene().astype("u2") * gain for gain in gains])
        (photos / name).write_bytes(tiff(stack, photometric="minisblack"))
    with served(photos) as api:
        api.settle()
        api.save({api.ids()["dim.tif"]: {"red": True}})
        api.settle()
        page.goto(f"{api.url}#view=images")
        tile = page.get_by_title("dim.tif")
        expect(tile).to_contain_text("page 2 of 3")
        assert abs(int(brightest(tile.locator("img"))) - 64) < 6
        tile.click()
        viewer = page.get_by_role("dialog")
        viewer.get_by_label("Page", exact=True).fill("1")
        viewer.get_by_role("button", name="Next page").click()
        expect(viewer.locator(".scrubber output")).to_have_text("page 3 of 3")
        assert abs(int(brightest(viewer.locator("img.large"))) - 128) < 6


def test_a_clip_shows_the_frame_with_the_evidence_and_can_be_stepped_through(
    page, photos, use_encoder
):
    def shows_red(image):
        jpeg = page.request.get(api.root + image.get_attribute("src")[1:]).body()
        pixels = np.asarray(Image.open(io.BytesIO(jpeg))).astype(int)
        return (np.abs(pixels - COLOURS["red"]).max(axis=2) < 50).any()

    use_encoder(NamedPatchColours())
    write_clip(photos / "100.mp4", visit(100, 2.5, seconds=5))
    with served(photos) as api:
        api.settle()
        api.save({api.ids()["100.mp4"]: {"red": True}})
        api.settle()
        page.goto(f"{api.url}#view=tag&tag=red&show=answered")
        tile = page.get_by_title("100.mp4")
        expect(tile).to_contain_text("0:03.0")
        assert shows_red(tile.locator("img"))
        tile.focus()
        page.keyboard.press("v")
        viewer = page.get_by_role("dialog")
        expect(viewer).to_contain_text("Evidence for red at 0:03.0")
        assert shows_red(viewer.locator("img.large"))
        page.keyboard.press(",")
        expect(viewer.locator(".marks .mark")).to_have_count(0)
        assert not shows_red(viewer.locator("img.large"))
        with page.expect_response("**/api/answers*"):
            page.keyboard.press("p")
        expect(viewer.locator(".mark.pointer")).to_have_count(1)
        assert [pointer[4:] for pointer in pointers(photos)] == [(3,)]
        page.keyboard.press(",")
        expect(viewer.locator(".mark.pointer")).to_have_count(0)
        api.settle()
        page.keyboard.press("Space")
        wait_for(lambda: viewer.locator(".scrubber output").inner_text() < "0:01.5")
        page.keyboard.press("Space")
        expect(viewer.get_by_role("button", name="Play", pressed=False)).to_be_visible()

        (card,) = api.cards("red", "answered")
        area = ",".join(map(str, card["where"]))
        for second, is_there in ((3, True), (0, False)):
            found = api.rank("patch", f"{card['id']}:{area}:{second}", n=6)
            colours = [square_of(one["card"]["path"])[0] for one in found[1:]]
            assert (set(colours) == {"red"}) == is_there
        api.post("rank", by="patch", query=f"{card['id']}:{area}:soon", status=400)


def test_the_report_marks_the_evidence(cli, photos, use_encoder, tmp_path):
    use_encoder(NamedPatchColours())
    write_csv(tmp_path / "a.csv", [(name_of(n), square_in(n)[0] or "(none)") for n in range(16)])
    cli("tag", photos, "--labels", "a.csv", "--report", "report.html")
    marks = html.parse(tmp_path / "report.html").xpath("//div[h4='Best finds']//i")
    found = []
    for mark in marks:
        left, top, width, height = (
            float(part.split()[1][:-1]) / 100 for part in mark.get("style").split("; ")
        )
        area = left, top, left + width, top + height
        found.append(is_on_square(mark.getprevious().get("alt"), area))
    assert len(found) > 15 and np.mean(found) > 0.8
