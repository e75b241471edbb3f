import io
import shutil
import struct
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL.PngImagePlugin import PngInfo

from fewtag.core.errors import InputError
from fewtag.core.progress import Progress
from fewtag.formats.xmp import keywords as module
from fewtag.formats.xmp.keywords import read_keywords
from fewtag.images.blocks import find_blocks
from fewtag.images.metadata import read_embedded
from tests.formats.photos import (
    acdsee,
    exiftool,
    export,
    iptc,
    keywords,
    labels,
    needs_exiftool,
    photo,
    windows,
    with_iptc,
    with_segments,
    xmp,
)
from tests.images.made import dng, exif_of, noise, quarters, saved

HERON = xmp(subject=["heron"])


def box(kind, body):
    return struct.pack(">I4s", len(body) + 8, kind) + body


def png_with_text(key, value, **options):
    info = PngInfo()
    info.add_itxt(key, value, **options)
    return saved(quarters(), "PNG", pnginfo=info)


XP = exif_of({40094: "heron;\0".encode("utf-16-le")})
XMP_BOX = box(b"uuid", bytes.fromhex("be7acfcb97a942e89c71999491e3afac") + HERON)
MORE = b"http://ns.adobe.com/xmp/extension/\0" + bytes(40)
FILES = {
    "xmp.jpg": lambda: saved(quarters(), xmp=HERON + b"\0"),
    "extended.jpg": lambda: with_segments((0xE1, MORE + HERON[:99]), (0xE1, MORE + HERON[99:])),
    "padded.jpg": lambda: b"\xff\xd8" + b"\xff" * 5000 + FILES["xmp.jpg"]()[2:],
    "iptc.jpg": lambda: with_iptc(b"heron"),
    "xp.jpg": lambda: saved(quarters(), exif=XP),
    "jpeg-in-disguise.png": lambda: saved(quarters(), xmp=HERON),
    "xmp.png": lambda: png_with_text("XML:com.adobe.xmp", HERON.decode(), zip=True),
    "iptc.png": lambda: png_with_text(
        "Raw profile type iptc", f"\niptc\n10\n{iptc(b'heron').hex()}"
    ),
    "xp.png": lambda: saved(quarters(), "PNG", exif=XP),
    "xmp.webp": lambda: saved(quarters(), "WEBP", xmp=HERON),
    "xp.webp": lambda: saved(quarters(), "WEBP", exif=XP),
    "xmp.avif": lambda: saved(quarters(), "AVIF", xmp=HERON),
    "xmp.heic": lambda: saved(quarters(), "HEIF", xmp=HERON),
    "xp.heic": lambda: saved(quarters(), "HEIF", exif=XP),
    "xmp.tif": lambda: saved(quarters(), "TIFF", tiffinfo={700: HERON}),
    "big.tif": lambda: saved(quarters(), "TIFF", tiffinfo={700: HERON}, big_tiff=True),
    "iptc.dng": lambda: dng(quarters(), tags=[(33723, "B", 10, iptc(b"heron"))]),
    "xmp.orf": lambda: b"IIRO" + FILES["xmp.tif"]()[4:],
    "xmp.rw2": lambda: b"IIU\0" + dng(quarters(), tags=[(46, 7, 0, FILES["xmp.jpg"]())])[4:],
    "xmp.raf": lambda: b"FUJIFILMCCD-RAW".ljust(84) + struct.pack(">I", 88) + FILES["xmp.jpg"](),
    "xmp.cr3": lambda: box(b"ftyp", b"crx ") + box(b"moov", bytes(50)) + XMP_BOX,
}


@pytest.mark.parametrize("name", FILES)
def test_keywords_inside_each_format(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name]())
    assert keywords(tmp_path) == {name: ["heron"]}


@needs_exiftool
def test_keywords_as_exiftool_writes_them(tmp_path):
    formats = {"jpg": "JPEG", "tif": "TIFF", "jp2": "JPEG2000", "heic": "HEIF"}
    formats |= {name: name.upper() for name in ("png", "webp", "avif", "gif")}
    for extension, format in formats.items():
        photo(tmp_path / f"a.{extension}", format)
    tags = ["-XMP:Subject=Výlet", "-IPTC:Keywords=iptc", "-EXIF:XPKeywords=xp;猫"]
    exiftool("-overwrite_original", *tags, *tmp_path.iterdir())
    everything, no_iptc = ["Výlet", "iptc", "xp", "猫"], ["Výlet", "xp", "猫"]
    found = keywords(tmp_path)
    assert "Výlet" in found.pop("a.jp2")
    assert found == {
        **dict.fromkeys(["a.jpg", "a.tif", "a.png"], everything),
        **dict.fromkeys(["a.webp", "a.avif", "a.heic"], no_iptc),
        "a.gif": ["Výlet"],
    }


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_the_pixels_are_not_read(format):
    class Counting(io.BytesIO):
        total = 0

        def read(self, size=-1):
            data = super().read(size)
            self.total += len(data)
            return data

    file = Counting(saved(noise(400, 300), format, exif=XP))
    assert [kind for kind, _ in find_blocks(file)] == ["exif"]
    assert file.total < 500


@given(st.sampled_from(list(FILES)), st.integers(0, 500), st.binary(max_size=4), st.booleans())
def test_damage_raises_nothing(tmp_path_factory, name, at, junk, is_cut):
    data = FILES[name]()
    path = tmp_path_factory.mktemp("damage") / name
    path.write_bytes(data[:at] + junk + (b"" if is_cut else data[at + len(junk) :]))
    assert len(read_embedded(path).keywords) <= 2


def test_iptc_text_in_another_encoding_is_noticed_or_read_as_named(tmp_path):
    path = tmp_path / "a.jpg"
    path.write_bytes(with_iptc("море".encode("cp1251"), "лес".encode(), "café".encode("cp1252")))
    assert read_embedded(path).misread == {"ìîðå"}
    named = read_embedded(path, "cp1251")
    assert named.keywords[:2] == ["море", "лес"] and not named.misread


def test_iptc_text(tmp_path):
    long = "a" + "ř" * 40
    (tmp_path / "a.jpg").write_bytes(
        with_iptc("Výlet".encode(), "café".encode("cp1252"), b"nul\0", long.encode()[:64])
    )
    assert keywords(tmp_path) == {"a.jpg": ["Výlet", long[:32], "café", "nul"]}
    data = (tmp_path / "a.jpg").read_bytes()
    packet = saved(quarters(), xmp=xmp(subject=[long]))
    (tmp_path / "a.jpg").write_bytes(data[: data.index(b"\xff\xe0")] + packet[2:])
    assert keywords(tmp_path) == {"a.jpg": ["Výlet", long, "café", "nul"]}


@pytest.mark.parametrize(
    ("packet", "tags"),
    [
        (xmp(subject=["a", "b"], hierarchy=["a"], tags_list=["c/d"]), ["a", "b", "c|d"]),
        (xmp(subject=["b", "a"], array="Seq"), ["a", "b"]),
        (xmp(subject=["Animal", "bird", "HERON"], hierarchy=["animal|bird|heron"]), None),
        (xmp(subject=["heron"], tags_list=["_Digikam_root_tag_/animal/bird/heron"]), None),
        (xmp(subject=["animal | bird | heron", "heron"]), None),
        (xmp(hierarchy=["heron", "animal|bird|heron"]), None),
        (xmp(hierarchy=["music|AC/DC"], tags_list=["music/AC/DC"]), ["music|AC/DC"]),
        (xmp(subject=["b/w", "Paris, France"], tags_list=["b/w"]), ["Paris, France", "b/w"]),
        (xmp(subject=["darktable", "jpg", "a"], hierarchy=["darktable|format|jpg", "a"]), ["a"]),
        (xmp(subject=["a"], tags_list=["_Digikam_Internal_Tags_/Color Label None"]), ["a"]),
        (xmp(subject=["None", " 2019\n", "", "|"]), ["2019", "None"]),
        (xmp('dc:subject="a"'), ["a"]),
        (xmp(body="<dc:subject>a</dc:subject>"), ["a"]),
        (xmp(subject=["a"]).replace(b"dc:", b"d:").replace(b":dc", b":d"), ["a"]),
        (xmp(subject=["é"]).decode().encode("utf-16"), ["é"]),
        (xmp(body='<xmp:Of><rdf:Description dc:subject="b"/></xmp:Of>', subject=["a"]), ["a"]),
    ],
    ids=lambda value: "",
)
def test_fields_give_tags(tmp_path, packet, tags):
    photo(tmp_path / "a.jpg")
    (tmp_path / "a.jpg.xmp").write_bytes(packet)
    assert keywords(tmp_path) == {"a.jpg": tags or ["animal|bird|heron"]}


def test_both_sidecars_count_and_outrank_the_image(tmp_path):
    photo(tmp_path / "x/a.JPG", xmp=xmp(subject=["inside"]))
    photo(tmp_path / "y/a.JPG")
    photo(tmp_path / "y/b.jpg", xmp=xmp(subject=["INSIDE"]))
    (tmp_path / "x/a.jpg.XMP").write_bytes(xmp(subject=["full"]))
    (tmp_path / "x/a.xmp").write_bytes(xmp(subject=["stem"]))
    assert keywords(tmp_path) == {"x/a.JPG": ["full", "stem"], "y/b.jpg": ["INSIDE"]}
    assert sorted(labels(tmp_path).tags) == ["INSIDE", "full", "stem"]


@pytest.mark.parametrize(
    ("images", "sidecar", "owners"),
    [
        (["a.cr2", "a.jpg", "a.png"], "a.xmp", ["a.cr2", "a.jpg"]),
        (["a.cr2", "a.jpg"], "a.cr2.xmp", ["a.cr2"]),
        (["a.jpg", "a.jpg.png"], "a.jpg.xmp", ["a.jpg"]),
        (["a.jpg"], "a.png.xmp", []),
        (["a.jpg"], "._a.jpg.xmp", []),
        (["ý.jpg"], unicodedata.normalize("NFD", "ý.xmp"), ["ý.jpg"]),
    ],
)
def test_whose_sidecar_it_is(tmp_path, images, sidecar, owners):
    for name in images:
        photo(tmp_path / name)
    (tmp_path / sidecar).write_bytes(HERON)
    assert list(keywords(tmp_path)) == owners


def test_what_cannot_be_used_is_reported_and_the_rest_is_read(tmp_path):
    for name in ("a.jpg", "a.png", "b.jpg"):
        photo(tmp_path / name, xmp=HERON)
    photo(tmp_path / "c.jpg", xmp=HERON[:200], exif=XP)
    (tmp_path / "a.xmp").write_bytes(xmp(subject=["whose"]))
    (tmp_path / "b.xmp").write_bytes(b"<html/>")
    paths = ["a.jpg", "a.png", "b.jpg", "c.jpg", "gone.jpg", "gone/d.jpg"]
    found = read_keywords(tmp_path, paths, Progress())
    assert ([row.path for row in found.rows], found.tags) == (paths[:4], ["heron"])
    assert [(path, reason.split(":")[0]) for path, reason in found.problems] == [
        ("a.xmp", "its name fits a.jpg and a.png"),
        ("b.xmp", "XML, but not XMP"),
        ("c.jpg", "the XMP inside it is left out"),
        ("gone.jpg", "cannot be read"),
        ("gone/d.jpg", "cannot be read"),
    ]


def test_the_number_of_keywords_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MAX_TAGS", 2)
    photo(tmp_path / "a.jpg", xmp=xmp(subject=["a", "b", "c"]))
    with pytest.raises(InputError, match="more than 2 different keywords"):
        labels(tmp_path)


def test_samples(samples, tmp_path):
    accents = ["special_chars űáéúőóüío?._:", "squirrel", "űáéúőóüö ŰÁÉÚŐÓÜÖ"]
    assert keywords(samples) == {
        "copyleft/digikam.jpg": ["Berlin", "Shop"],
        "keywords/20240128_185808.JPG": ["Travel"],
        "keywords/photo.6.embedded.jpg": ["People|Marie Curie", "People|Pierre Curie"],
        "keywords/picasa.jpg": ["Frost", "Yard"],
        "keywords/png_with_faces_and_dates.png": ["leaf", "raspberry"],
        "keywords/testimagedesc1.jpg": ["Berkley", "USA", *accents],
    }
    for path in ("keywords/flatxmp.xmp", "copyleft/apple-test-2.xmp", "keywords/2010.xmp"):
        shutil.copyfile(samples / path, tmp_path / path.split("/")[1])
        photo((tmp_path / path.split("/")[1]).with_suffix(".jpg"))
    assert keywords(tmp_path) == {
        "apple-test-2.jpg": ["Blume", "Krokus", "Schöne Wiese"],
        "flatxmp.jpg": ["Person1", "Person2", "Thing3"],
    }


@pytest.mark.parametrize(
    ("entries", "in_xmp", "tags"),
    [
        ([b"sea; sky;summer"], [], ["sea", "sky", "summer"]),
        ([b"sea,sky"], [], ["sea", "sky"]),
        ([b"sea, sky, summer"], [], ["sea", "sky", "summer"]),
        ([b"sea, sky"], ["sea", "sky"], ["sea", "sky"]),
        ([b"Paris, France"], [], ["Paris, France"]),
        ([b"1,000 km"], [], ["1,000 km"]),
        ([b"a, b, c", b"sea"], [], ["a, b, c", "sea"]),
        ([b"this; that"], ["this; that"], ["this; that"]),
        ([(b"sea;" + b"s" * 55 + b";summer")[:64]], ["summer"], ["sea", "s" * 55, "summer"]),
        ([b"V?let", b"lake"], ["Výlet"], ["Výlet", "lake"]),
        ([b"Vylet"], ["Výlet"], ["Výlet"]),
        (["Müller".encode("mac_roman")], ["Müller"], ["Müller"]),
        (["řeka".encode("cp1250")], ["řeka"], ["řeka"]),
        (["река".encode("cp1251"), "犬".encode()], ["река", "猫"], ["река", "犬", "猫"]),
        (["VÃ½let".encode()], ["Výlet"], ["Výlet"]),
    ],
    ids=lambda value: "",
)
def test_iptc_as_programs_leave_it(tmp_path, entries, in_xmp, tags):
    (tmp_path / "a.jpg").write_bytes(with_iptc(*entries, xmp=xmp(subject=in_xmp)))
    assert keywords(tmp_path) == {"a.jpg": tags}


@pytest.mark.parametrize(
    "options",
    [
        {"xmp": xmp(body=windows("Nature/Desert"), subject=["Nature/Desert"])},
        {"exif": exif_of({40094: "Nature/Desert\0".encode("utf-16-le")})},
        {"xmp": xmp(body=acdsee("Nature", "Desert"))},
        {
            "xmp": xmp(
                body=acdsee("Nature", "Desert") + windows("Nature/Desert"), subject=["Desert"]
            )
        },
    ],
    ids=lambda value: "",
)
def test_keywords_nested_by_windows_or_acdsee(tmp_path, options):
    photo(tmp_path / "a.jpg", **options)
    assert keywords(tmp_path) == {"a.jpg": ["Nature|Desert"]}


def test_a_slash_in_a_name_is_no_level_for_windows_either(tmp_path):
    packet = xmp(body=windows("music/AC/DC"), hierarchy=["music|AC/DC"], subject=["AC/DC"])
    photo(tmp_path / "a.jpg", xmp=packet, exif=exif_of({40094: "AC/DC".encode("utf-16-le")}))
    assert keywords(tmp_path) == {"a.jpg": ["music|AC/DC"]}


@pytest.mark.parametrize(
    ("sidecar", "tags"),
    [
        (xmp(subject=["kept"]), {"a.jpg": ["kept"]}),
        (xmp(subject=[]), {}),
        (xmp('digiKam:PickLabel="0"'), {}),
        (xmp('xmp:Rating="3"'), {"a.jpg": ["deleted", "kept"]}),
    ],
    ids=["fewer", "an empty field", "digiKam's, with no field", "a rating alone"],
)
def test_a_sidecar_outranks_its_image_if_it_speaks_of_keywords(tmp_path, sidecar, tags):
    photo(tmp_path / "a.jpg", xmp=xmp(subject=["kept", "deleted"]))
    (tmp_path / "a.jpg.xmp").write_bytes(sidecar)
    for guesses in (["heron"], ["lake", "deleted"], []):
        assert keywords(tmp_path) == tags
        export(tmp_path, guesses)
        is_written = b"deleted" in (tmp_path / "a.jpg.xmp").read_bytes()
        assert is_written == bool(guesses and "deleted" in tags.get("a.jpg", []))
    assert keywords(tmp_path) == tags
