"""Telling fewtag's own tags.csv, in any form, from a person's labels that agree with it."""

import os
import shutil
import zlib

import pandas as pd
import pytest

from fewtag.core.errors import InputError
from fewtag.core.records import Draw, GivenTag, Item, TaggedItem
from fewtag.formats.write.outputs import tag_lines, write_tags
from fewtag.labels.imports.reading import read_source
from fewtag.pipeline.destinations import writing
from fewtag.store.outputs import OutputLog, share_table
from tests.support import name_of, true_tags, write_csv

GUESSES = {name_of(n): ";".join(true_tags(n)) for n in range(36)}
FIXED = name_of(30)
CORRECTED = GUESSES | {FIXED: "owl"}


def guessed(guesses, folder=""):
    for path, tags in guesses.items():
        given = [GivenTag(x, 0.9, False) for x in tags.split(";") if x]
        yield TaggedItem(folder + path, None, (1, 1), given)


@pytest.fixture
def write(collection, tmp_path):
    """Write guesses as a run does."""

    def write(guesses=GUESSES, name="tags.csv"):
        with writing(collection.workspace, tmp_path / name, guesses=True) as path:
            write_tags(path, guessed(guesses), regions=False)
        return path

    collection.import_labels({path: GUESSES[path] for path in list(GUESSES)[:6]})
    return write


@pytest.fixture
def given(collection, tmp_path):
    """The yeses that a file, a DataFrame or a list of rows would give."""

    def given(source, header=("path", "tags"), name="copy.csv", **options):
        if isinstance(source, list):
            source = write_csv(tmp_path / name, source, header)
        matched = read_source(collection.workspace, source, **options).matched
        return {path: ";".join(x for x in row.answers if row.answers[x]) for path, row in matched}

    return given


def test_a_whole_copy_gives_its_changed_rows_in_any_form(write, given, tmp_path):
    frame = pd.read_csv(write())
    frame.loc[frame.path == FIXED, "tags"] = "owl"
    frame = frame.sort_values("tags").assign(notes="seen")
    frame.to_csv(tmp_path / "indexed.csv", sep=";")
    frame.to_excel(tmp_path / "copy.xlsx", index=False)
    frame.to_json(tmp_path / "copy.json", orient="records")
    files = [tmp_path / name for name in ("indexed.csv", "copy.xlsx", "copy.json")]
    respelled = frame.assign(path="photos\\" + frame.path, tags=frame.tags.str.split(";"))
    for source in (*files, frame, respelled):
        assert given(source) == {FIXED: "owl"}
    assert given(frame, columns="tags=tags") == given(frame, separator="|") == {FIXED: "owl"}
    assert given(frame, all_rows=True) == CORRECTED
    with pytest.raises(InputError, match="--columns tags="):
        given(frame.assign(label=frame.tags))


def test_what_cannot_be_told_is_asked(write, given):
    write()
    excerpt, unchanged = list(CORRECTED.items())[24:], sorted(GUESSES.items(), reverse=True)
    for rows in excerpt, unchanged, unchanged[:25]:
        with pytest.raises(InputError, match=r"--all-rows.*--changed-rows"):
            given(rows)
        assert given(rows, all_rows=True) == dict(rows)
    assert given(excerpt, all_rows=False) == given(excerpt, name="tags.csv") == {FIXED: "owl"}


@pytest.mark.parametrize(
    ("header", "start", "changed"),
    [
        (("path", "tags"), 24, 5),
        (("path", "tags"), 4, 8),
        (("path", "tag"), 24, 1),
        (("File", "Species"), 12, 1),
        (("Bild", "Keywords"), 0, 3),
    ],
)
def test_a_copy_with_other_headings_or_many_changes_is_asked_about(
    write, given, header, start, changed
):
    write()
    fixed = dict.fromkeys(list(GUESSES)[-changed:], "owl")
    rows = list((GUESSES | fixed).items())[start:]
    with pytest.raises(InputError, match="--changed-rows"):
        given(rows, header)
    assert given(rows, header, all_rows=False) == fixed


def test_a_persons_own_labels_count_in_full(write, given, collection, tmp_path):
    earlier = write_csv(tmp_path / "truth.csv", CORRECTED.items())
    os.utime(earlier, (0, 1e9))
    collection.import_labels(write_csv(tmp_path / "rounds.csv", list(GUESSES.items())[:8]))
    write()
    rows, everything = list(CORRECTED.items())[12:], list(CORRECTED.items())
    assert given(earlier) == given(everything, truth=True) == CORRECTED
    assert given(rows, name="rounds.csv") == dict(rows)
    assert given(rows[:20], ("File", "Species")) == dict(rows[:20])
    assert given(dict(rows)) == dict(rows)
    assert given(rows[:10]) == dict(rows[:10])
    workspace = collection.workspace
    photos = (workspace.catalogue.photo_at(path) for path, _ in rows)
    workspace.log.record_suggestions((Item(photo, None), Draw.CHOSEN) for photo in photos)
    assert given(rows) == dict(rows)
    with pytest.raises(InputError, match="--all-rows"):
        given(everything, name="rounds.csv")


def test_guesses_in_a_column_for_each_tag_are_asked_about(write, given):
    write()
    tags = "red", "green", "blue", "striped", "owl"
    rows = [(path, *(int(x in its) for x in tags)) for path, its in CORRECTED.items()]
    with pytest.raises(InputError, match="--changed-rows"):
        given(rows, ("path", *tags))
    assert given(rows, ("path", *tags), all_rows=False) == {FIXED: "owl"}


def test_a_tiny_excerpt_is_known_by_the_order_of_its_tags(write, given):
    rows = [(name_of(n), "sea;boat;sky;sand") for n in (20, 21)]
    write(GUESSES | dict(rows))
    with pytest.raises(InputError, match="--changed-rows"):
        given(rows)
    assert len(given([rows[0], (name_of(21), "boat;sand;sea;sky")])) == 2


def test_a_table_pasted_into_ones_own_file_costs_no_earlier_row(write, collection, tmp_path):
    own = write_csv(tmp_path / "rounds.csv", list(GUESSES.items())[6:9])
    collection.import_labels(own)
    expected = {answer.path for answer in collection.labels()} | {FIXED}
    write()
    write_csv(own, CORRECTED.items())
    collection.import_labels(own, all_rows=False)
    assert {answer.path for answer in collection.labels()} == expected


def test_a_copy_is_compared_with_the_table_that_it_was_made_from(write, given, own_cache):
    write()
    for run in range(10, 20):
        write(GUESSES | {name_of(run): "deer", name_of(run + 10): "", name_of(35): "a,b"})
    write(dict(list(GUESSES.items())[:10]), "trial.csv")
    shutil.rmtree(own_cache / "tables")
    assert given(list(CORRECTED.items())) == {FIXED: "owl"}


def test_a_copy_is_known_after_its_images_have_moved(write, given, collection, photos):
    write()
    (photos / "2024").mkdir()
    for path in GUESSES:
        (photos / path).rename(photos / "2024" / path)
    collection.scan()
    assert given(list(CORRECTED.items())) == {f"2024/{FIXED}": "owl"}


def test_a_row_changed_back_to_an_earlier_guess_is_a_correction(write, given):
    write(CORRECTED)
    write()
    assert given(list(CORRECTED.items()), name="tags.csv") == {FIXED: "owl"}


def test_an_emptied_row_says_none_unless_the_column_was_cleared(write, given):
    write()
    assert given(list((GUESSES | {FIXED: "", name_of(7): "(unsure)"}).items())) == {FIXED: ""}
    cleared = dict.fromkeys(GUESSES, "") | {FIXED: "owl"}
    assert given(list(cleared.items()), name="tags.csv") == {FIXED: "owl"}


def test_tables_of_a_released_state_are_still_known(write, given, collection):
    content = "\ufeffpath,tags\n" + "".join(f"{path},{tags}\n" for path, tags in GUESSES.items())
    with collection.workspace.database.transaction() as sql:
        row = ["../old.csv", b"", zlib.compress(content.encode())]
        sql.executemany("INSERT INTO outputs (path, digest, content) VALUES (?, ?, ?)", [row] * 2)
    assert given(list(CORRECTED.items())) == {FIXED: "owl"}
    write(dict.fromkeys(GUESSES, "deer"))
    assert len(list(OutputLog(collection.workspace.database).tables())) == 3
    assert given(list(CORRECTED.items())) == {FIXED: "owl"}


def test_what_predict_printed_is_known(write, given, tmp_path):
    lines = tag_lines(guessed(GUESSES, "photos/"))
    share_table(tmp_path, "\n".join(lines).encode())
    assert given([(f"photos/{path}", tags) for path, tags in CORRECTED.items()]) == {FIXED: "owl"}


def test_a_table_from_another_state_is_asked_about(write, given, collection):
    table = write()
    with collection.workspace.database.transaction() as sql:
        sql.execute("DELETE FROM outputs")
    with pytest.raises(InputError, match="--all-rows"):
        given(table)
    assert given(list(CORRECTED.items()), all_rows=False) == {FIXED: "owl"}
