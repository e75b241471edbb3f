"""What a sidecar carries over from its image, and what people then do to it in a photo manager."""

import pytest
from PIL import Image

from fewtag.core.records import GivenTag, TaggedItem
from fewtag.formats.xmp.keywords import Memory
from fewtag.formats.xmp.packet import Packet
from fewtag.formats.xmp.write.exporting import export_sidecars, undo_sidecars
from tests.formats.photos import (
    acdsee,
    contents,
    edit,
    exiftool_reads,
    export,
    fields_of,
    iptc,
    keywords,
    labels,
    needs_exiftool,
    photo,
    windows,
    with_iptc,
    xmp,
)
from tests.images.made import exif_of

FACE = """<r:Regions xmlns:r="http://www.metadataworkinggroup.com/schemas/regions/"
 rdf:parseType="Resource"><r:RegionList><rdf:Bag><rdf:li>
 <rdf:Description r:Name="Anna" r:Type="Face"/></rdf:li></rdf:Bag></r:RegionList></r:Regions>"""
CAPTION = exif_of({270: "Grandmother's house"})


def answers(folder):
    return {tag: value for row in labels(folder).rows for tag, value in row.answers.items()}


def remove(path, keyword):
    entries = {"subject": keyword.split("|")[-1], "tags_list": keyword.replace("|", "/")}
    edit(path, remove={name: [text] for name, text in {**entries, "hierarchy": keyword}.items()})


@needs_exiftool
def test_a_new_sidecar_hides_nothing_of_its_image(tmp_path):
    technical = 'xmlns:G="http://ns.google.com/photos/1.0/camera/" G:MotionPhoto="1"'
    technical += ' xmlns:darktable="http://darktable.sf.net/" darktable:history_end="7"'
    texts = {120: "Légende", 90: "Plzeň", 80: "Berg", 105: "News"}
    (tmp_path / "a.jpg").write_bytes(
        with_iptc(
            others=b"".join(iptc(text.encode(), number=number) for number, text in texts.items()),
            xmp=xmp(f'digiKam:PickLabel="3" xmlns:o="urn:other/" o:Shelf="B" {technical}', FACE),
            exif=exif_of({270: "An older caption", 33432: "(c) Anna"}),
        )
    )
    export(tmp_path, ["heron"])
    read = exiftool_reads(tmp_path / "a.jpg.xmp")
    skipped = ("SourceFile", "fewtag", "Subject", "TagsList")
    assert {name: x for name, x in read.items() if not any(word in name for word in skipped)} == {
        "XMP-digiKam:PickLabel": 3,
        "XMP-o:Shelf": "B",
        "XMP-mwg-rs:RegionInfo": {"RegionList": [{"Name": "Anna", "Type": "Face"}]},
        "XMP-dc:Description": "Légende",
        "XMP-dc:Rights": "(c) Anna",
        "XMP-dc:Creator": ["Berg"],
        "XMP-photoshop:City": "Plzeň",
        "XMP-photoshop:Headline": "News",
    }
    assert export(tmp_path, ["heron"]).changes == []
    undo_sidecars(tmp_path, ["a.jpg"])
    assert list(contents(tmp_path)) == ["a.jpg"]


EXIF_SPACE = 'xmlns:exif="http://ns.adobe.com/exif/1.0/"'
POSITION = f'{EXIF_SPACE} exif:GPSLatitude="48,6.0N" exif:GPSLongitude="11,30.0E"'


def with_exif(taken=None, *, position=False):
    exif = Image.Exif()
    if taken:
        exif.get_ifd(0x8769).update({0x9003: taken, 0x9011: "+09:00"})
    if position:
        exif.get_ifd(0x8825).update({1: "N", 2: (1.0, 0.0, 0.0)})
    return exif.tobytes()


def copied(sidecar):
    names = Packet(sidecar.read_bytes()).properties()
    return {name.partition("}")[2]: x for name, x in names.items() if "fewtag" not in name}


@pytest.mark.parametrize(
    ("exif", "dates", "expected"),
    [
        (with_exif("1987:06:05 04:03:02"), {"xmp:CreateDate": "2021"}, None),
        (with_exif("1987:06:05 04:03:02"), {"exif:DateTimeOriginal": "1987"}, None),
        (b"", {"exif:DateTimeOriginal": "1987", "xmp:CreateDate": "2021"}, {"1987"}),
    ],
    ids=["scan", "zone", "xmp alone"],
)
def test_a_sidecar_has_no_date_that_outranks_the_images(tmp_path, exif, dates, expected):
    """Immich ignores DateCreated. digiKam reads it, and ignores the image's XMP."""
    attributes = "".join(f' {name}="{date}"' for name, date in dates.items())
    photo(tmp_path / "a.jpg", xmp=xmp(EXIF_SPACE + attributes), exif=exif)
    export(tmp_path, ["heron"])
    found = {name: x for name, x in copied(tmp_path / "a.jpg.xmp").items() if "Date" in name}
    assert found == ({"DateCreated": expected} if expected else {})


@pytest.mark.parametrize("year", ["2021", "1990"], ids=["copied", "corrected"])
def test_a_date_that_version_0_1_copied_leaves_an_edited_sidecar(tmp_path, year):
    exif = with_exif("1987:06:05 04:03:02")
    photo(tmp_path / "a.jpg", xmp=xmp('xmp:CreateDate="2021"'), exif=exif)
    packet, sidecar = Packet(RELEASED.encode()), tmp_path / "a.jpg.xmp"
    packet.set_value("xmp:CreateDate", year)
    sidecar.write_bytes(packet.to_bytes())
    export(tmp_path, ["heron"])
    assert copied(sidecar).get("CreateDate") == (None if year == "2021" else {year})


def test_a_sidecar_has_no_position_that_outranks_exif(tmp_path):
    photo(tmp_path / "a.jpg", xmp=xmp(POSITION), exif=with_exif(position=True))
    export(tmp_path, ["heron"])
    assert "GPSLatitude" not in copied(tmp_path / "a.jpg.xmp")


@pytest.mark.parametrize("later", [["heron"], None], ids=["export", "undo"])
@pytest.mark.parametrize("edited", ["", "keywords", "keywords, in 0.1", "position"])
def test_a_position_removed_from_the_image_leaves_the_sidecar(tmp_path, edited, later):
    sidecar = photo(tmp_path / "a.jpg", xmp=xmp(POSITION)).with_suffix(".jpg.xmp")
    export(tmp_path, ["heron"])
    assert copied(sidecar)["GPSLatitude"] == {"48,6.0N"}
    if "keywords" in edited:
        edit(sidecar, add={"subject": ["hers"]})
    if "0.1" in edited:
        packet = Packet(sidecar.read_bytes())
        packet.remove("fewtag:CopiedPlace")
        sidecar.write_bytes(packet.to_bytes())
    if edited == "position":
        sidecar.write_bytes(sidecar.read_bytes().replace(b"48,6.0N", b"49,6.0N"))
    export(tmp_path, ["heron"])
    photo(tmp_path / "a.jpg")
    undo_sidecars(tmp_path, ["a.jpg"]) if later is None else export(tmp_path, later)
    assert (b"GPSL" in b"".join(contents(tmp_path).values())) == (edited == "position")


def test_a_cameras_own_caption_is_not_carried_over(tmp_path):
    photo(tmp_path / "a.jpg", exif=exif_of({270: "OLYMPUS DIGITAL CAMERA     "}))
    export(tmp_path, ["heron"])
    assert b"description" not in (tmp_path / "a.jpg.xmp").read_bytes()


@pytest.mark.parametrize("later", [[], None], ids=["withdrawal", "undo"])
def test_the_last_copy_of_a_caption_is_kept(tmp_path, later):
    photo(tmp_path / "a.jpg", exif=CAPTION)
    export(tmp_path, ["heron"])
    photo(tmp_path / "a.jpg")
    undo_sidecars(tmp_path, ["a.jpg"]) if later is None else export(tmp_path, later)
    data = (tmp_path / "a.jpg.xmp").read_bytes()
    assert Packet(data).values("dc:description") == ["Grandmother's house"]
    assert b"heron" not in data and b"fewtag" not in data


def test_a_caption_or_face_that_is_taken_out_of_the_image_leaves_the_sidecar(tmp_path):
    photo(tmp_path / "a.jpg", exif=CAPTION, xmp=xmp('xmp:Rating="4"', FACE))
    export(tmp_path, ["heron"])
    photo(tmp_path / "a.jpg", xmp=xmp('xmp:Rating="4"'))
    export(tmp_path, ["heron"])
    data = (tmp_path / "a.jpg.xmp").read_bytes()
    assert b"Anna" not in data and b"Grandmother" not in data


def test_a_last_copy_stays_when_the_image_gains_metadata_again(tmp_path):
    photo(tmp_path / "a.jpg", exif=CAPTION)
    for packet in b"", *[xmp('xmp:Rating="4"')] * 3:
        export(tmp_path, ["heron"])
        photo(tmp_path / "a.jpg", xmp=packet)
        assert b"Grandmother" in (tmp_path / "a.jpg.xmp").read_bytes()


@pytest.mark.parametrize("application", ["digikam", "lightroom"])
def test_undo_finds_sidecars_whose_photo_was_renamed_or_deleted(tmp_path, application):
    paths = ["renamed.jpg", "emptied/deleted.jpg", "captioned.jpg"]
    for path in paths:
        photo(tmp_path / path, exif=CAPTION if "caption" in path else b"")
    export(tmp_path, dict.fromkeys(paths, ("heron",)), application=application)
    (tmp_path / "renamed.jpg").rename(tmp_path / "new.jpg")
    for path in paths[1:]:
        (tmp_path / path).unlink()
    (tmp_path / "foreign.xmp").write_bytes(b"not even XML")
    report = undo_sidecars(tmp_path, ["new.jpg"])
    ((kept, reason),) = report.remaining
    assert kept.startswith("captioned.") and "its image is gone" in reason
    assert (report.problems, set(contents(tmp_path))) == ([], {"new.jpg", "foreign.xmp", kept})
    assert b"heron" not in contents(tmp_path)[kept] and b"Grandmother" in contents(tmp_path)[kept]


@pytest.mark.parametrize("others", [["kept"], []])
@pytest.mark.parametrize("fields", [["subject", "hierarchy"], ["tags_list"]], ids=["two", "one"])
def test_a_keyword_deleted_in_our_sidecar_stays_deleted(tmp_path, others, fields):
    photo(tmp_path / "a.jpg", xmp=xmp(subject=[*others, "wrong"]))
    sidecar, left = tmp_path / "a.jpg.xmp", {"a.jpg": others} if others else {}
    export(tmp_path, ["heron"])
    edit(sidecar, remove={field: ["wrong"] for field in fields})
    for guesses in (["heron"], ["heron", "wrong"], ["lake"]):
        assert keywords(tmp_path) == left
        export(tmp_path, guesses)
        assert all("wrong" not in texts for texts in fields_of(sidecar).values())
    undo_sidecars(tmp_path, ["a.jpg"])
    assert keywords(tmp_path) == left


def test_guesses_go_under_a_parent_and_answers_do_not(tmp_path):
    photo(tmp_path / "a.jpg", xmp=xmp(subject=["lake"]))
    tags = [GivenTag(name, 0.9, name == "sky") for name in ("bird|heron", "lake", "sky")]
    export_sidecars(tmp_path, [TaggedItem("a.jpg", None, (96, 64), tuple(tags))], under="Auto")
    assert fields_of(tmp_path / "a.jpg.xmp") == {
        "subject": ["lake", "heron", "sky"],
        "hierarchy": ["lake", "Auto|bird|heron", "sky"],
        "tags_list": ["lake", "Auto/bird/heron", "sky"],
    }
    edit(tmp_path / "a.jpg.xmp", add={"subject": ["Auto", "bird"], "hierarchy": ["Auto"]})
    assert answers(tmp_path) == {"lake": True}


@pytest.mark.parametrize(
    ("removed", "added", "expected"),
    [
        ("bird|heron", None, {"bird|heron": False}),
        ("bird", None, {}),
        ("bird|heron", "bird|heron", {"bird|heron": True}),
        ("bird|heron", "heron", {"bird|heron": True}),
        ("bird|heron", "wader|heron", {"wader|heron": True}),
        ("bird|heron", "bird|egret", {"bird|heron": False, "bird|egret": True}),
    ],
)
def test_a_removed_guess_is_a_no_and_a_moved_one_a_yes(tmp_path, removed, added, expected):
    photo(tmp_path / "a.jpg")
    sidecar, guesses = tmp_path / "a.jpg.xmp", ["bird", "bird|heron", "lake"]
    export(tmp_path, guesses, under="Auto")
    remove(sidecar, f"Auto|{removed}")
    if added:
        edit(sidecar, add={"hierarchy": [added], "subject": [added.split("|")[-1]]})
    for under in ("Auto", "Auto", "Guesses", ""):
        assert answers(tmp_path) == expected
        export(tmp_path, guesses, under=under)
        assert f"{under}|{removed}" not in fields_of(sidecar)["hierarchy"]
    undo_sidecars(tmp_path, ["a.jpg"])
    assert keywords(tmp_path) == ({"a.jpg": [added]} if added else {})


def test_a_removal_is_in_doubt_if_all_that_the_last_export_added_is_gone(tmp_path):
    sidecar = photo(tmp_path / "a.jpg").with_suffix(".jpg.xmp")
    export(tmp_path, ["heron", "lake"])
    remove(sidecar, "lake")
    export(tmp_path, ["heron", "sky", "sun"])
    assert labels(tmp_path).wiped == {"a.jpg": []}
    remove(sidecar, "sky")
    remove(sidecar, "sun")
    for _ in range(2):
        assert labels(tmp_path).wiped == {"a.jpg": ["sky", "sun"]}
        export(tmp_path, ["heron", "sky", "sun"])


def test_iptc_in_another_alphabet_is_neither_garbled_nor_hidden(tmp_path):
    caption = iptc("Вид на море".encode("cp1251"), number=120)
    (tmp_path / "a.jpg").write_bytes(with_iptc("море".encode("cp1251"), others=caption))
    assert answers(tmp_path) == {} and "--encoding" in labels(tmp_path).problems[0].reason
    assert "--encoding" in dict(export(tmp_path, ["heron"]).problems)["a.jpg"]
    export(tmp_path, ["heron"], memory=Memory(encoding="cp1251"))
    found = copied(tmp_path / "a.jpg.xmp")
    assert found["subject"] == {"море", "heron"} and "Вид на море" in found["description"]


def test_a_guess_that_digikam_copied_to_other_fields_is_withdrawn_there(tmp_path):
    photo(tmp_path / "a.jpg")
    sidecar = tmp_path / "a.jpg.xmp"
    export(tmp_path, ["bird|heron"])
    more = (acdsee("bird", "heron") + windows("bird/heron")).encode()
    end = b"</rdf:Description>"
    sidecar.write_bytes(sidecar.read_bytes().replace(end, more + end))
    assert keywords(tmp_path) == {}
    undo_sidecars(tmp_path, ["a.jpg"])
    assert b"heron" not in sidecar.read_bytes() and b"bird" not in sidecar.read_bytes()


def test_undo_names_a_guess_that_it_cannot_take_back(tmp_path):
    photo(tmp_path / "a.jpg")
    export(tmp_path, ["heron", "lake"])
    (tmp_path / "a.jpg").write_bytes(with_iptc(b"heron"))
    ((path, reason),) = undo_sidecars(tmp_path, ["a.jpg"]).remaining
    assert (path, reason.split(":")[0], keywords(tmp_path)) == ("a.jpg", "heron", {})


RELEASED = """<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="">
   <xmp:Rating xmlns:xmp="http://ns.adobe.com/xap/1.0/">4</xmp:Rating>
   <dc:subject xmlns:dc="http://purl.org/dc/elements/1.1/">
    <rdf:Bag><rdf:li>mine</rdf:li><rdf:li>heron</rdf:li></rdf:Bag>
   </dc:subject>
   <lr:hierarchicalSubject xmlns:lr="http://ns.adobe.com/lightroom/1.0/">
    <rdf:Bag><rdf:li>mine</rdf:li><rdf:li>bird|heron</rdf:li></rdf:Bag>
   </lr:hierarchicalSubject>
   <digiKam:TagsList xmlns:digiKam="http://www.digikam.org/ns/1.0/">
    <rdf:Seq><rdf:li>mine</rdf:li><rdf:li>bird/heron</rdf:li></rdf:Seq>
   </digiKam:TagsList>
   <fewtag:Keywords xmlns:fewtag="urn:fewtag:xmp/1.0/">
    <rdf:Bag><rdf:li>bird|heron</rdf:li></rdf:Bag>
   </fewtag:Keywords>
   <fewtag:Created xmlns:fewtag="urn:fewtag:xmp/1.0/">
    <rdf:Bag><rdf:li>dc:subject</rdf:li><rdf:li>lr:hierarchicalSubject</rdf:li>
     <rdf:li>digiKam:TagsList</rdf:li><rdf:li>x:xmpmeta</rdf:li></rdf:Bag>
   </fewtag:Created>
   <fewtag:AddedSubject xmlns:fewtag="urn:fewtag:xmp/1.0/">
    <rdf:Bag><rdf:li>mine</rdf:li><rdf:li>heron</rdf:li></rdf:Bag>
   </fewtag:AddedSubject>
   <fewtag:AddedHierarchicalSubject xmlns:fewtag="urn:fewtag:xmp/1.0/">
    <rdf:Bag><rdf:li>mine</rdf:li><rdf:li>bird|heron</rdf:li></rdf:Bag>
   </fewtag:AddedHierarchicalSubject>
   <fewtag:AddedTagsList xmlns:fewtag="urn:fewtag:xmp/1.0/">
    <rdf:Bag><rdf:li>mine</rdf:li><rdf:li>bird/heron</rdf:li></rdf:Bag>
   </fewtag:AddedTagsList>
   <fewtag:Digest
    xmlns:fewtag="urn:fewtag:xmp/1.0/">14f3d353204fefd8e2dabe9cbe8008e4</fewtag:Digest>
   <fewtag:Declined xmlns:fewtag="urn:fewtag:xmp/1.0/">
    <rdf:Bag><rdf:li>sky</rdf:li></rdf:Bag>
   </fewtag:Declined>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
"""


def test_a_sidecar_with_the_first_record_is_read_brought_up_to_date_and_undone(tmp_path):
    photo(tmp_path / "a.jpg", xmp=xmp('xmp:Rating="4"', subject=["mine"]), exif=CAPTION)
    sidecar = tmp_path / "a.jpg.xmp"
    sidecar.write_text(RELEASED)
    assert answers(tmp_path) == {"mine": True, "sky": False}
    (change,) = export(tmp_path, ["lake", "sky"]).changes
    assert (change.added, change.removed) == (["lake"], ["bird|heron"])
    assert b"Grandmother" in sidecar.read_bytes()
    for _ in range(2):
        undo_sidecars(tmp_path, ["a.jpg"])
        assert not sidecar.exists()
        sidecar.write_text(RELEASED)
