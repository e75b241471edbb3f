"""A photo keeps its answers and its vector wherever its file goes."""

import os
import shutil

import pytest
from PIL import Image, ImageDraw, PngImagePlugin

from fewtag import Box, Collection, FewtagError
from fewtag.core.records import Item, Tag
from fewtag.images.turns import find_turn, sketch_of
from fewtag.index import reading
from fewtag.store.log import Listing
from tests.support import name_of, picture, write_labels


def yeses(collection):
    return {(answer.path, answer.tag) for answer in collection.labels() if answer.value}


def again(collection):
    collection.scan()
    return collection.encode()


@pytest.fixture
def answered(collection):
    collection.answer("000.png", {"red": True})
    collection.encode()
    return collection


def test_a_second_run_reads_no_file(answered, reads):
    assert sorted(reads) == [name_of(number) for number in range(36)]
    reads.clear()
    outcome = again(answered)
    assert (outcome.encoded, outcome.cached, reads) == (0, 36, [])


def test_a_renamed_file_is_known_by_its_bytes_without_decoding(answered, photos, monkeypatch):
    (photos / "trip").mkdir()
    (photos / "000.png").rename(photos / "trip" / "first.png")
    monkeypatch.setattr(reading, "open_stack", lambda *_, **__: pytest.fail("it was decoded"))
    assert again(answered).encoded == 0
    assert yeses(answered) == {("trip/first.png", "red")}
    assert answered.status().missing == 0


def test_editing_metadata_costs_neither_answers_nor_encoding(answered, photos):
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Comment", "edited")
    picture(0).save(photos / "000.png", pnginfo=notes, compress_level=1)
    outcome = again(answered)
    assert (outcome.encoded, outcome.replaced) == (0, [])
    assert yeses(answered) == {("000.png", "red")}


def test_other_pixels_at_an_old_path_are_reported_and_inherit_nothing(answered, photos):
    picture(100).save(photos / "000.png")
    assert [problem.path for problem in again(answered).replaced] == ["000.png"]
    assert yeses(answered) == {("000.png (replaced)", "red")}
    picture(0).save(photos / "back.png")
    again(answered)
    assert yeses(answered) == {("back.png", "red")}


@pytest.mark.parametrize("turn", Image.Transpose)
def test_a_turned_file_keeps_its_answers_and_pointers(tmp_path, reads, own_cache, turn):
    picture(0, (101, 67)).save(path := tmp_path / "a.jpg")
    copies = [shutil.copy(path, tmp_path / "b.jpg")] if turn % 2 else []
    spot = Image.new("1", (101, 67))
    spot.paste(1, box := (10, 5, 40, 30))
    with Collection(tmp_path, encoder="picsom") as collection:
        collection.encode()
        log, vocabulary = collection.workspace.log, collection.workspace.vocabulary
        tag = vocabulary.add([Tag("red")], declared=True)["red"]
        item = Item(collection.workspace.catalogue.photo_at("a.jpg"))
        log.record_review([Listing(item, {tag: 1}, pointers={tag: (box,)})])
        with Image.open(path) as image:
            image.transpose(turn).save(path)
        for copy in copies:
            shutil.copy(path, copy)
        assert again(collection).replaced == [] and ("a.jpg", "red") in yeses(collection)
        spot = spot.transpose(turn)
        area = [x / side for x, side in zip(spot.getbbox(), spot.size * 2, strict=True)]
        assert log.pointers() == {(item, tag): (pytest.approx(tuple(area)),)}
        catalogue = collection.workspace.catalogue
        assert catalogue.digests() == {item.photo: catalogue.entry("a.jpg").pixels}


def test_another_particle_in_the_opposite_corner_is_no_turned_file():
    def sketch(shape, box):
        field = Image.new("L", (256, 256), 255)
        getattr(ImageDraw.Draw(field), shape)(box, 0)
        return sketch_of(field, field.size)

    disc = sketch("ellipse", (42, 42, 53, 53))
    assert find_turn(disc, sketch("ellipse", (202, 42, 213, 53))) is not None
    assert find_turn(disc, sketch("rectangle", (202, 44, 213, 51))) is None


def test_a_label_file_follows_a_turned_file_but_a_box_does_not(collection, photos, tmp_path):
    labels = write_labels(tmp_path / "labels.csv", [0])
    collection.import_labels(labels)
    collection.workspace.catalogue.set_regions([("001.png", Box(0, 0, 30, 30))])
    collection.encode()
    for number in 0, 1:
        picture(number).rotate(90, expand=True).save(photos / name_of(number))
    collection.scan()
    collection.import_labels(labels)
    assert [problem.path for problem in collection.encode().replaced] == ["001.png"]
    assert collection.import_labels(labels) == []
    assert yeses(collection) == {("000.png", "red")}


def test_two_files_that_swap_names_take_their_answers_along(answered, photos):
    (photos / "000.png").rename(photos / "spare")
    (photos / "001.png").rename(photos / "000.png")
    (photos / "spare").rename(photos / "001.png")
    assert again(answered).encoded == 0
    assert yeses(answered) == {("001.png", "red")}


def test_a_change_that_keeps_size_and_time_is_noticed_at_the_next_reading(photos, reads, own_cache):
    path = photos / "a.bmp"
    picture(200).save(path)
    collection = Collection(photos, encoder="picsom")
    collection.answer("a.bmp", {"blue": True})
    collection.encode()
    before = path.stat()
    picture(201).save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    shutil.rmtree(own_cache)
    assert [problem.path for problem in again(collection).replaced] == ["a.bmp"]
    assert yeses(collection) == {("a.bmp (replaced)", "blue")}


def test_missing_never_means_deleted(answered, photos, tmp_path):
    (photos / "000.png").rename(tmp_path / "away.png")
    assert again(answered).cached == 35
    assert (answered.status().missing, yeses(answered)) == (1, {("000.png", "red")})
    (tmp_path / "away.png").rename(photos / "000.png")
    assert again(answered).cached == 36
    assert answered.status().missing == 0


def test_an_excluded_photo_is_not_missing(answered):
    answered.scan(exclude=["000.*"])
    assert (answered.status().images, answered.status().missing) == (35, 0)


def test_only_identical_pixels_share_answers(collection, photos, tmp_path):
    shutil.copy(photos / "000.png", photos / "copy.png")
    nearly = picture(0)
    nearly.putpixel((5, 5), (0, 0, 0))
    nearly.save(photos / "nearly.png")
    collection.import_labels(write_labels(tmp_path / "labels.csv", range(1, 13)))
    collection.answer("copy.png", {"mine": True})
    by_person = {
        i.path for i in collection.predict() for t in i.tags if t.by_person and t.name == "mine"
    }
    assert by_person == {"000.png", "copy.png"}


def test_a_raw_file_and_its_jpeg_are_one_photo(collection, photos, reads):
    picture(300).save(photos / "shot.jpg")
    (photos / "shot.CR2").write_bytes(b"never read")
    collection.answer("shot.CR2", {"red": True})
    outcome = collection.encode()
    assert (outcome.encoded, outcome.skipped) == (37, [])
    assert "shot.CR2" not in reads
    given = {item.path: [t.name for t in item.tags if t.by_person] for item in collection.predict()}
    assert given["shot.jpg"] == given["shot.CR2"] == ["red"]


def test_a_moved_folder_keeps_everything(answered, photos, reads):
    answered.close()
    reads.clear()
    moved = Collection(photos.rename(photos.with_name("moved")))
    assert (moved.encode().cached, reads) == (36, [])
    assert yeses(moved) == {("000.png", "red")}


def test_file_names_are_no_evidence(collection, photos, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    for number in range(36):
        shutil.copy(photos / name_of(number), other / f"red {99 - number}.png")
    renamed = Collection(other, encoder="picsom")
    for number in range(12):
        collection.answer(name_of(number), {"red": number % 3 == 0})
        renamed.answer(f"red {99 - number}.png", {"red": number % 3 == 0})
    ((_, first),), ((_, second),) = collection.scores(), renamed.scores()
    assert first == pytest.approx(second[::-1], abs=1e-5)


def test_a_limit_takes_the_labelled_and_then_a_fair_sample(collection, reads, tmp_path):
    collection.import_labels(write_labels(tmp_path / "labels.csv", range(30, 36)))
    assert collection.encode(limit=14).encoded == 14
    assert set(reads[:6]) == {name_of(number) for number in range(30, 36)}
    assert reads[6:] != sorted(reads[6:])
    assert len(list(collection.predict())) == 14
    assert collection.encode(limit=20).encoded == 6


def test_a_file_that_does_not_decode_is_skipped_with_its_reason(collection, photos):
    (photos / "broken.jpg").write_bytes(b"not a picture")
    ((path, reason),) = collection.encode().skipped
    assert path == "broken.jpg" and reason
    assert collection.status().skipped == [(path, reason)]
    Image.new("RGB", (8, 8)).save(photos / "broken.jpg")
    assert (again(collection).skipped, collection.status().skipped) == ([], [])


def test_a_folder_that_goes_away_is_a_failure(photos, tmp_path, reads):
    collection = Collection(photos, tmp_path / "state", encoder="picsom")
    collection.scan()
    photos.rename(tmp_path / "unplugged")
    photos.mkdir()
    with pytest.raises(FewtagError, match="went away"):
        collection.encode()
