import csv

import pytest

from fewtag.core.errors import InputError
from fewtag.formats.read.sources.folders import labels_from_folders
from fewtag.formats.read.sources.label_files import read_labels, unvalidated_images

CATEGORY, HIERARCHY = "object_annotation_category", "object_annotation_hierarchy"
STATUS = "object_annotation_status"
COLUMNS = {
    "object_id": ["s_1", "s_2", "s_3", "s_4", "s_5"],
    "object_lat": [43.5] * 5,
    STATUS: ["validated", "validated", "predicted", "dubious", ""],
    CATEGORY: ["Acartia clausi, male", "egg<other", "egg<other", "egg<other", ""],
    HIERARCHY: ["living>Acartia", "living>other>egg", "living>other>egg", "living>other>egg", ""],
    "img_file_name": ["Acartia/1.jpg", "egg/2.jpg", "egg/3.jpg", "egg/4.jpg", "5.jpg"],
}
VALIDATED = {"Acartia/1.jpg": ["Acartia clausi, male"], "egg/2.jpg": ["egg<other"]}


def export(folder, without=(), types=True, delimiter="\t"):
    columns = {key: cells for key, cells in COLUMNS.items() if key not in without}
    kinds = [["[f]" if key == "object_lat" else "[t]" for key in columns]] * types
    folder.mkdir(exist_ok=True)
    with (folder / "ecotaxa_export.tsv").open("w", newline="") as file:
        table = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
        table.writerows([columns, *kinds, *zip(*columns.values(), strict=True)])
    return folder / "ecotaxa_export.tsv"


def tags(labels):
    return {row.path: list(row.answers) for row in labels.rows}


@pytest.mark.parametrize("form", [{}, {"types": False}, {"delimiter": ";"}])
@pytest.mark.parametrize("columns", [None, f"path=img_file_name,tags={CATEGORY}", "tags=4"])
def test_only_validated_rows_are_answers(tmp_path, form, columns):
    labels = read_labels(export(tmp_path, **form), columns=columns)
    assert tags(labels) == VALIDATED and labels.whole_vocabulary
    assert [row.path for row in labels.blanks] == ["egg/3.jpg", "egg/4.jpg", "5.jpg"]
    assert [x.reason for x in labels.problems] == [
        "predictions are not read as labels (1 left out)"
    ]


def test_the_hierarchy_gives_nested_tags_and_ids_can_name_the_images(tmp_path):
    labels = read_labels(export(tmp_path, ["img_file_name"]), columns=f"tags={HIERARCHY}")
    assert tags(labels) == {"s_1": ["living|Acartia"], "s_2": ["living|other|egg"]}


def test_a_table_without_statuses_is_asked_about(tmp_path):
    with pytest.raises(InputError, match=f"--columns tags={CATEGORY}"):
        read_labels(export(tmp_path, [STATUS]))
    assert len(read_labels(export(tmp_path, [STATUS]), columns=f"tags={CATEGORY}").rows) == 4


def test_an_unknown_status_is_listed(tmp_path):
    table = export(tmp_path)
    table.write_text(table.read_text().replace("validated", "valdated", 1))
    assert "row 3: 'valdated' is no status" in read_labels(table).problems[0].reason


def test_an_archive_has_a_table_for_each_sample(tmp_path):
    for sample in "ab":
        export(tmp_path / sample)
    expected = {f"{sample}/{path}": VALIDATED[path] for sample in "ab" for path in VALIDATED}
    assert tags(read_labels(tmp_path)) == expected


def test_the_folder_of_a_predicted_image_is_no_label(tmp_path):
    export(tmp_path)
    paths = [*COLUMNS["img_file_name"], "Acartia/3.jpg"]
    labels = labels_from_folders(paths, unchecked=unvalidated_images(tmp_path))
    assert list(tags(labels)) == ["Acartia/1.jpg", "egg/2.jpg", "Acartia/3.jpg"]


@pytest.mark.parametrize(
    ("title", "cell"),
    [("object_annotation_parent_category", "{}"), (HIERARCHY, "living>{}>larvae")],
)
def test_categories_of_one_name_under_several_parents_stay_apart(tmp_path, title, cell):
    for parent in "Annelida", "Crustacea":
        rows = f"img_file_name\t{STATUS}\t{CATEGORY}\t{title}\n{parent}.jpg\tvalidated\tlarvae\t"
        (table := tmp_path / f"ecotaxa_{parent}.tsv").write_text(rows + cell.format(parent))
    assert tags(read_labels(tmp_path)) == {
        f"{x}.jpg": [f"larvae<{x}"] for x in ("Annelida", "Crustacea")
    }
    assert tags(read_labels(table)) == {"Crustacea.jpg": ["larvae"]}
    later = read_labels(table, vocabulary=["larvae<Crustacea"])
    assert tags(later) == {"Crustacea.jpg": ["larvae<Crustacea"]}
