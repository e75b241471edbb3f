"""After an export and a scan, digiKam has the old tags, the new ones, and all else that it had."""

import os
import shutil

import pytest

from fewtag import Collection
from interop.digikam import IS_INSTALLED, DigiKam
from tests.conftest import DATA
from tests.formats.photos import exiftool
from tests.images.made import dng, saved
from tests.support import picture, true_tags

pytestmark = pytest.mark.skipif(not IS_INSTALLED, reason="needs digikam and xvfb")

FACE = (
    "{AppliedToDimensions={W=96,H=64,Unit=pixel},"
    "RegionList=[{Name=Anna,Type=Face,Area={X=0.5,Y=0.5,W=0.25,H=0.25,Unit=normalized}}]}"
)
METADATA = {
    "xmp.jpg": [
        *("-XMP:Rating=4", "-XMP-digiKam:PickLabel=3", "-XMP-digiKam:ColorLabel=2"),
        *("-XMP:Description=Dawn", "-XMP:Title=One", "-XMP:City=Plzeň", "-XMP:Rights=Anna"),
        *("-XMP:GPSLatitude=49.7", "-XMP:GPSLongitude=13.4", f"-XMP-mwg-rs:RegionInfo={FACE}"),
        "-XMP-digiKam:TagsList=Trips/Bohemia",
    ],
    "iptc.jpg": [
        *("-IPTC:Caption-Abstract=Dusk", "-IPTC:ObjectName=Two", "-IPTC:Headline=News"),
        *("-IPTC:City=Bergen", "-IPTC:Country-PrimaryLocationName=Norway", "-IPTC:By-line=Berg"),
        *("-IPTC:CopyrightNotice=Berg", "-IPTC:Credit=Archive", "-IPTC:Keywords=fjord"),
    ],
    "exif.jpg": [
        *("-EXIF:ImageDescription=Noon", "-EXIF:Copyright=Berg", "-EXIF:Artist=Berg"),
        *("-EXIF:Make=Camera", "-EXIF:Orientation#=3", "-EXIF:GPSLatitude=60.4"),
        *("-EXIF:GPSLatitudeRef=N", "-EXIF:GPSLongitude=5.3", "-EXIF:GPSLongitudeRef=E"),
    ],
    "comment.jpg": ["-EXIF:UserComment=Midnight"],
    **{f"other.{kind}": ["-XMP:Rating=2", "-XMP:Subject=old"] for kind in ("png", "tif")},
    "raw.dng": ["-XMP:Rating=2", "-XMP:Subject=old"],
}
FORMATS = {"jpg": "JPEG", "png": "PNG", "tif": "TIFF"}
# This digiKam reads no metadata at all from the HEIC files that pillow-heif makes.
IPHONE = DATA.parent / "samples/formats/arrow.heic"


@pytest.fixture
def photos(tmp_path, monkeypatch):
    """Photos with a colour as their keyword, and a red one for each kind of metadata."""
    monkeypatch.setenv("FEWTAG_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "photos").mkdir()
    for number in range(24):
        picture(number).save(folder / f"{true_tags(number)[0]}{number}.jpg")
    for colour in ("red", "green", "blue"):
        tag = f"-HierarchicalSubject=colour|{colour}"
        exiftool("-overwrite_original", tag, *folder.glob(f"{colour}*"))
    for number, (name, tags) in enumerate(METADATA.items(), 10):
        format = FORMATS.get(name.partition(".")[2])
        image = picture(3 * number, (96, 64) if format else (360, 240))
        (folder / name).write_bytes(saved(image, format) if format else dng(image))
        exiftool(
            "-overwrite_original", "-DateTimeOriginal=2020:01:02 03:04:05", *tags, folder / name
        )
    if IPHONE.exists():
        shutil.copyfile(IPHONE, folder / "phone.heic")
    for path in folder.iterdir():
        os.utime(path, (1e9, 1e9))
    return folder


@pytest.mark.parametrize("embed", [True, False], ids=["embedded", "sidecars"])
def test_export_and_undo(photos, tmp_path, embed):
    digikam = DigiKam(tmp_path / "home", photos, reads_sidecars=not embed)
    before = digikam.scan()
    assert before.keys() >= METADATA.keys()
    assert before["xmp.jpg"]["faces"] and "Trips|Bohemia" in before["xmp.jpg"]["tags"]
    assert all(before[name]["captions"] for name in METADATA if name.endswith(".jpg"))

    def check(found, new_tags):
        for name in before.keys() & {*METADATA, "phone.heic"}:
            expected = {**before[name], "tags": before[name].get("tags", set()) | new_tags}
            if name == "exif.jpg" and new_tags and not embed:
                # It reads no credits from EXIF, and so gains them from the sidecar.
                expected["credits"] = {"copyrightNotice:Berg", "creator:Berg", None}
            assert found[name] == {kind: x for kind, x in expected.items() if x}, name

    with Collection(photos, encoder="picsom", jobs=1) as collection:
        collection.import_labels("keywords")
        collection.set_threshold("colour|red", 0.0)
        for other in ("colour|green", "colour|blue"):
            collection.set_threshold(other, 1.0)
        assert collection.export("xmp", embed=embed, under="Auto").sidecars.problems == []
        check(digikam.scan(), {"Auto|colour|red"})
        # A rescan keeps what the database had, so only a first reading shows what is hidden.
        digikam.forget()
        check(digikam.scan(), {"Auto|colour|red"})
        assert collection.undo_export().remaining == []
        digikam.clean_up_on_rescan()
        check(digikam.scan(), set())
