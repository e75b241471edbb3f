import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewtag.core.errors import InputError
from fewtag.core.files import replacing
from fewtag.core.progress import Progress
from fewtag.core.tags import clean_tag, tag_key
from fewtag.formats.xmp.changes import SidecarChange
from fewtag.formats.xmp.embed.leftovers import work_folder
from fewtag.formats.xmp.keywords import read_keywords
from fewtag.formats.xmp.packet import Packet
from fewtag.formats.xmp.write.exporting import undo_sidecars
from tests.formats.photos import (
    FIELDS,
    canonical,
    contents,
    edit,
    exiftool,
    exiftool_reads,
    export,
    fields_of,
    keywords,
    needs_exiftool,
    photo,
    xmp,
)
from tests.images.made import exif_of


def undo(folder, **options):
    return undo_sidecars(folder, ["a.jpg"], **options)


def everywhere(*texts):
    return {field: list(texts) for field in FIELDS}


@pytest.fixture
def sidecar(tmp_path):
    """Where the sidecar of a photo with a keyword and four stars goes."""
    photo(tmp_path / "a.jpg", xmp=xmp('xmp:Rating="4"', subject=["mine"]))
    return tmp_path / "a.jpg.xmp"


def test_a_new_sidecar_holds_the_whole_set_and_the_original_is_not_written(tmp_path, sidecar):
    original = (tmp_path / "a.jpg").read_bytes()
    report = export(tmp_path, ["bird|heron", "Mine"])
    assert report.changes == [SidecarChange("a.jpg.xmp", ["bird|heron"], [])]
    assert fields_of(sidecar) == {
        "subject": ["mine", "heron"],
        "hierarchy": ["mine", "bird|heron"],
        "tags_list": ["mine", "bird/heron"],
    }
    assert contents(tmp_path) == {"a.jpg": original, "a.jpg.xmp": sidecar.read_bytes()}
    assert keywords(tmp_path) == {"a.jpg": ["mine"]}


@needs_exiftool
def test_a_new_sidecar_is_seeded_as_exiftool_sees_it(tmp_path):
    title = '<dc:title><rdf:Alt><rdf:li xml:lang="x-default">Dawn</rdf:li></rdf:Alt></dc:title>'
    exif = exif_of({18246: 4, 40094: "windows".encode("utf-16-le")})
    photo(tmp_path / "a.jpg", xmp=xmp('xmp:Label="Red"', title), exif=exif)
    export(tmp_path, ["<&>", "pták|volavka"])
    read = exiftool_reads(tmp_path / "a.jpg.xmp")
    assert {name: value for name, value in read.items() if "fewtag" not in name} == {
        "SourceFile": (tmp_path / "a.jpg.xmp").as_posix(),
        "XMP-xmp:Rating": 4,
        "XMP-xmp:Label": "Red",
        "XMP-dc:Title": "Dawn",
        "XMP-dc:Subject": ["windows", "<&>", "volavka"],
        "XMP-lr:HierarchicalSubject": ["windows", "<&>", "pták|volavka"],
        "XMP-digiKam:TagsList": ["windows", "<&>", "pták/volavka"],
    }


@pytest.mark.parametrize(
    ("application", "existing", "written"),
    [
        ("digikam", [], ["a.jpg.xmp"]),
        ("darktable", [], ["a.jpg.xmp"]),
        ("immich", [], ["a.jpg.xmp"]),
        ("lightroom", [], ["a.xmp"]),
        ("digikam", ["a.XMP"], ["a.XMP"]),
        ("lightroom", ["a.XMP"], ["a.XMP"]),
        ("darktable", ["a.jpg.xmp", "a.xmp"], ["a.jpg.xmp", "a.xmp"]),
        ("lightroom", ["a.jpg.xmp"], ["a.jpg.xmp", "a.xmp"]),
    ],
)
def test_names(tmp_path, application, existing, written):
    photo(tmp_path / "a.jpg")
    for name in existing:
        (tmp_path / name).write_bytes(xmp(subject=[name]))
    report = export(tmp_path, ["heron"], application=application)
    assert [change.sidecar for change in report.changes] == written
    assert set(contents(tmp_path)) == {"a.jpg", *written}
    for name in written:
        assert sorted(fields_of(tmp_path / name)["hierarchy"]) == [*existing, "heron"]
    undo(tmp_path)
    assert set(contents(tmp_path)) == {"a.jpg", *existing}


def test_an_unknown_application(tmp_path):
    with pytest.raises(InputError, match="choose digikam, darktable, immich, lightroom"):
        export(tmp_path, [], application="picasa")


def test_nothing_is_written_where_there_is_nothing_to_add(tmp_path):
    photo(tmp_path / "a.jpg", xmp=xmp(hierarchy=["animal|bird|heron"]))
    photo(tmp_path / "b.jpg")
    report = export(tmp_path, {"a.jpg": ["Heron", "animal|bird", "animal|bird|heron"], "b.jpg": []})
    assert (report.changes, report.unchanged) == ([], 2)
    assert set(contents(tmp_path)) == {"a.jpg", "b.jpg"}


def test_a_dry_run_tells_what_the_real_one_does(tmp_path, sidecar):
    steps = [
        lambda **options: export(tmp_path, ["heron"], **options),
        lambda **options: export(tmp_path, ["egret"], **options),
        lambda **options: undo(tmp_path, **options),
    ]
    changes = []
    for step in steps:
        before = contents(tmp_path)
        planned = step(dry_run=True)
        assert contents(tmp_path) == before
        assert step() == planned
        changes += [change[1:] for change in planned.changes]
    assert changes == [(["heron"], []), (["egret"], ["heron"]), ([], ["egret"])]
    assert not sidecar.exists()


def test_a_second_export_does_not_touch_the_file(tmp_path, sidecar):
    export(tmp_path, ["heron", "lake"])
    os.utime(sidecar, (0, 0))
    report = export(tmp_path, ["lake", "heron"])
    assert (report.changes, report.unchanged, sidecar.stat().st_mtime) == ([], 1, 0)


def test_nothing_is_withdrawn_from_a_missing_image(tmp_path, sidecar):
    export(tmp_path, ["heron"])
    (tmp_path / "a.jpg").unlink()
    assert export(tmp_path, {}).changes == []
    assert "missing" in dict(export(tmp_path, []).problems)["a.jpg"]
    assert fields_of(sidecar) == everywhere("mine", "heron")
    assert "its image is gone" in dict(undo(tmp_path).remaining)["a.jpg.xmp"]
    assert fields_of(sidecar) == everywhere("mine") and b"fewtag" not in sidecar.read_bytes()


@pytest.mark.parametrize("is_new", [True, False])
def test_undo_keeps_keywords_added_since(tmp_path, sidecar, is_new):
    if not is_new:
        sidecar.write_bytes(xmp(subject=["mine"]))
    export(tmp_path, ["bird|heron"])
    edit(sidecar, add={"hierarchy": ["pub|heron"], "tags_list": ["pub/heron"]})
    assert keywords(tmp_path) == {"a.jpg": ["mine", "pub|heron"]}
    export(tmp_path, ["bird|heron", "lake"])
    assert undo(tmp_path).changes == [SidecarChange("a.jpg.xmp", [], ["bird|heron", "lake"])]
    assert fields_of(sidecar) == {
        "subject": ["mine", "heron"],
        "hierarchy": ["mine", "pub|heron"],
        "tags_list": ["mine", "pub/heron"],
    }
    assert b"fewtag" not in sidecar.read_bytes()


def test_undo_keeps_a_sidecar_of_ours_that_was_edited_with_its_seed(tmp_path, sidecar):
    export(tmp_path, ["heron"])
    sidecar.write_bytes(sidecar.read_bytes().replace(b">4<", b">5<"))
    export(tmp_path, ["egret"])
    undo(tmp_path)
    assert fields_of(sidecar) == everywhere("mine")
    assert b">5<" in sidecar.read_bytes()


def test_undo_after_a_new_rating_restores_the_keyword_fields(tmp_path, sidecar):
    sidecar.write_bytes(xmp('xmp:Rating="1"', subject=["old"]))
    export(tmp_path, ["heron"])
    sidecar.write_bytes(sidecar.read_bytes().replace(b'Rating="1"', b'Rating="2"'))
    undo(tmp_path)
    assert canonical(sidecar.read_bytes()) == canonical(xmp('xmp:Rating="2"', subject=["old"]))


@needs_exiftool
def test_the_record_survives_exiftool(tmp_path, sidecar):
    export(tmp_path, ["heron"])
    exiftool("-overwrite_original", "-Subject+=later", "-Rating=2", sidecar)
    assert keywords(tmp_path) == {"a.jpg": ["later", "mine"]}
    undo(tmp_path)
    read = exiftool_reads(sidecar)
    assert (read["XMP-dc:Subject"], read["XMP-xmp:Rating"]) == (["mine", "later"], 2)


def test_levels_that_an_application_spreads_out_are_still_ours(tmp_path, sidecar):
    export(tmp_path, ["animal|bird|heron"])
    edit(sidecar, add={"subject": ["animal", "bird"]})
    assert keywords(tmp_path) == {"a.jpg": ["mine"]}
    assert export(tmp_path, ["animal|bird|heron"]).changes == []
    export(tmp_path, ["lake"])
    assert fields_of(sidecar) == everywhere("mine", "lake")


def test_a_persons_flat_keyword_outlives_our_hierarchy_through_it(tmp_path, sidecar):
    sidecar.write_bytes(xmp(subject=["bird", "heron"]))
    export(tmp_path, ["bird|heron"])
    assert keywords(tmp_path) == {"a.jpg": ["bird", "heron"]}
    undo(tmp_path)
    assert fields_of(sidecar) == {"subject": ["bird", "heron"]}


def test_a_keyword_of_ours_that_a_person_removed_stays_away(tmp_path, sidecar):
    export(tmp_path, ["heron", "lake"])
    edit(sidecar, remove={"subject": ["heron"], "hierarchy": ["heron"]})
    for _ in range(2):
        assert export(tmp_path, ["heron", "lake"]).declined == 1
        assert fields_of(sidecar) == everywhere("mine", "lake")
    undo(tmp_path)
    export(tmp_path, ["heron"])
    assert fields_of(sidecar) == everywhere("mine", "heron")


def test_a_removal_outlasts_exports_that_do_not_give_the_tag(tmp_path, sidecar):
    export(tmp_path, ["heron"])
    edit(sidecar, remove={"subject": ["heron"], "hierarchy": ["heron"]})
    for tags in (["lake"], [], ["heron"]):
        export(tmp_path, tags)
    assert fields_of(sidecar) == everywhere("mine")


@pytest.mark.parametrize("later", [["lake"], [], None], ids=["export", "withdrawal", "undo"])
def test_the_last_copy_of_a_persons_keyword_is_kept(tmp_path, sidecar, later):
    export(tmp_path, ["heron"])
    photo(tmp_path / "a.jpg")
    if later is not None:
        export(tmp_path, later)
    undo(tmp_path)
    assert fields_of(sidecar) == everywhere("mine")


def test_our_own_sidecar_follows_the_images_rating_until_somebody_edits_it(tmp_path, sidecar):
    def rate(stars):
        photo(tmp_path / "a.jpg", xmp=xmp(f'xmp:Rating="{stars}"', subject=["mine"]))
        export(tmp_path, ["heron"])
        return Packet(sidecar.read_bytes()).values("xmp:Rating")

    assert (rate(3), rate(5)) == (["3"], ["5"])
    edit(sidecar, add={"subject": ["theirs"]})
    assert rate(1) == ["5"]


def test_no_new_sidecar_hides_embedded_xmp_that_does_not_parse(tmp_path):
    photo(tmp_path / "a.jpg", xmp=xmp(subject=["R and D"]).replace(b" and ", b" & "))
    report = export(tmp_path, ["heron"])
    assert report.changes == [] and "could hide" in dict(report.problems)["a.jpg"]


def test_our_copy_does_not_bring_back_a_keyword_that_its_owner_removed(tmp_path, sidecar):
    sidecar.write_bytes(xmp(subject=["mine", "typo"], hierarchy=["mine", "typo"]))
    export(tmp_path, ["heron"])
    edit(sidecar, remove={"subject": ["typo"], "hierarchy": ["typo"]})
    assert keywords(tmp_path) == {"a.jpg": ["mine"]}
    export(tmp_path, ["heron"])
    assert fields_of(sidecar) == everywhere("mine", "heron")


def test_our_tags_saved_into_the_image_by_an_application_never_become_labels(tmp_path, sidecar):
    export(tmp_path, ["bird|heron"])
    photo(tmp_path / "a.jpg", xmp=xmp(subject=["mine", "bird", "heron"], hierarchy=["bird|heron"]))
    assert keywords(tmp_path) == {"a.jpg": ["mine"]}
    undo(tmp_path)
    assert fields_of(sidecar) == everywhere("mine")
    assert keywords(tmp_path) == {"a.jpg": ["mine"]}
    assert undo(tmp_path).changes == []


def test_a_record_that_was_saved_into_an_image_counts_too(tmp_path, sidecar):
    export(tmp_path, ["heron"])
    photo(tmp_path / "a.jpg", xmp=sidecar.read_bytes())
    undo(tmp_path)
    assert not sidecar.exists()
    assert keywords(tmp_path) == {"a.jpg": ["mine"]}


@pytest.mark.parametrize("exists", [True, False])
def test_raw_and_jpeg_share_a_stem_sidecar(tmp_path, exists):
    photo(tmp_path / "a.CR2", xmp=xmp('xmp:Rating="0"', subject=["raw"]))
    photo(tmp_path / "a.jpg", xmp=xmp('xmp:Rating="3"', subject=["jpeg"]))
    if exists:
        (tmp_path / "a.xmp").write_bytes(xmp('xmp:Rating="3"'))
    before = contents(tmp_path)
    application = "digikam" if exists else "lightroom"
    report = export(tmp_path, {"a.CR2": ["heron"], "a.jpg": ["heron"]}, application=application)
    assert report.changes == [SidecarChange("a.xmp", ["heron"], [])]
    assert fields_of(tmp_path / "a.xmp") == everywhere("raw", "jpeg", "heron")
    assert any(stars in (tmp_path / "a.xmp").read_bytes() for stars in (b'"3"', b">3<"))
    assert export(tmp_path, ["heron"], application=application).changes == []
    assert len(undo_sidecars(tmp_path, ["a.CR2", "a.jpg"]).changes) == 1
    assert set(contents(tmp_path)) == set(before)


def test_different_photos_never_share_a_sidecar(tmp_path):
    photo(tmp_path / "a.jpg")
    photo(tmp_path / "a.png")
    tags = {"a.jpg": ["heron"], "a.png": ["lake"]}
    report = export(tmp_path, tags, application="lightroom")
    assert report.changes == []
    assert "fits a.jpg and a.png" in dict(report.problems)["a.png"]
    (tmp_path / "a.xmp").write_bytes(xmp(subject=["whose"]))
    assert "could hide a.xmp" in dict(export(tmp_path, tags).problems)["a.png"]
    (tmp_path / "a.xmp").rename(tmp_path / "a.jpg.xmp")
    assert [c.sidecar for c in export(tmp_path, tags).changes] == ["a.jpg.xmp", "a.png.xmp"]
    assert fields_of(tmp_path / "a.png.xmp") == everywhere("lake")


def test_undo_finds_a_stem_sidecar_that_has_become_ambiguous(tmp_path, sidecar):
    export(tmp_path, ["heron"], application="lightroom")
    photo(tmp_path / "a.png")
    undo(tmp_path)
    assert not (tmp_path / "a.xmp").exists()


def test_slashes_commas_and_what_xml_cannot_hold(tmp_path, sidecar):
    tags = ["music|AC/DC", "Paris, France", "bell\x07", "half\ud800"]
    report = export(tmp_path, tags)
    assert fields_of(sidecar) == {
        "subject": ["mine", "AC/DC", "Paris, France"],
        "hierarchy": ["mine", "music|AC/DC", "Paris, France"],
        "tags_list": ["mine", "music/AC∕DC", "Paris, France"],
    }
    assert [reason.split()[2] for _, reason in report.problems] == [r"'bell\x07'", r"'half\ud800'"]
    undo(tmp_path)
    export(tmp_path, tags, application="darktable")
    assert fields_of(sidecar)["hierarchy"] == ["mine", "music|AC/DC", "Paris‚ France"]


@pytest.mark.parametrize(
    "data",
    [b"", xmp()[:-80], b"<html/>", b'<!DOCTYPE x [<!ENTITY e "a">]>' + xmp('dc:title="&e;"')],
)
def test_a_sidecar_that_does_not_parse_is_left_and_gets_no_rival(tmp_path, sidecar, data):
    sidecar.write_bytes(data)
    before = contents(tmp_path)
    for report in (export(tmp_path, ["heron"], application="lightroom"), undo(tmp_path)):
        assert [path for path, _ in report.problems] == ["a.jpg.xmp"]
        assert contents(tmp_path) == before


def test_a_failed_write_leaves_the_old_sidecar_and_no_litter(tmp_path, sidecar, monkeypatch):
    sidecar.write_bytes(xmp(subject=["old"]))
    before, write = contents(tmp_path), Path.write_bytes

    def fill_disk(path, data):
        write(path, data[:10])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_disk)
    report = export(tmp_path, ["heron"])
    assert report.problems == [("a.jpg.xmp", "not written: No space left on device")]
    assert (report.changes, contents(tmp_path)) == ([], before)


@pytest.mark.parametrize("is_undo", [False, True])
def test_what_a_killed_export_left_is_removed(tmp_path, sidecar, monkeypatch, is_undo):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / ".temp"))
    litter = [
        ".fewtag-0123456789ab.part",
        ".a.jpg.fewtag-0123abcd",
        ".temp/fewtag-12345678/packets/a",
    ]
    others = [".mine.part", ".temp/fewtag-87654321/mine"]
    paths = [photo(tmp_path / name) for name in litter + others]
    export(tmp_path, ["heron"], dry_run=True)
    assert all(map(Path.exists, paths))
    with work_folder() as in_use, replacing(tmp_path / "tags.csv") as draft, draft.open("w"):
        undo(tmp_path) if is_undo else export(tmp_path, ["heron"])
        assert in_use.exists() and draft.exists()
    assert [path.exists() for path in paths] == [False] * 3 + [True] * 2


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX links and permissions")
class TestPlaces:
    @pytest.mark.parametrize("dry_run", [True, False])
    def test_read_only(self, tmp_path, sidecar, dry_run):
        sidecar.write_bytes(xmp())
        sidecar.chmod(0o444)
        photo(tmp_path / "open/c.jpg")
        photo(tmp_path / "locked/b.jpg").parent.chmod(0o555)
        tags = {path: ["heron"] for path in ("a.jpg", "locked/b.jpg", "open/c.jpg")}
        report = export(tmp_path, tags, dry_run=dry_run)
        (tmp_path / "locked").chmod(0o755)
        assert dict(report.problems) == {
            "a.jpg.xmp": "not written: it is read-only",
            "locked/b.jpg.xmp": "not written: its folder is read-only",
        }
        assert [change.sidecar for change in report.changes] == ["open/c.jpg.xmp"]
        assert sidecar.read_bytes() == xmp()

    def test_nothing_outside_the_folder_is_written(self, tmp_path):
        outside, photos = photo(tmp_path / "outside/c.jpg").parent, tmp_path / "photos"
        (outside / "other.xmp").write_bytes(xmp())
        photo(photos / "a.jpg").with_suffix(".xmp").symlink_to(outside / "other.xmp")
        photo(photos / "b.jpg").with_suffix(".xmp").symlink_to(outside / "absent.xmp")
        (photos / "linked").symlink_to(outside)
        before = contents(outside)
        paths = ["a.jpg", "b.jpg", "linked/c.jpg", "../outside/c.jpg", f"{outside}/c.jpg"]
        report = export(photos, {path: ["heron"] for path in paths})
        assert (report.changes, len(report.problems), contents(outside)) == ([], 5, before)

    def test_the_folder_itself_may_be_a_link_and_permissions_stay(self, tmp_path, sidecar):
        sidecar.write_bytes(xmp())
        sidecar.chmod(0o640)
        (tmp_path / "link").symlink_to(tmp_path)
        assert len(export(tmp_path / "link", ["heron"]).changes) == 1
        assert sidecar.stat().st_mode & 0o777 == 0o640


# Few words, so that ours and theirs collide in every way; and any text at all.
WORDS = st.sampled_from(["a", "A", "b", "c", "a/b", "a, b", "é", "e\u0301", "<&>", "darktable"])
TEXTS = st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]), min_size=1, max_size=5)
TAGS = st.lists(st.lists(WORDS | WORDS | TEXTS, min_size=1, max_size=3).map("|".join), max_size=4)
LISTED = TAGS.map(lambda tags: [tag.replace("|", "/") for tag in tags])
PACKETS = st.fixed_dictionaries(
    {}, optional={"subject": TAGS, "hierarchy": TAGS, "tags_list": LISTED}
).map(lambda fields: xmp('xmp:Rating="3"', "<!-- kept --><xmp:Label>Red</xmp:Label>", **fields))


@settings(max_examples=100)
@given(
    PACKETS,
    st.dictionaries(st.sampled_from(["a.xmp", "a.jpg.xmp"]), PACKETS),
    st.lists(st.tuples(TAGS, st.sampled_from(["digikam", "darktable", "lightroom"])), max_size=3),
)
def test_any_exports_then_undo(tmp_path_factory, inside, sidecars, exports):
    folder = tmp_path_factory.mktemp("merge")
    photo(folder / "a.jpg", xmp=inside)
    for name, data in sidecars.items():
        (folder / name).write_bytes(data)
    peoples = keywords(folder)
    theirs = {name: fields_of(folder / name) for name in sidecars}
    for tags, application in exports:
        assert export(folder, tags, application=application).problems == []
        assert export(folder, tags, application=application).changes == []
        assert keywords(folder) == peoples
        for name, fields in theirs.items():
            now = fields_of(folder / name)
            assert all(now[field][: len(texts)] == texts for field, texts in fields.items())
    undo(folder)
    after = {name: canonical(data) for name, data in contents(folder).items() if name != "a.jpg"}
    assert after == {name: canonical(data) for name, data in sidecars.items()}


@given(TAGS)
def test_any_tags_are_written_as_they_are(tmp_path_factory, tags):
    folder = photo(tmp_path_factory.mktemp("tags") / "a.jpg").parent
    export(folder, tags)
    written = fields_of(folder / "a.jpg.xmp")["hierarchy"] if any(map(clean_tag, tags)) else []
    assert set(map(tag_key, written)) == set(map(tag_key, tags)) - {""}


@needs_exiftool
def test_sample_sidecars_lose_nothing(samples, tmp_path):
    sidecars = {}
    for source in samples.rglob("*.xmp"):
        folder = photo(tmp_path / source.name / "a.jpg").parent
        sidecar = Path(shutil.copyfile(source, folder / "a.xmp"))
        report = export(folder, ["bird|heron"])
        if source.name == "photoshop_sample.xmp":
            assert "not well-formed" in report.problems[0].reason
            assert sidecar.read_bytes() == source.read_bytes()
        else:
            sidecars[source] = sidecar
    read = exiftool_reads(*sidecars, *sidecars.values())
    for number, (source, sidecar) in enumerate(sidecars.items()):
        before, after = read[number :: len(sidecars)]
        assert "bird|heron" in after["XMP-lr:HierarchicalSubject"]
        assert after.keys() & {"ExifTool:Warning"} <= before.keys()
        for name in before.keys() - {"SourceFile", "ExifTool:Warning"}:
            is_keywords = name.endswith(("Subject", "TagsList"))
            assert (after[name][: len(before[name])] if is_keywords else after[name]) == before[
                name
            ]
        undo(sidecar.parent)
        assert canonical(sidecar.read_bytes()) == canonical(
            source.read_bytes().replace(b"<?xpacket?>", b"")
        )


def test_a_last_copy_stays_beside_a_new_keyword_and_is_no_label(tmp_path, sidecar):
    export(tmp_path, ["heron"])
    edit(sidecar, add={"subject": ["new"], "hierarchy": ["new"]})
    photo(tmp_path / "a.jpg")
    export(tmp_path, ["lake"])
    assert fields_of(sidecar) == everywhere("mine", "new", "lake")
    assert [row.answers for row in read_keywords(tmp_path, ["a.jpg"], Progress()).rows] == [
        {"new": True}
    ]
