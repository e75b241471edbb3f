"""The page writes keywords, takes them back, and notices new files."""

from playwright.sync_api import expect

from fewtag.index import encoding
from tests.review.serving import served, shows, wait_for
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
    (photos / "000.png").unlink()
    wait_for(lambda: "000.png" not in api.ids())
