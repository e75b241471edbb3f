"""Keywords inside images. exiftool and Pillow read the results."""

import itertools
import json
import os
import shutil
import signal
import struct
import subprocess
import tempfile

import pytest
import tifffile
from PIL import Image

from fewtag.core import open_files
from fewtag.core.errors import InputError
from fewtag.formats.xmp.embed import drafts, rewriting
from fewtag.formats.xmp.write.exporting import undo_sidecars
from fewtag.images.decode import decode
from tests.formats.photos import (
    contents,
    exiftool,
    export,
    fields_of,
    keywords,
    labels,
    needs_exiftool,
    photo,
    with_iptc,
    with_segments,
    xmp,
)
from tests.images.made import dng, exif_of, noise, quarters, saved

pytestmark = needs_exiftool

MINE = xmp('xmp:Rating="4"', subject=["mine"])
EXIF = exif_of({270: "A caption", 33432: "Anna"})
TRAILER = b"\0\0\0\x18ftypmp42 a motion photo's video \xff\xd9 and more"


def extended_xmp():
    guid, note = b"A" * 32, 'xmlns:xmpNote="http://ns.adobe.com/xmp/note/"'
    main = xmp(f'{note} xmpNote:HasExtendedXMP="{guid.decode()}"', subject=["mine"])
    more = xmp(f'xmlns:Depth="urn:depth/" Depth:Data="{"d" * 70_000}"')
    head = b"http://ns.adobe.com/xmp/extension/\0" + guid
    parts = [head + struct.pack(">II", len(more), at) + more[at:][:60_000] for at in (0, 60_000)]
    return with_segments(*((0xE1, x) for x in (b"http://ns.adobe.com/xap/1.0/\0" + main, *parts)))


def with_gain_map():
    """Pillow puts the XMP after the index of pictures, as some phones do."""
    return saved(quarters(), "MPO", save_all=True, append_images=[noise(48, 32)], xmp=MINE)


FILES = {
    "a.jpg": lambda: saved(quarters(), xmp=MINE, exif=EXIF, icc_profile=b"a profile" * 20),
    "bare.JPG": lambda: saved(quarters()),
    "motion.jpg": lambda: saved(quarters(), xmp=MINE) + TRAILER,
    "gain map.jpg": with_gain_map,
    "extended.jpg": extended_xmp,
    "jpeg.png": lambda: saved(quarters(), xmp=MINE),
    "b.png": lambda: saved(quarters(), "PNG", exif=EXIF),
    "c.tif": lambda: saved(quarters(), "TIFF", tiffinfo={700: MINE, 270: "A caption"}),
    "d.heic": lambda: saved(quarters(), "HEIF", xmp=MINE, exif=EXIF),
    "bare.heic": lambda: saved(quarters(), "HEIF"),
    "e.dng": lambda: dng(quarters(300, 240)),
    "-sub/100%d $x @ý#.jpg": lambda: saved(quarters()),
    "漢" * 80 + ".jpg": lambda: saved(quarters()),
    "-sub/ ý $x.jpg": lambda: saved(quarters()),
}


def read_all(folder):
    """Each image's metadata as exiftool sees it, but for where things lie in the file."""
    found = {}
    for tags in json.loads(exiftool("-j", "-r", "-n", "-b", "-G1", "--System:all", folder)):
        path = os.path.relpath(tags.pop("SourceFile"), folder)
        moving = ("Offsets", "Start", "Offset", "MediaDataSize", "XMPToolkit", "HasExtendedXMP")
        found[path] = {name: value for name, value in tags.items() if not name.endswith(moving)}
    return found


def pixels(folder):
    return {name: decode((folder / name).read_bytes(), name, 64).pixels for name in FILES}


def test_every_format_gets_keywords_and_keeps_all_else_through_export_and_undo(tmp_path):
    for name, make in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(make())
        (tmp_path / name).chmod(0o640)
    before, original, theirs = read_all(tmp_path), contents(tmp_path), keywords(tmp_path)
    original_pixels, tags = pixels(tmp_path), dict.fromkeys(FILES, ("pták|volavka", "<&>"))
    planned = export(tmp_path, tags, embed=True, dry_run=True)
    assert contents(tmp_path) == original
    assert export(tmp_path, tags, embed=True) == planned
    assert (planned.problems, len(planned.changes)) == ([], len(FILES))

    after = read_all(tmp_path)
    for name in FILES:
        own = theirs.get(name, [])
        assert after[name].pop("XMP-dc:Subject") == [*own, "volavka", "<&>"]
        assert after[name]["XMP-lr:HierarchicalSubject"] == [*own, "pták|volavka", "<&>"]
        assert after[name]["XMP-digiKam:TagsList"] == [*own, "pták/volavka", "<&>"]
        assert all(after[name][tag] == x for tag, x in before[name].items() if "Subject" not in tag)
        assert os.name == "nt" or (tmp_path / name).stat().st_mode & 0o777 == 0o640
    assert set(contents(tmp_path)) == set(FILES) and pixels(tmp_path) == original_pixels
    assert (tmp_path / "motion.jpg").read_bytes().endswith(TRAILER)
    with Image.open(tmp_path / "gain map.jpg") as pictures:
        pictures.seek(1)
        assert pictures.convert("RGB").size == (48, 32)
    assert keywords(tmp_path) == theirs
    assert export(tmp_path, tags, embed=True).changes == []

    report = undo_sidecars(tmp_path, list(FILES))
    assert (report.problems, report.remaining, len(report.changes)) == ([], [], len(FILES))
    assert read_all(tmp_path) == before and pixels(tmp_path) == original_pixels
    assert all(contents(tmp_path)[name] == original[name] for name in ("bare.JPG", "b.png"))


def test_other_files_get_a_sidecar_and_existing_sidecars_are_kept_in_step(tmp_path):
    raw = photo(tmp_path / "a.CR2").read_bytes()
    photo(tmp_path / "b.jpg", xmp=xmp(subject=["deleted"]))
    (tmp_path / "b.jpg.xmp").write_bytes(xmp(subject=["hers"]))
    report = export(tmp_path, {"a.CR2": ["heron"], "b.jpg": ["heron"]}, embed=True)
    assert [change.sidecar for change in report.changes] == ["a.CR2.xmp", "b.jpg", "b.jpg.xmp"]
    assert (tmp_path / "a.CR2").read_bytes() == raw
    assert fields_of(tmp_path / "b.jpg.xmp")["subject"] == ["hers", "heron"]
    assert exiftool("-T", "-Subject", tmp_path / "b.jpg") == "deleted, hers, heron\n"
    assert keywords(tmp_path) == {"b.jpg": ["hers"]}
    (tmp_path / "b.jpg.xmp").unlink()
    undo_sidecars(tmp_path, ["a.CR2", "b.jpg"])
    assert keywords(tmp_path) == {"b.jpg": ["deleted", "hers"]}


def test_what_a_manager_saved_to_iptc_and_xpkeywords_is_withdrawn_too(tmp_path):
    image = photo(tmp_path / "a.jpg", xmp=MINE, exif=EXIF)
    export(tmp_path, ["pták|volavka říční", "lake", "sky"], embed=True)
    saved_by_manager = [f"-IPTC:Keywords={text}" for text in ("mine", "volavka říční", "lake")]
    saved_by_manager += ["-XPKeywords=mine;volavka říční;lake", "-IPTCDigest=new"]
    removed = ["-Subject-=sky", "-HierarchicalSubject-=sky"]
    exiftool("-overwrite_original", "-charset", "iptc=utf8", *saved_by_manager, *removed, image)
    assert [row.answers for row in labels(tmp_path).rows] == [{"mine": True, "sky": False}]
    assert export(tmp_path, ["lake", "sky"], embed=True).problems == []
    shown = ["-T", "-Keywords", "-XPKeywords", "-TagsList", "-Copyright", image]
    assert exiftool(*shown) == "mine, lake\tmine;lake\tmine, lake\tAnna\n"
    assert len(set(exiftool("-T", "-IPTCDigest", "-CurrentIPTCDigest", image).split())) == 1
    assert undo_sidecars(tmp_path, ["a.jpg"]).remaining == []
    assert exiftool(*shown) == "mine\tmine\t-\tAnna\n"


def test_a_withdrawn_keyword_leaves_iptc_in_cp1252(tmp_path):
    (tmp_path / "a.jpg").write_bytes(with_iptc("café".encode("cp1252")))
    export(tmp_path, ["Müller’s"], embed=True)
    exiftool("-overwrite_original", "-IPTC:Keywords+=Müller’s", tmp_path / "a.jpg")
    assert b"M\xfcller\x92s" in contents(tmp_path)["a.jpg"]
    assert undo_sidecars(tmp_path, ["a.jpg"]).problems == []
    assert b"ller" not in contents(tmp_path)["a.jpg"] and b"caf\xe9" in contents(tmp_path)["a.jpg"]


def test_an_image_is_never_written_without_embed(tmp_path):
    image = photo(tmp_path / "a.jpg")
    export(tmp_path, ["heron"])
    copied = photo(image, xmp=(tmp_path / "a.jpg.xmp").read_bytes()).read_bytes()
    export(tmp_path, ["lake"])
    assert "heron" in dict(undo_sidecars(tmp_path, ["a.jpg"]).remaining)["a.jpg"]
    assert contents(tmp_path) == {"a.jpg": copied}
    assert undo_sidecars(tmp_path, ["a.jpg"], embed=True).remaining == []
    assert b"heron" not in image.read_bytes()


def test_a_copy_that_differs_is_thrown_away(tmp_path, monkeypatch):
    faults = {
        "1/a.jpg": (b"A caption", b"A captiom", "IFD0:ImageDescription"),
        "2/a.jpg": (b"a profile", b"a profilf", "its image data"),
        "3/a.jpg": (b'="4"', b'="5"', "its XMP"),
        "4/motion.jpg": (b" and more", b"", "its image data"),
        "5/c.tif": (bytes([220, 20, 20]), bytes([221, 20, 20]), "its image data"),
    }
    for path in map(tmp_path.joinpath, faults):
        path.parent.mkdir()
        path.write_bytes(FILES[path.name]())
    before = contents(tmp_path)

    def write_badly(folder, rewrites):
        errors = drafts.write_drafts(folder, rewrites)
        for rewrite in rewrites:
            draft = folder / rewrite.draft
            draft.write_bytes(draft.read_bytes().replace(*faults[rewrite.file.path][:2], 1))
        return errors

    monkeypatch.setattr(rewriting, "write_drafts", write_badly)
    report = export(tmp_path, dict.fromkeys(faults, ("heron",)), embed=True)
    for name, (*_, reason) in faults.items():
        assert f"would have changed {reason}" in dict(report.problems)[name]
    assert (report.changes, report.failed, contents(tmp_path)) == ([], len(faults), before)


def test_an_edit_made_meanwhile_is_not_overwritten(tmp_path, monkeypatch):
    image = photo(tmp_path / "a.jpg")

    def write_while_edited(folder, rewrites):
        errors = drafts.write_drafts(folder, rewrites)
        photo(image, xmp=MINE)
        return errors

    monkeypatch.setattr(rewriting, "write_drafts", write_while_edited)
    assert "changed it meanwhile" in dict(export(tmp_path, ["heron"], embed=True).problems)["a.jpg"]
    assert contents(tmp_path) == {"a.jpg": saved(quarters(), xmp=MINE)}


@pytest.mark.parametrize("has_leases", [True, False])
def test_a_file_that_may_still_be_copied_is_left_until_it_is_whole(
    tmp_path, monkeypatch, has_leases
):
    if not has_leases:
        monkeypatch.setattr(open_files, "_gets_read_lease", lambda _: None)
    still, video = saved(quarters()), b"\0\0\0\x0cftypmp42\0\0\0\x48mdat" + bytes(64)
    whole = {
        "motion.jpg": still + video,
        "gain map.jpg": with_gain_map(),
        "open.jpg": still + video,
    }
    sizes = {"motion.jpg": -20, "gain map.jpg": -20, "open.jpg": len(still)}
    for name, size in sizes.items():
        (tmp_path / name).write_bytes(whole[name][:size])
    tags = dict.fromkeys(whole, ("heron",))
    with (tmp_path / "open.jpg").open("ab") as copy:
        reasons = dict(export(tmp_path, tags, embed=True).problems)
        copy.write(video)
    assert "has it open" in reasons.pop("open.jpg") and len(reasons) == 2
    for name, reason in reasons.items():
        assert "cut short" in reason
        with (tmp_path / name).open("ab") as copy:
            copy.write(whole[name][-20:])
    assert contents(tmp_path) == whole
    assert len(export(tmp_path, tags, embed=True).changes) == 3


def test_an_image_that_may_not_be_rewritten_gets_a_sidecar_unless_it_has_keywords_inside(tmp_path):
    names = [photo(tmp_path / name).name for name in ("new.jpg", "old.jpg", "stereo.mpo")]
    export(tmp_path, {"old.jpg": ["heron"], "stereo.mpo": ["heron"]}, embed=True)
    before = contents(tmp_path)
    assert set(before) == {*names, "stereo.mpo.xmp"}
    export(tmp_path, dict.fromkeys(names, ("heron",)), embed=True, may_embed=lambda _: False)
    assert contents(tmp_path) == before | {"new.jpg.xmp": before["stereo.mpo.xmp"]}


def test_what_cannot_be_written_is_named_and_the_rest_goes_on(tmp_path):
    photo(tmp_path / "good.jpg")
    photo(tmp_path / "locked.jpg").chmod(0o444)
    photo(tmp_path / "xml.jpg", xmp=MINE[:200])
    (tmp_path / "text.jpg").write_text("no image")
    (tmp_path / ".good.jpg.fewtag-0123abcd").write_text("left by a kill")
    names = ["good.jpg", "locked.jpg", "text.jpg", "xml.jpg"]
    report = export(tmp_path, dict.fromkeys(names, ("heron",)), embed=True)
    assert [change.sidecar for change in report.changes] == ["good.jpg"]
    reasons = dict(report.problems)
    assert "read-only" in reasons["locked.jpg"] and "well-formed" in reasons["xml.jpg"]
    assert "Not a valid JPG" in reasons["text.jpg"] and set(contents(tmp_path)) == set(names)


def test_without_exiftool_it_says_how_to_install_it(tmp_path, monkeypatch):
    photo(tmp_path / "a.jpg")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(subprocess, "run", None)
    with pytest.raises(InputError, match="apt install libimage-exiftool-perl"):
        export(tmp_path, ["heron"], embed=True)


def test_samples_from_cameras_and_programs(samples, tmp_path):
    wanted = ("keywords/*.jpg", "keywords/*.JPG", "keywords/*.png", "*/*.heic", "*/*.dng")
    wanted += ("copyleft/*.jpg", "copyleft/*.png", "camtrap/media/*31.JPG", "made/g16.tif")
    for source in (path for pattern in wanted for path in samples.glob(pattern)):
        shutil.copyfile(source, tmp_path / source.name)
    names, before, theirs = list(contents(tmp_path)), read_all(tmp_path), keywords(tmp_path)
    report = export(tmp_path, dict.fromkeys(names, ("bird|heron",)), embed=True)
    assert (report.problems, len(report.changes)) == ([], len(names))
    assert keywords(tmp_path) == theirs
    assert undo_sidecars(tmp_path, names).problems == []
    assert read_all(tmp_path) == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs POSIX processes")
@pytest.mark.parametrize("replaced", [0, 2])
def test_a_kill_leaves_every_image_whole_and_the_next_export_finishes(
    tmp_path, tmp_path_factory, monkeypatch, replaced
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("temp")))
    names = [photo(tmp_path / f"{number}.jpg", xmp=MINE).name for number in range(4)]
    before, tags = contents(tmp_path), dict.fromkeys(names, ("heron",))
    if not (child := os.fork()):
        calls = itertools.count()
        os.fsync = lambda _: next(calls) < replaced or os.kill(os.getpid(), signal.SIGKILL)
        try:
            export(tmp_path, tags, embed=True)
        finally:
            os._exit(0)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    after = contents(tmp_path)
    assert [after[name] == before[name] for name in names] == [n >= replaced for n in range(4)]
    assert len(after) > len(names) and keywords(tmp_path) == {name: ["mine"] for name in names}
    assert len(export(tmp_path, tags, embed=True).changes) == len(names) - replaced
    assert sorted(contents(tmp_path)) == names


@pytest.mark.parametrize("layout", ["imagej", "ome", "bigtiff"])
def test_a_scientific_tiff_gets_a_sidecar_since_its_samples_must_not_move(tmp_path, layout):
    tifffile.imwrite(path := tmp_path / "a.tif", shape=(5, 8, 8), dtype="uint16", **{layout: True})
    before = path.read_bytes()
    assert export(tmp_path, {"a.tif": ["cell"]}, embed=True).problems == []
    assert (path.read_bytes(), keywords(tmp_path)) == (before, {})
    assert b"cell" in (tmp_path / "a.tif.xmp").read_bytes()
