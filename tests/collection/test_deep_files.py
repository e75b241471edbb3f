"""A collection of deep pictures and stacks: its windows, its pages, and what a run says."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fewtag
from fewtag import Collection
from fewtag.images.pictures import read_picture
from fewtag.index import encoding, windows
from fewtag.store import database
from fewtag.store.schema import MIGRATIONS
from tests.images.made import dicom, pages, saved, scene, tiff

TAG = ("tag", "wells", "--encoder", "picsom", "--labels", "labels.csv")


def put(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data)


def well(seed, gain):
    return scene(seed).astype("u2") * gain + 20_000


def said(captured):
    return " ".join(captured.err.split())


def seen(path):
    with Collection("wells") as collection:
        picture = read_picture(Path("wells", path), 64, rendering=collection.workspace.rendering)
    return np.asarray(picture.image)


def vectors(folder="wells", **options):
    with Collection(folder, encoder="picsom", **options) as collection:
        items, rows = collection.vectors()
    return {path: row.tolist() for (path, _), row in zip(items, rows, strict=True)}


@pytest.fixture
def wells(cli):
    """The odd ones are four times as bright, and that is all that tells them from the others."""
    for n in range(12):
        put(f"wells/{n:02}.tif", tiff(well(n, 12 if n % 2 else 3)))
    rows = "".join(f"{n:02}.tif,{'bright' if n % 2 else 'dim'}\n" for n in range(8))
    Path("labels.csv").write_text(f"path,tags\n{rows}")


@pytest.mark.usefixtures("wells")
class TestWindow:
    def test_it_keeps_brightness_and_is_printed(self, cli):
        assert "12 files (16-bit, 1 band): window 20000 to 23100" in said(cli(*TAG))
        assert (seen("08.tif").max(), seen("09.tif").max()) == (63, 252)
        (kind,) = json.loads(cli(*TAG, "--json").out)["kinds"]
        assert kind["windows"] == [[20000, 23100]]

    def test_it_does_not_drift_until_it_is_cleared(self, cli, reads):
        cli(*TAG)
        before = vectors()
        for n in range(12, 30):
            put(f"wells/{n}.tif", tiff(well(n, 20)))
        reads.clear()
        assert "window 20000 to 23100" in said(cli(*TAG))
        assert sorted(reads) == [f"{n}.tif" for n in range(12, 30)]
        assert vectors().items() >= before.items()
        assert "window 20000 to 25100" in said(cli(*TAG, "--clear", "window"))
        assert vectors()["01.tif"] != before["01.tif"]

    def test_one_that_is_set_is_remembered_and_has_its_own_vectors(self, cli):
        cli(*TAG)
        before = vectors()
        assert "12 new" in said(cli(*TAG, "--window", "19000,27000"))
        assert "window 19000 to 27000" in said(cli(*TAG))
        assert vectors()["01.tif"] != before["01.tif"]
        assert "0 new" in said(cli(*TAG, "--clear", "window"))
        assert "low and a higher" in said(cli(*TAG, "--window", "5,5", status=2))

    @pytest.mark.parametrize("odd", [scene() * 2.0, scene() * 9.0 + 50_000, scene() / 9 + 21_000])
    def test_a_picture_that_it_would_hide_is_shown_and_named_at_every_run(self, cli, odd):
        put("wells/odd.tif", tiff(odd.astype("u2")))
        put(
            "wells/empty.tif",
            tiff(np.random.default_rng(0).integers(20_000, 20_040, (64, 96), "u2")),
        )
        for _ in range(2):
            text = said(cli(*TAG))
            assert "To check (1): odd.tif: does not fit the window" in text
            assert "window 20000 to 23100" in text
        assert np.ptp(seen("odd.tif")) > 100 > 5 > seen("empty.tif").max()

    def test_each_kind_of_file_has_its_own(self, cli):
        put("wells/radar.tif", tiff(scene().astype("f4") / 255 * 27 - 30))
        put("wells/ct.dcm", dicom(scene().astype("i2") * 8 - 1000, Modality="CT"))
        put(
            "wells/chip.tif", tiff(scene(bands=13), photometric="minisblack", planarconfig="contig")
        )
        text = said(cli(*TAG))
        assert "1 file (float, 1 band): window -30 to -3" in text
        assert "1 file (DICOM CT, 1 band): window -1000 to 1100" in text
        assert "(8-bit, 13 bands): bands 1,2,3 as red, green and blue" in text
        assert "with 13 bands or channels, only 1,2,3 are used. --bands chooses" in text
        text = said(cli(*TAG, "--bands", "8,4,3"))
        assert "bands 8,4,3 as red" in text
        assert "1 new" in text
        assert "--bands: does not apply to files of (16-bit, 1 band)" in text

    def test_a_large_collection_is_read_twice_only_for_a_sample(self, monkeypatch, reads):
        monkeypatch.setattr(encoding, "SAMPLE_SIZE", 3)
        monkeypatch.setattr(windows, "SAMPLE_SIZE", 3)
        put("wells/rare.tif", tiff(scene().astype("f4")))
        assert len(vectors()) == 13
        assert len(reads) <= 13 + 8 + 1

    def test_a_trial_leaves_none(self, cli):
        cli(*TAG, "--limit", "9")
        assert not Path("wells/.fewtag/windows.safetensors").exists()

    def test_a_saved_model_takes_it_along(self, cli):
        cli(*TAG, "--save-model", "wells.model", "--scores", "scores.csv")
        with Collection("wells") as collection:
            ((items, scores),) = collection.scores()
        at_home = scores[items.index(("08.tif", None))]
        tagger, values = fewtag.load_model("wells.model"), well(8, 3)
        for image in ("wells/08.tif", tiff(values), values, Image.fromarray(values)):
            assert tagger.predict_proba(image) == pytest.approx(at_home, abs=1e-3)
        put("dim/08.tif", tiff(values))
        cli("tag", "dim", "--model", "wells.model", "-o", "dim.csv")
        assert vectors("dim")["08.tif"] == vectors()["08.tif"]
        put("odd.tif", tiff(scene().astype("u2")))
        assert "odd.tif does not fit the window" in said(cli("predict", "wells.model", "odd.tif"))

    def test_the_transformer_takes_it_in_fit(self):
        paths, expected = sorted(Path("wells").glob("*.tif")), vectors()["08.tif"]
        encoder = fewtag.ImageEncoder("picsom")
        assert encoder.transform(paths[8:9])[0].tolist() != expected
        assert encoder.fit(paths).transform(paths[8:9])[0].tolist() == expected
        assert (
            encoder.fit([well(1, 12), well(2, 3)]).transform([well(8, 3)])[0].tolist() == expected
        )
        encoder = fewtag.ImageEncoder("picsom", window=(20_000, 23_100))
        assert encoder.fit_transform([well(8, 3).astype(float)])[0].tolist() == expected

    def test_what_is_not_read_is_counted_by_its_reason(self, cli, monkeypatch):
        put("wells/IM0001", dicom(scene()))
        put("wells/1.2.840.7", dicom(scene(1)))
        put("wells/scan", tiff(scene()))
        put("wells/plate.zarr/0/0.0", b"anything")
        put("wells/d.tif.gz", b"anything")
        for name in ("a.czi", "b.czi", "c.nii.gz", "README", "notes.txt"):
            put(f"wells/{name}", b"anything")
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "pydicom", None)
            text = said(cli(*TAG))
        assert "2 files were left out. Reading DICOM needs the 'dicom' extra" in text
        assert "2 files were left out. fewtag does not read .czi files a.czi, b.czi" in text
        assert "1 file was left out. fewtag does not read .nii.gz files" in text
        assert all(name in text for name in ("plate.zarr", "d.tif.gz", "has no extension"))
        assert "Tagged 14 images" in said(cli(*TAG))


def test_files_that_arrive_are_given_a_window(cli, wells):
    from fewtag.index.arrivals import ArrivalEncoder

    cli(*TAG)
    put("wells/radar.tif", tiff(scene().astype("f4") - 300))
    with Collection("wells") as photos, closing(ArrivalEncoder(photos.workspace)) as encoder:
        table, _, problems = encoder.encode(photos.workspace.find_files()[0][-1:])
    assert (table.vectors.tolist(), problems) == ([vectors()["radar.tif"]], [])


class TestUpgrade:
    """Version 0.2 saw decibels as black, a narrow range as faint, and only a document's cover."""

    BLACK, FAINT, COVER = np.zeros((64, 96), "u1"), (well(0, 12) >> 8).astype("u1"), scene(9)

    @pytest.fixture
    def upgraded(self, cli, monkeypatch):
        """Takes each file with the picture that 0.2 saw, and answers with the path they named."""

        def make(files, answers):
            from fewtag.images.decode import decode
            from fewtag.index.reading import _digest

            with monkeypatch.context() as patch:
                patch.setattr(database, "MIGRATIONS", MIGRATIONS[:2])
                with closing(
                    database.Database(Path("wells/.fewtag/state.sqlite").resolve())
                ) as old:
                    old.setting("options")
            with closing(sqlite3.connect("wells/.fewtag/state.sqlite")) as sql, sql:
                photos, photo_at = {}, {}
                for path, (data, picture) in files.items():
                    put(f"wells/{path}", data)
                    pixels = decode(saved(Image.fromarray(picture), "PNG"), "", 224).pixels
                    fewtag.ImageEncoder("picsom").transform([picture])  # As 0.2 left the cache.
                    photo = photo_at[path] = photos.setdefault(pixels, len(photos) + 1)
                    sql.execute("INSERT OR IGNORE INTO photos VALUES (?, ?, NULL)", [photo, path])
                    sql.execute("INSERT OR IGNORE INTO pixels VALUES (?, ?)", [pixels, photo])
                    sql.execute(
                        """INSERT INTO files
                           (path, size, mtime_ns, photo, digest, pixels, width, height)
                           VALUES (?, ?, ?, ?, ?, ?, 96, 64)""",
                        [
                            path,
                            len(data),
                            Path("wells", path).stat().st_mtime_ns,
                            photo,
                            _digest(data),
                            pixels,
                        ],
                    )
                sql.execute(
                    "INSERT INTO sources (id, name) VALUES (1, 'labels.csv'), (2, 'review')"
                )
                for n, (path, named, tag) in enumerate(answers, 1):
                    sql.execute("INSERT INTO tags (id, key, name) VALUES (?, ?, ?)", [n, tag, tag])
                    sql.execute(
                        "INSERT INTO actions (id, source, rank, time) VALUES (?, ?, ?, 0)",
                        [n, 1 if named else 2, n],
                    )
                    sql.execute(
                        "INSERT INTO listings VALUES (?, ?, ?, '', NULL, 0, 0, ?)",
                        [n, n, photo_at[path], named],
                    )
                    sql.execute("INSERT INTO answers VALUES (?, ?, 1, NULL)", [n, n])

        return make

    @staticmethod
    def yeses():
        class Notes(list, fewtag.Progress):
            note = list.append

        notes = Notes([""])
        with Collection("wells", encoder="picsom", progress=notes) as collection:
            collection.encode()
            return sorted((x.path, x.tag) for x in collection.labels() if x.value), " ".join(notes)

    @pytest.mark.parametrize("change", ["none", "renamed", "edited", "both", "replaced"])
    def test_an_answer_stays_with_its_picture(self, upgraded, change):
        upgraded({"a.tif": (tiff(well(0, 12)), self.FAINT)}, [("a.tif", "", "cell")])
        path = "b.tif" if change in ("renamed", "both") else "a.tif"
        Path("wells/a.tif").rename(f"wells/{path}")
        if change not in ("none", "renamed"):
            put(f"wells/{path}", tiff(well(change == "replaced", 12), description="edited"))
        for _ in range(2):
            assert self.yeses() == ([(path + " (replaced)" * (change == "replaced"), "cell")], "")
        assert np.ptp(seen(path)) > 200
        assert vectors()[path] != fewtag.ImageEncoder("picsom").transform([self.FAINT])[0].tolist()

    @pytest.mark.parametrize("kind", ["decibels", "documents"])
    def test_merged_files_part_and_no_answer_is_guessed(self, upgraded, kind):
        def file(n):
            if kind == "decibels":
                return tiff(scene(n).astype("f4") - 300), self.BLACK
            return pages([self.COVER, scene(n)]), self.COVER

        files = {f"{name}.tif": file(n) for n, name in enumerate("abcd")}
        files["plain.png"] = saved(Image.fromarray(file(0)[1]), "PNG"), file(0)[1]
        upgraded(files, [("a.tif", "a", "x"), ("b.tif", "wells/b.tif", "y"), ("c.tif", "", "z")])
        Path("wells/b.tif").rename("wells/moved.tif")
        expected = [("a.tif", "x"), ("a.tif (or a lookalike)", "z"), ("moved.tif", "y")]
        answers, notes = self.yeses()
        assert answers == expected
        assert "had merged different files into one photo: a.tif, c.tif" in notes
        assert "so they count for none" in notes
        assert self.yeses() == (expected, "")
        assert len(set(map(tuple, vectors().values()))) == 5

    def test_merged_files_without_answers_part_when_they_move(self, upgraded):
        chips = {f"{n}.tif": (tiff(scene(n).astype("f4") - 300), self.BLACK) for n in range(3)}
        upgraded(chips, [])
        for name in chips:
            Path("wells", name).rename(f"wells/moved {name}")
        assert len(set(map(tuple, vectors().values()))) == 3

    def test_a_backup_finds_its_picture_by_the_former_digest(self, cli):
        from fewtag.images.decode import decode

        put("wells/a.tif", tiff(well(0, 12)))
        digest = decode(saved(Image.fromarray(self.FAINT), "PNG"), "", 224).pixels.hex()
        Path("backup.csv").write_text(f"path,tag,answer,digest\na.tif,cell,yes,{digest}\n")
        with Collection("wells", encoder="picsom") as collection:
            collection.import_labels("backup.csv")
        assert self.yeses()[0] == [("a.tif", "cell")]

    def test_a_new_chip_does_not_take_the_answers_of_a_missing_one(self, upgraded):
        first, second = (tiff(scene(n).astype("f4") - 300) for n in range(2))
        upgraded({"a.tif": (first, self.BLACK)}, [("a.tif", "", "field")])
        Path("wells/a.tif").unlink()
        put("wells/new.tif", second)
        assert self.yeses()[0] == [("a.tif", "field")]
        put("wells/back.tif", first)
        assert self.yeses()[0] == [("back.tif", "field")]
