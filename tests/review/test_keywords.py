"""The page writes keywords, takes them back, and notices new files."""

from playwright.sync_api import expect

from fewtag.index import encoding
from tests.review.serving import served, shows, wait_for
from tests.review.using import intercept, open_keywords, swap_names, toast
from tests.support import name_of, picture


def test_keywords_are_written_after_their_dry_run_and_taken_back(page, photos, use_encoder):
    (photos / "fewtag.toml").write_text('[export]\nexclude-tag = ["blue"]\noutput = "ignored"')
    with served(photos) as api:
        api.settle()
        tags, ids = ("red", "blue"), list(api.ids().items())[:45]
        api.save({id: {tag: shows(path, tag) for tag in tags} for path, id in ids})
        page.goto(api.url)
        page.get_by_role("button", name="Download (D)").click()
        page.get_by_role("button", name="Keywords").click()
        sheet = page.get_by_role("dialog", name="Keywords")
        expect(sheet).to_contain_text("would change 30 sidecars")
        expect(sheet.get_by_role("checkbox", name="blue")).not_to_be_checked()
        assert list(photos.glob("*.xmp")) == []
        sheet.get_by_role("button", name="Write keywords").click()
        expect(sheet).to_contain_text("Changed 30 sidecars")
        written = {path.name[:7] for path in photos.glob("*.xmp") if "red" in path.read_text()}
        assert written == {name_of(number) for number in range(0, 90, 3)}

        sheet.get_by_role("button", name="Take keywords back").click()
        expect(sheet).to_contain_text("would change 30 sidecars")
        sheet.get_by_role("button", name="Take them back").click()
        expect(sheet).to_contain_text("Changed 30 sidecars")
        assert list(photos.glob("*.xmp")) == []


def test_keywords_follow_the_plan_and_the_ticks_on_the_screen(page, photos, use_encoder, cli):
    def written():
        return {path.name for path in photos.glob("*.xmp")}

    (photos / "fewtag.toml").write_text('[export]\nexclude-tag = ["bleu"]')
    with served(photos) as api:
        api.settle()
        tags, ids = ("red", "green", "blue"), list(api.ids().items())[:45]
        api.save({id: {tag: shows(path, tag) for tag in tags} for path, id in ids})
        assert "fewtag.toml" in api.http.get("download/csv").json()["error"]
        page.goto(f"{api.url}#view=overview")
        expect(page.locator("tbody th")).to_have_count(3)
        sheet = open_keywords(page)
        expect(sheet).to_contain_text("fewtag.toml names the tag 'bleu'")
        sheet.get_by_role("checkbox", name="blue").uncheck()
        expect(sheet).to_contain_text("would change 60 sidecars")

        # A picture arrives, and the page does not hear of it in time.
        intercept(page, "**/api/status?*", lambda route: route.abort())
        picture(90).save(photos / name_of(90))
        wait_for(lambda: name_of(90) in api.ids())
        sheet.get_by_role("button", name="Write keywords").click()
        expect(sheet).to_contain_text("new plan. This would change 61 sidecars")
        assert not written()
        sheet.get_by_role("button", name="Write keywords").click()
        expect(sheet).to_contain_text("Changed 61 sidecars")
        page.unroute_all(behavior="ignoreErrors")
        expect(sheet).to_contain_text("Changed 61 sidecars. No file needs a change")

        page.keyboard.press("Escape")
        swap_names(api, "blue", "green", "navy")
        sheet = open_keywords(page)
        expect(sheet.get_by_role("checkbox", name="navy")).not_to_be_checked()
        expect(sheet.get_by_role("checkbox", name="blue")).to_be_checked()
        expect(sheet.get_by_role("row", name="green")).to_contain_text("No longer a tag")
        api.post("tags/merge", tag="navy", into="red")
        expect(sheet.get_by_role("checkbox", name="red")).not_to_be_checked()
        expect(sheet.get_by_role("checkbox", name="navy")).to_have_count(0)
        sheet.get_by_role("checkbox", name="red").check()
        expect(sheet.get_by_role("row", name="red").get_by_role("cell").nth(1)).to_have_text("0")
        assert "--" not in sheet.inner_text()

        page.keyboard.press("Escape")
        page.keyboard.press("d")
        assert "--" not in page.get_by_role("dialog").inner_text()
        page.get_by_role("button", name="Other jobs").click()
        commands = page.get_by_role("dialog").locator("code").all_inner_texts()
    assert f"fewtag status {photos}" in commands
    for _, name, *words in map(str.split, commands):
        known = cli(name, "--help").out
        assert all(f"{word} " in known for word in words if word.startswith("--"))


def test_a_folder_for_each_tag_is_made_in_place(page, api, photos):
    api.save({id: {"red": shows(path, "red")} for path, id in api.ids().items()})
    page.goto(api.url)
    page.get_by_role("button", name="Download (D)").click()
    page.get_by_role("button", name="A folder for each tag").click()
    expect(toast(page)).to_contain_text(f"are in {photos / 'by-tag'}")
    expect(page.get_by_role("dialog")).to_contain_text("Made 30 links")
    linked = {link.resolve() for link in photos.glob("by-tag/red/*")}
    assert linked == {photos / name_of(number) for number in range(0, 90, 3)}
    assert "no download" in api.http.get("download/folders").json()["error"]


def test_files_that_come_and_go_are_noticed(api, photos, monkeypatch):
    walks, scan = [], encoding.scan
    monkeypatch.setattr(encoding, "scan", lambda workspace: walks.append(1) or scan(workspace))
    api.post("tags/add", names=["red"])
    (photos / "new").mkdir()
    picture(90).save(photos / "new" / name_of(90))
    (photos / "new" / "cut off.jpg").write_bytes(b"no picture")
    wait_for(lambda: api.tag("red")["given"] and "new/090.png" in api.ids())
    assert api.get(f"images/{api.ids()['new/090.png']}")["tags"][0]["guess"]
    wait_for(lambda: api.get("status")["skipped"] == 1)
    assert not walks
    shown = [api.ids()[name_of(number)] for number in range(3)]
    (photos / "000.png").unlink()
    picture(91).save(photos / "001.png")
    wait_for(lambda: not {*shown[:2]} & {*api.ids().values()})
    # A page that still shows them is saved, and its captions follow.
    api.save({id: {"red": True} for id in shown})
    assert api.post("yeses", ids=shown) == [[], [], ["red"]]
