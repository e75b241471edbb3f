"""Where capture times come from, and that events, bursts and validation share them."""

import json
import shutil
import struct
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from fewtag import Collection, InputError
from fewtag.images.zones import has_zone, parse_clock, parse_time
from fewtag.index.times import headers, resolving
from fewtag.index.times.cameras import StatedTime, unset_times
from fewtag.pipeline.estimating import groups_at
from fewtag.store.times import TimeStore
from tests.made_clips import visit, write_clip
from tests.support import picture, read_csv, write_csv

TAKEN, DIGITISED, MODIFIED, MAKER_NOTE = 0x9003, 0x9004, 0x0132, 0x927C
TAKEN_ZONE, DIGITISED_ZONE, MODIFIED_ZONE = 0x9011, 0x9012, 0x9010
NIGHT, MORNING = "2024:05:06 22:00:05", "2024:05:07 08:00:00"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch, reads, own_cache):
    monkeypatch.chdir(tmp_path)


def shot(name, tags=None, image=None, **options):
    exif, path = Image.Exif(), Path("traps", name)
    for tag, value in (tags or {}).items():
        (exif if tag == MODIFIED else exif.get_ifd(ExifTags.IFD.Exif))[tag] = value
    path.parent.mkdir(parents=True, exist_ok=True)
    image = image or picture(len(list(Path("traps").rglob("*"))))
    image.save(path, exif=exif.tobytes(), **options)


def packet(time, field="exif:DateTimeOriginal"):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF '
        'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description '
        'xmlns:exif="http://ns.adobe.com/exif/1.0/" xmlns:xmp="http://ns.adobe.com/xap/1.0/" '
        f'xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" {field}="{time}"/>'
        "</rdf:RDF></x:xmpmeta>"
    ).encode()


def times(*clocks, zone=None):
    """Each file's time as text, or why it has none."""
    with Collection("traps", encoder="picsom") as collection:
        collection.encode()
        found, lacking = resolving.capture_times(collection.workspace, clocks, zone)
    shown = {path: x if has_zone(x) else x.replace(tzinfo=None) for path, x in found.items()}
    return {path: time.isoformat() for path, time in shown.items()} | lacking


def test_exifs_three_fields_each_with_its_own_zone():
    shot("a.jpg", {TAKEN: NIGHT, DIGITISED: MORNING, MODIFIED: MORNING, MODIFIED_ZONE: "+09:00"})
    shot("b.webp", {DIGITISED: NIGHT, DIGITISED_ZONE: "-07:00", MODIFIED: MORNING})
    shot("c.png", {TAKEN: "0000:00:00 00:00:00", MODIFIED: MORNING, MODIFIED_ZONE: "+02:00"})
    shot("d.jpg", {TAKEN: NIGHT, MODIFIED: NIGHT, MODIFIED_ZONE: "+05:45"})
    shot("e.jpg", {MODIFIED: MORNING}, xmp=packet("1987-06-01T12:30", "photoshop:DateCreated"))
    shot("f.jpg", {TAKEN: "    :  :     :  :  "})
    assert times() == {
        "a.jpg": "2024-05-06T22:00:05",
        "b.webp": "2024-05-06T22:00:05-07:00",
        "c.png": "2024-05-07T08:00:00+02:00",
        "d.jpg": "2024-05-06T22:00:05+05:45",
        "e.jpg": "1987-06-01T12:30:00",
        "f.jpg": "it has no capture time",
    }


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("2024:05:06 22:00:05.250", "2024-05-06T22:00:05"),
        ("2024/5/6  2:00: 5", "2024-05-06T02:00:05"),
        ("2024-05-06T22:00+02:00", "2024-05-06T22:00:00+02:00"),
        ("2024-05-06T22:00:05.1Z", "2024-05-06T22:00:05+00:00"),
        ("2024:05:06 24:08:19", "2024-05-06T00:08:19"),
        ("2024:05:06 1:48:24 pm", "2024-05-06T13:48:24"),
        ("2024:05:06 12:48:24 A.M. +02:00", "2024-05-06T00:48:24+02:00"),
        ("2024:05:06 13:23:29+02:00 DST", "2024-05-06T13:23:29+02:00"),
        ("2024-05-06", None),
        ("2024:13:06 22:00:05", None),
        ("9999:12:31 23:59:59", None),
    ],
)
def test_times_as_programs_spell_them(text, time):
    assert parse_time(text) == (time and datetime.fromisoformat(time))


def test_a_sidecar_corrects_a_time_until_it_is_changed_or_deleted():
    for name in "abcde":
        shot(f"{name}.jpg", {TAKEN: f"2017:01:01 22:00:0{ord(name) - 97}", TAKEN_ZONE: "-07:00"})
    before = times()
    Path("traps/a.jpg.xmp").write_bytes(packet("2024-05-06T22:00:00"))
    Path("traps/b.XMP").write_bytes(packet("2024-05-06T22:00:01+02:00", "photoshop:DateCreated"))
    Path("traps/c.jpg.xmp").write_bytes(packet("2017:01:01 22:00:02.000"))
    Path("traps/d.jpg.xmp").write_bytes(packet("2024-05-06T22:00:00", "xmp:CreateDate"))
    Path("traps/e.jpg.xmp").write_bytes(packet("2024-05-06T22:00:00")[:-9])
    # A shift is for the camera's own times, which a sidecar may merely repeat.
    assert times(".=+1h") == {
        "a.jpg": "2024-05-06T22:00:00-07:00",
        "b.jpg": "2024-05-06T22:00:01+02:00",
        "c.jpg": "2017-01-01T23:00:02-07:00",
        "d.jpg": "2017-01-01T23:00:03-07:00",
        "e.jpg": "2017-01-01T23:00:04-07:00",
    }
    Path("traps/a.jpg.xmp").write_text(packet("2025-05-06T22:00:00Z").decode(), "utf-16")
    Path("traps/b.XMP").unlink()
    assert times() == before | {"a.jpg": "2025-05-06T22:00:00+00:00"}


@pytest.mark.skipif(not shutil.which("exiftool"), reason="exiftool is not installed")
def test_maker_notes_are_read_in_one_call_and_only_where_exif_has_no_time(monkeypatch):
    for name, second, more in (("a", 5, {}), ("-b é", 6, {}), ("c", 7, {TAKEN: MORNING})):
        reconyx = [0xF101, 3, 3, 0, 0x2011, 0x0110, ord("M"), 1, 3, 0, 7, second, 0, 22, 5, 6, 2024]
        shot(f"{name}.jpg", {MAKER_NOTE: struct.pack("<17H", *reconyx).ljust(110, b"\0"), **more})
    shot("d.jpg", {MAKER_NOTE: b"of no known camera"})
    shot("e.jpg")
    with monkeypatch.context() as without:
        without.setenv("PATH", "")
        assert "install the exiftool" in times()["a.jpg"]
    asked, ask = [], headers._ask_exiftool
    monkeypatch.setattr(headers, "_ask_exiftool", lambda x, y: asked.append(y) or ask(x, y))
    expected = {"a.jpg": "2024-05-06T22:00:05", "-b é.jpg": "2024-05-06T22:00:06"}
    expected |= {"c.jpg": "2024-05-07T08:00:00"}
    assert times() == times() == expected | dict.fromkeys(["d.jpg", "e.jpg"], resolving._NO_TIME)
    assert list(map(sorted, asked)) == [["-b é.jpg", "a.jpg", "d.jpg"]]


@pytest.mark.skipif(not shutil.which("exiftool"), reason="exiftool is not installed")
def test_exiftool_is_asked_about_a_clip_whose_container_states_no_time():
    for number, name in enumerate(("a.mp4", "b.mp4")):
        write_clip(Path("traps", name), visit(number, 0, seconds=1))
    options = ["-overwrite_original", f"-XMP:DateTimeOriginal={NIGHT}", "a.mp4"]
    headers.run_exiftool(options, Path("traps"))
    assert times() == {"a.mp4": "2024-05-06T22:00:05", "b.mp4": resolving._NO_TIME}


def test_takeouts_json_is_the_last_resort_and_is_in_utc():
    portrait = "PXL_20240506_220000123.PORTRAIT.jpg"
    long = "Screenshot_20240506-220000_Some application.png"
    names = {
        "a.jpg": "a.jpg.json",
        "a(1).jpg": "a.jpg.supplemental-metadata(1).json",
        "b-edited.jpg": "b.jpg.supplemental-metadata.json",
        "c-d-ha editado.jpg": "c-d.jpg.json",
        portrait: f"{portrait}.supplement.json",
        long: f"{long[:46]}.json",
        "own.jpg": "own.jpg.json",
    }
    for second, (image, name) in enumerate(names.items()):
        shot(image, {TAKEN: MORNING} if image == "own.jpg" else {})
        stated = {"creationTime": {"timestamp": "1"}}
        stated["photoTakenTime"] = {"timestamp": str(1715025600 + second)}
        Path("traps", name).write_text(json.dumps(stated))
    shot("other.jpg")
    Path("traps/other.json").write_text('["shapes"]')
    expected = {image: f"2024-05-06T22:00:0{n}+02:00" for n, image in enumerate(names)}
    expected |= {"own.jpg": "2024-05-07T08:00:00+02:00", "other.jpg": "it has no capture time"}
    assert times(zone="Europe/Madrid") == expected


@pytest.mark.parametrize(("name", "text"), [("a.jpg.json", '{"photoTaken'), ("a.jpg.xmp", "<x:xm")])
def test_a_damaged_side_file_is_named(cli, name, text):
    shot("a.jpg")
    Path("traps", name).write_text(text)
    said = cli(
        "tag",
        "traps",
        "--encoder",
        "picsom",
        "--labels",
        write_csv(Path("l.csv"), [("a.jpg", "fox")]),
    ).err
    assert said.count(f"without a capture time: {name}") == 1
    assert times() == {"a.jpg": f"it has no capture time, and {name} is damaged"}


def test_a_clip_takes_the_zone_of_the_photos_around_it():
    shot("a.jpg", {TAKEN: "2024:10:27 02:30:00", TAKEN_ZONE: "+02:00"})
    shot("b.jpg", {TAKEN: "2024:10:27 02:30:05", TAKEN_ZONE: "+01:00"})
    for number, hour in enumerate(("00", "01")):
        stamp = f"2024-10-27T{hour}:30:10Z"
        write_clip(Path(f"traps/{hour}.mp4"), visit(number, 0, seconds=1), taken_at=stamp)
    found = times()
    assert [found[x][11:] for x in ("00.mp4", "01.mp4")] == ["02:30:10+02:00", "02:30:10+01:00"]
    with Collection("traps") as collection:
        collection.import_labels({"a.jpg": ["fox"], "b.jpg": ["deer"]})
        collection.export("events", "events.csv")
    assert {(x["event"], x["files"]) for x in read_csv(Path("events.csv"))} == {
        ("1", "2"),
        ("2", "2"),
    }


@pytest.mark.parametrize(
    ("stated", "unset"),
    [
        (["1970-01-01T00:00:10", "1970-02-03T04:00:00", "2024-05-06T22:00:00"], [0, 1]),
        (["1969-12-31T19:00:00", "1969-07-21T02:56:00"], [0]),
        (["2000-01-01T00:01:00", "2000-01-09T12:00:00"], [0, 1]),
        (["1999-12-31T23:58:00", "2000-01-01T00:01:00"], []),
        (["2024-05-06T22:00:00"] * 3, []),
        (["2024-05-06T22:00:00"] * 4, range(4)),
        (["2024-05-06T22:00:00"] * 10 + ["2024-05-06T22:00:01"], []),
        (["2024-05-06T22:00:00"] * 31 + ["2024-05-07T22:00:00"], range(31)),
    ],
)
def test_clocks_that_are_plainly_unset(stated, unset):
    files = [StatedTime(str(n), n, datetime.fromisoformat(x)) for n, x in enumerate(stated)]
    assert list(unset_times(files)) == list(map(str, unset))


@pytest.mark.parametrize(
    ("text", "folder", "time"),
    [
        ("north=+1h", "north/", "2024-02-29T13:00"),
        ("./a=b\\c/ = -1d 1.5H", "a=b/c/", "2024-02-28T10:30"),
        (".=-1y", "", "2023-03-01T12:00"),
        ("north=+90min60s", "north/", "2024-02-29T13:31"),
        ("north=0", "north/", "2024-02-29T12:00"),
    ],
)
def test_shifts(text, folder, time):
    name, shift = parse_clock(text)
    assert name == folder
    assert shift.applied_to(datetime(2024, 2, 29, 12)) == datetime.fromisoformat(time)


@pytest.mark.parametrize("text", ["north", "=+1h", "north=1h", "a=+1", "a=+", "a=+9999999d"])
def test_a_shift_that_is_unclear_is_refused(text):
    with pytest.raises(InputError, match=r"such as north=\+1h"):
        parse_clock(text)


def test_a_clock_is_mended_remembered_and_named(cli):
    for site in ("north/DCIM/100MEDIA", "north-2"):
        shot(f"{site}/a.jpg", {TAKEN: NIGHT})
    for number in range(25):
        shot(f"reset/{number}.jpg", {TAKEN: f"1970:01:01 00:00:{number:02}"})
    labels = write_csv(Path("labels.csv"), [("north-2/a.jpg", "fox"), ("reset/0.jpg", "deer")])

    def starts(*flags):
        said = cli("export", "traps", "--format", "events", *flags).err
        return {row["site"]: row["start"][5:16] for row in read_csv(Path("events.csv"))}, said

    tag = ("tag", "traps", "--labels", labels, "--encoder", "picsom")
    assert "'nort', which is no folder" in cli(*tag, "--clock", "nort=+1h", status=2).err
    cli(*tag, "--clock", "north=+1h")
    found, said = starts()
    assert found == {"north": "05-06T23:00", "north-2": "05-06T22:00"}
    assert said.count("the clock at reset was not set") == 1 and "reset/0.jpg" in said
    cli("export", "traps", "--format", "events", "--clock", "south=+1h", status=2)
    assert starts("--clock", "north/=-2h")[0]["north"] == "05-06T20:00"
    found, said = starts("--clock", "north=+1h", "--clock", "reset=+54y126d")
    assert (found["north"], found["reset"]) == ("05-06T23:00", "05-06T00:00")
    assert "Left out" not in said and cli("status", "traps").err.count("north=") <= 1
    Path("traps/north").rename("traps/ridge")
    assert "'north=0'" in cli("export", "traps", "--format", "events", status=2).err
    assert starts("--clock", "north=0")[0]["ridge"] == "05-06T22:00"
    assert "reset" not in starts("--clear", "clock")[0]
    for site in ("ridge", "north-2"):
        shutil.rmtree(f"traps/{site}")
    before = Path("events.csv").read_bytes()
    for format in ("events", "camtrap-dp"):
        said = cli("export", "traps", "--format", format, status=2).err
        assert "would be empty" in said and said.count("was not set") == 1
    assert Path("events.csv").read_bytes() == before and not Path("camtrap-dp").exists()


def test_bursts_follow_the_corrected_times_and_the_page_shows_the_local_clock(reads):
    for number in range(8):
        shot(f"{number}.jpg", {TAKEN: f"2024:05:06 0{number}:00:00"})
    shot("a.jpg", {TAKEN: "2024:10:27 02:30:00", TAKEN_ZONE: "+02:00"}, picture(100))
    shot("b.jpg", {TAKEN: "2024:10:27 02:30:01", TAKEN_ZONE: "+01:00"}, picture(106))

    def apart():
        with Collection("traps", encoder="picsom") as collection:
            table = collection.pipeline.table
            shown = TimeStore(collection.workspace.database).local_clock("a.jpg")
        assert datetime(1970, 1, 1) + timedelta(seconds=shown) == datetime(2024, 10, 27, 2, 30)
        groups = groups_at(table, np.arange(len(table.files)))
        of = {file.path: (file.taken_at, n) for file, n in zip(table.files, groups, strict=True)}
        return of["b.jpg"][0] - of["a.jpg"][0], of["b.jpg"][1] != of["a.jpg"][1]

    assert apart() == (3601, True)
    Path("traps/b.jpg.xmp").write_bytes(packet("2024-10-27T02:30:01+02:00"))
    assert apart() == (1, False)
    # A state of version 0.1 has not kept the zones: they are read without decoding.
    with Collection("traps") as collection:
        collection.workspace.database.query("UPDATE files SET stated_time = NULL, taken_at = 0")
        collection.workspace.database.remember(resolving._SETTLED, None)
    assert apart() == (1, False) and len(reads) == 10


def test_files_have_their_cameras_time_while_the_encoding_goes_on(monkeypatch):
    monkeypatch.setattr("fewtag.index.encoding.settle_times", lambda _: None)
    shot("a.jpg", {TAKEN: "2001:09:09 01:46:40", TAKEN_ZONE: "+02:00"})
    shot("b.jpg")
    with Collection("traps", encoder="picsom") as collection:
        collection.encode()
        assert [file.taken_at for file in collection.workspace.catalogue.files()] == [1e9, None]
