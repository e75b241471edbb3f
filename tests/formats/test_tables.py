import datetime
import json
import zipfile
from pathlib import Path

import openpyxl
import pytest

from fewtag.core.errors import InputError
from fewtag.core.records import Box
from fewtag.core.tags import MAX_TAGS
from fewtag.formats.read import text
from fewtag.formats.read.sources.label_files import read_labels, read_regions

CLEAN = {"a.jpg": {"fox": True, "deer": True}, "b.jpg": {"Rötelmaus": True}}


@pytest.fixture
def read(tmp_path):
    def read(content, reader=read_labels, **options):
        path = tmp_path / "labels.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return reader(path, **options)

    return read


def answers(labels):
    return {row.path: dict(row.answers) for row in labels.rows}


def reasons(labels):
    return [problem.reason for problem in labels.problems]


UNTIDY = {
    "clean": "path,tags\na.jpg,fox;deer\nb.jpg,Rötelmaus\n",
    "commas in quotes": 'path,tags\na.jpg,"fox, deer"\nb.jpg,Rötelmaus',
    "commas without quotes": "path,tags\na.jpg,fox,deer\nb.jpg,Rötelmaus\n",
    "those, saved by Excel": "path,tags,\r\na.jpg,fox,deer\r\nb.jpg,Rötelmaus,\r\n",
    "semicolons": 'file;keywords\na.jpg;"fox;deer"\nb.jpg;Rötelmaus\n',
    "semicolons without quotes": "file;keywords\na.jpg;fox;deer\nb.jpg;Rötelmaus\n",
    "tabs": "Image\tLabels\na.jpg\tfox, deer\nb.jpg\tRötelmaus\n",
    "sep line": "sep=;\nfile;tags\na.jpg;fox,deer\nb.jpg;Rötelmaus\n",
    "title": "Image, site and species\nFile:,survey\n\npath,tags\na.jpg,fox;deer\nb.jpg,Rötelmaus",
    "empty rows": "\n,\npath,tags\n\na.jpg,fox;deer\n , \nb.jpg,Rötelmaus\n,\n",
    "trailing commas": "path,tags,,\na.jpg,fox;deer;,,\nb.jpg,Rötelmaus,,\n",
    "padding": ' File Name , SPECIES \n a.jpg , " fox ; deer "\nb.jpg,Rötelmaus\xa0\n',
    "extra columns": ",split,tags,count,file\n0,test,fox;deer,1,a.jpg\n1,test,Rötelmaus,1,b.jpg",
    "old Mac line ends": "path,tags\ra.jpg,fox;deer\rb.jpg,Rötelmaus\r",
    "a line end in a cell": 'path,tags\na.jpg,"fox\ndeer"\nb.jpg,Rötelmaus\n',
    "a row for each tag": "image,label\na.jpg,fox\nb.jpg,Rötelmaus\na.jpg,deer\na.jpg,FOX\n",
    "numbered columns": "file,Species 1,Species 2\na.jpg,fox,deer\nb.jpg,Rötelmaus,\n",
    "no header": "a.jpg,fox;deer\nb.jpg,Rötelmaus\n",
    "a header in German": "Datei;Schlagwörter\na.jpg;fox,deer\nb.jpg;Rötelmaus\n",
    "two files joined": "path,tags\na.jpg,fox;deer\npath,tags\nb.jpg,Rötelmaus\n",
    "pandas' lists": "path,tags\na.jpg,\"['fox', 'deer']\"\nb.jpg,['Rötelmaus']\n",
    "crosses": "file,fox,deer,Rötelmaus\na.jpg,x,X,\nb.jpg,,,x\nTotal,1,1,1\n",
    "columns added to next.csv": "path,tags,fox,deer,Rötelmaus\na.jpg,,x,x,\nb.jpg,,,,x\n",
    "opened as one column": 'path,tags;\r\na.jpg,;"fox;deer"\r\nb.jpg,;Rötelmaus\r\n',
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", UNTIDY)
def test_an_untidy_table_gives_the_clean_result(read, name, encoding):
    labels = read(UNTIDY[name].encode(encoding))
    assert answers(labels) == CLEAN
    assert sorted(labels.tags) == ["Rötelmaus", "deer", "fox"]
    assert labels.implies_no
    assert labels.problems == []


@pytest.mark.parametrize(
    "name", ["bom.csv", "cp1252_semicolon.csv", "utf16_tab.txt", "sepline.csv"]
)
def test_samples(samples, name):
    expected = {"000123.jpg": {"Rötelmaus": True}, "b.jpg": {"None": True}}
    assert answers(read_labels(samples / "made" / name)) == expected


def test_corel5k_truth(data):
    labels = read_labels(data / "corel5k" / "truth.csv")
    assert len(labels.tags) == 260
    assert "path" in labels.tags
    assert labels.problems == []


def test_another_encoding_is_named(read):
    content = "path,tags\na.jpg,лиса\n".encode("cp1251")
    assert read(content, encoding="cp1251").tags == ["лиса"]
    assert answers(read(UNTIDY["clean"].encode("utf-8-sig"), encoding="utf-8-sig")) == CLEAN
    with pytest.raises(InputError, match="not text in utf-8"):
        read(content, encoding="utf-8")
    with pytest.raises(InputError, match="not text in klingon"):
        read(content, encoding="klingon")


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", "лиса ёж"),
        ("cp1253", "αλεπού"),
        ("gbk", "狐狸 狗 野猪"),
        ("big5", "狐狸 野豬"),
        ("shift_jis", "キツネ 鹿 狐 いのしし"),
        ("euc_kr", "여우 곰"),
        ("cp1250", "łoś"),
    ],
)
def test_another_alphabet_is_never_garbled(read, encoding, names):
    for name in names.split():
        content = f"path,tags\na.jpg,fox\nb.jpg,{name}\n".encode(encoding)
        with pytest.raises(InputError, match="--encoding"):
            read(content)
        assert read(content, encoding=encoding).tags == ["fox", name]
        assert read(f"path,tags\na.jpg,{name}\n", encoding=encoding).tags == [name]


@pytest.mark.parametrize("name", ["grün", "été", "лиса", "猫", "l’ours", "łoś"])
def test_one_legacy_row_in_utf8_is_refused(read, name):
    with pytest.raises(InputError, match="--encoding"):
        read(f"path,tags\na.jpg,{name}\n".encode() + "b.jpg,grün\n".encode("cp1252"))


def test_western_words_are_read_from_cp1252(read):
    names = "Größe|süß|créée|côté|à|où|ação|maçã|pää|jää|øy|å|¿qué?|ñu|«\xa0été\xa0»|„Übung“|5 m²"
    names += "|20 °C|Mentha×piperita|œuf|São João|ÉTÉ|Mª|5 €|1½|IRMÃ|Åland|l’été|ÄÄNI|SÜß|MAÇÃ"
    for name in names.split("|"):
        assert text.decode_text(f"a.jpg,{name}\r\n".encode("cp1252")) == f"a.jpg,{name}\r\n"


def test_a_column_of_species_speaks_for_all_tags_and_blank_is_none(read):
    rows = "a.jpg,fox\nb.jpg,Blank\nc.jpg,no_animal\nd.jpg,unknown\ne.jpg,(unsure)\n"
    labels = read(f"File,Species\n{rows}")
    assert labels.whole_vocabulary and labels.tags == ["fox"]
    assert [(row.path, row.none_apply) for row in labels.rows] == [
        ("a.jpg", False),
        ("b.jpg", True),
        ("c.jpg", True),
    ]
    assert read(f"File,Species\n{rows}", tag_names=["blank"]).tags == ["fox", "Blank"]
    others = read(f"path,tags\n{rows}")
    assert not others.whole_vocabulary and others.tags == ["fox", "Blank", "no_animal", "unknown"]


@pytest.mark.parametrize(
    "content",
    [
        "path,tags\na.jpg,['(none)']\nb.jpg,['fox']\n",
        '{"a.jpg": ["(none)"], "b.jpg": ["fox"], "c.jpg": [""]}',
        '{"a.jpg": {"(none)": true}, "b.jpg": {"fox": true, "(none)": false}}',
        "path,tag,answer\na.jpg,(none),yes\nb.jpg,fox,yes\nc.jpg,(none),no\n",
        "path,(none),fox\na.jpg,1,0\nb.jpg,0,1\n",
    ],
)
def test_none_is_never_a_tag(read, content):
    labels = read(content)
    assert labels.tags == ["fox"]
    assert {row.path: row.none_apply for row in labels.rows} == {"a.jpg": True, "b.jpg": False}


def test_a_blank_question_leaves_its_group_alone(read):
    known = ["scene|sea", "light|day", "light|night"]
    for options in {"vocabulary": known}, {"tag_names": known}:
        labels = read("path,scene,light\na.jpg,desert,\n", **options)
        assert (labels.one_of, labels.any_of) == (["scene"], [])
        given = labels.rows[0].answers
        assert [tag for tag in given if given[tag] is not None] == ["scene|desert"]
    assert given["light|day"] is None
    assert read("path,scene\na.jpg,sea;desert\n", vocabulary=known).any_of == ["scene"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("path,fox,deer\na.jpg,1,0\nb.jpg,0,1\nc.jpg,0.98,1e-09\n", "hold probabilities"),
        ("site,event,start,end,files,tag,given_by\nn,1,,,3,fox,person\n", "names no images"),
        ("folder,tag,images,count,low,high\nnorth,fox,18,6.2,5,8\n", "counts names no images"),
        ("path,cluster,name\na.jpg,1,beach\nb.jpg,2,owl\nc.jpg,2,owl\n", "fewtag's proposals"),
        ("path,score\na.jpg,1.7987\nb.jpg,-0.192\n", "cannot tell"),
    ],
)
def test_fewtags_tables_of_results_are_no_labels(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_table_of_clusters_gives_only_what_a_person_vouches_for(read):
    table = "path,cluster,name,tags\na.jpg,1,beach,\nb.jpg,2,owl,hawk\nc.jpg,2,owl,\n"
    assert [(x.path, x.answers) for x in read(table).rows] == [("b.jpg", {"hawk": True})]
    assert read(table, columns="tags=name").tags == ["beach", "owl"]


def test_a_failed_look_up_is_unlabelled(read):
    labels = read("file,Tierart\na.jpg,Reh\nb.jpg,#NV\nc.jpg,#REF!\nd.jpg,leer\n")
    assert answers(labels) == {"a.jpg": {"Reh": True}, "d.jpg": {}}
    assert [row.path for row in labels.blanks] == ["b.jpg", "c.jpg"]


def test_words_and_numbers_are_text(read):
    labels = read("file,tags\n000123,None;NA;2019;007\n000124,no\n")
    assert labels.tags == ["None", "NA", "2019", "007", "no"]
    assert labels.rows[0].path == "000123"


def test_spellings_of_a_tag_are_one_tag(read):
    labels = read("path,tags\na.jpg,Red Fox;Käse\nb.jpg,red  fox;Ka\u0308se\n")
    assert labels.tags == ["Red Fox", "Käse"]
    assert labels.rows[0].answers == labels.rows[1].answers


def test_a_bar_nests_unless_it_is_the_separator(read):
    content = 'path,tags\na.jpg,"animal | bird, small"\n'
    assert read(content).tags == ["animal|bird", "small"]
    assert read(content, separator="|").tags == ["animal", "bird, small"]


def test_a_known_tag_keeps_its_comma(read):
    labels = read('path,tags\na.jpg,"paris, france;fox,deer"\n', tag_names=["Paris, France"])
    assert labels.tags == ["paris, france", "fox", "deer"]


def test_suggestions_as_filled_in(read):
    labels = read("path;tags\r\na.jpg;fox\r\nb.jpg;\r\nc.jpg;(None)\r\nd.jpg\r\n".encode("cp1252"))
    assert [(row.path, row.answers, row.none_apply) for row in labels.rows] == [
        ("a.jpg", {"fox": True}, False),
        ("c.jpg", {}, True),
    ]
    assert labels.problems == []


def test_an_empty_cell_is_unknown_unless_the_column_holds_only_yeses(read):
    labels = read("file,fox,deer,owl\na.jpg,1,TRUE,x\nb.jpg,0.0,no,\nc.jpg,,?,\n")
    assert answers(labels) == {
        "a.jpg": {"fox": True, "deer": True, "owl": True},
        "b.jpg": {"fox": False, "deer": False},
        "c.jpg": {"fox": None, "deer": None},
    }


def test_pandas_leaves_the_column_of_paths_unnamed(read):
    labels = read(",fox\na.jpg,True\nb.jpg,False\n")
    assert answers(labels) == {"a.jpg": {"fox": True}, "b.jpg": {"fox": False}}


def test_a_row_of_unknowns_is_unlabelled(read):
    assert list(answers(read("file,fox\na.jpg,1\nb.jpg,0\nc.jpg,\n"))) == ["a.jpg", "b.jpg"]


@pytest.mark.parametrize("first", ["path", "file"])
@pytest.mark.parametrize("tag", ["path", "image", "label", "species", "folder"])
def test_a_tag_can_be_called_like_a_column(read, first, tag):
    labels = read(f"{first},sky,{tag}\n1001,1,0\n1002,0,1\n")
    assert answers(labels) == {"1001": {"sky": True, tag: False}, "1002": {"sky": False, tag: True}}


def test_bookkeeping_columns_are_no_tags_unless_known(read):
    content = "id,file,fox,checked,notes,owl\n0,a.jpg,1,yes,blurred,\n1,b.jpg,0,yes,,\n"
    assert read(content).tags == ["fox"]
    assert read(content, tag_names=["checked", "owl"]).tags == ["fox", "checked", "owl"]


def test_a_stray_value_is_listed_and_stays_unknown(read):
    labels = read("file,fox,owl\na.jpg,1,0\nb.jpg,maybe,1\n")
    assert answers(labels)["b.jpg"] == {"fox": None, "owl": True}
    assert reasons(labels) == [
        "row 3: 'maybe' under 'fox' is neither yes nor no, so it stays unknown"
    ]


def test_counts_are_yeses_for_known_tags(read):
    labels = read("file,deer\na.jpg,3\nb.jpg,0\nc.jpg,12\n", tag_names=["Deer"])
    assert [row.answers["deer"] for row in labels.rows] == [True, False, True]


def test_explicit_answers_imply_nothing_and_contradictions_are_listed(read):
    rows = ["a.jpg,fox,1", "a.jpg,owl,0", "a.jpg,fox,0", "a.jpg,fox,1", "b.jpg,fox,perhaps"]
    labels = read("\n".join(["file,tag,present", *rows]))
    assert answers(labels) == {"a.jpg": {"fox": None, "owl": False}}
    assert not labels.implies_no
    assert [reason[:22] for reason in reasons(labels)] == [
        "row 4: contradicts an ",
        "row 6: 'perhaps' is ne",
    ]


def test_tags_beat_none_and_the_clash_is_listed(read):
    labels = read("path,tags\na.jpg,(none)\na.jpg,fox\n")
    assert not labels.rows[0].none_apply
    assert reasons(labels)[0].startswith("row 3: one row gives it tags")


def test_a_row_with_another_delimiter_is_listed(read):
    labels = read('path,tags\na.jpg,fox\nb.jpg;owl\n"c.jpg,owl;fox"\n')
    assert [reason[:32] for reason in reasons(labels)] == [
        f"row {number}: the path and the tags are" for number in (3, 4)
    ]


def test_timelapse(read):
    labels = read(
        "RootFolder,File,RelativePath,DateTime,DeleteFlag,Empty,Species,Count\n"
        "Survey,IMG_1.JPG,North\\Cam1,2024-05-01 03:00:00,false,false,fox,1\n"
        "Survey,IMG_1.JPG,South\\Cam1,2024-05-01 04:00:00,false,true,,0\n"
        "Survey,IMG_2.JPG,,2024-05-01 05:00:00,false,false,deer,2\n"
        "Survey,IMG_3.JPG,,2024-05-01 06:00:00,false,false,,0\n"
    )
    assert [(row.path, row.answers, row.none_apply) for row in labels.rows] == [
        ("North\\Cam1/IMG_1.JPG", {"fox": True}, False),
        ("South\\Cam1/IMG_1.JPG", {}, True),
        ("IMG_2.JPG", {"deer": True}, False),
    ]


@pytest.mark.parametrize(
    "content",
    [
        "path,filename,tags\nsite,a,fox\n",
        "path,filename,tags\nsite/a,a,fox\n",
        "folder,file,tags\nsite/,a,fox\n",
        "folder,file,tags\nother,site/a,fox\n",
    ],
)
def test_a_path_over_two_columns(read, content):
    assert read(content).rows[0].path == "site/a"


def test_bad_rows_are_listed_with_their_number(read):
    labels = read("Title\n\npath,tags,notes\n,fox,\na.jpg,fox,deer,blurred\nb.jpg,owl,\n")
    assert answers(labels) == {"b.jpg": {"owl": True}}
    assert [reason[:29] for reason in reasons(labels)] == [
        "row 4: the row names no image",
        "row 5: the row has more cells",
    ]


BOXES = (
    "path;xmin;ymin;xmax;ymax;tags\n"
    "a.jpg;-2;0,4;10,6;20;fox\na.jpg;5;5;9;9;\na.jpg;;;;;owl\n"
    "b.jpg;5;5;5;9;fox\nb.jpg;0;0;wide;9;fox\nb.jpg;0,1;0,1;0,5;0,5;fox\nb.jpg;0;0;1.300;9;fox\n"
)


def test_boxes(read):
    labels = read(BOXES)
    assert [(row.box, row.answers) for row in labels.rows] == [
        (Box(-2, 0, 11, 20), {"fox": True}),
        (None, {"owl": True}),
    ]
    causes = ["row 5: the box 5,5,5,9 is empty", "not a coordinate", "fractions", "ambiguous"]
    assert all(cause in reason for cause, reason in zip(causes, reasons(labels), strict=True))


def test_an_image_whose_rows_give_no_region_is_empty(read):
    rows = ["a.jpg,0,0,5,5,90%", "a.jpg,,,,,", "b.jpg,,,,,", "c.jpg,NA,NA,NA,NA,NA"]
    rows += ["d.jpg,0,0,5,5,10%", "e.jpg,0,0,5,x,90%"]
    text = "\n".join(["path,xmin,ymin,xmax,ymax,confidence", *rows])
    regions = read(text, read_regions, min_confidence=0.5)
    assert [row.path for row in regions.rows] == ["a.jpg"]
    assert [row.path for row in regions.blanks] == ["b.jpg", "c.jpg", "d.jpg"]
    assert [problem.path for problem in regions.problems] == ["e.jpg"]


def test_a_detectors_boxes_in_a_clip_are_one_region_for_each_category(read):
    found = [
        {"category": kind, "conf": 0.9, "bbox": [x, 0.25, 0.25, 0.5], "frame_number": frame}
        for kind, x, frame in (("1", 0, 0), ("1", 0.25, 30), ("2", 0.75, 30))
    ]
    regions = read(json.dumps({"images": [{"file": "a.avi", "detections": found}]}), read_regions)
    assert [row.area for row in regions.rows] == [(0, 0.25, 0.5, 0.75), (0.75, 0.25, 1, 0.75)]


def test_regions_need_no_labels(read):
    regions = read(BOXES, read_regions)
    assert [row.box for row in regions.rows] == [Box(-2, 0, 11, 20), Box(5, 5, 9, 9)]
    assert not regions.blanks and "no box" not in str(reasons(regions))
    assert len(read("file,x1,y1,x2,y2\na.jpg,0,0,5,5\n", read_regions).rows) == 1
    with pytest.raises(InputError, match="no box in it"):
        read("path,tags\na.jpg,fox\n", read_regions)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("a.jpg,1,0\nb.jpg,0,1\n", "it needs a header"),
        ("a.jpg,10,20,30,40,fox\n", "it needs a header"),
        ("a.jpg\nb.jpg\n", "no table of labels"),
        ("path,notes,size\na.jpg,blurred,1.5\n", "cannot tell which of the columns"),
        ("path,fox,owl\na.jpg,0.91,0.02\n", "hold probabilities"),
        ('path,tags\na.jpg,fox\nb.jpg,"owl\nc.jpg,deer\n', "row 3: a quotation mark is not closed"),
        ("path,xmin,ymin,xmax,tags\na.jpg,1,2,3,fox\n", "lack the column ymax"),
        (b"\xff\xd8\xff\xe0\x00\x10JFIF\x00", "not text"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "save it as plain xlsx"),
        (b"PK\x03\x04 cut short", "not a readable xlsx"),
        ("path,tags\na.jpg," + "x" * 1001, "row 2: the tag .* over the limit"),
        ("path,tags\na.jpg," + "a|" * 40, "32 levels"),
        ("path,tags\na.jpg," + "a;" * 70_000, "row 2: a cell is longer"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_refusal_is_one_line_that_names_file_and_cause(read, content, message):
    with pytest.raises(InputError, match=rf"labels\.csv: .*{message}") as refusal:
        read(content)
    assert "\n" not in str(refusal.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"nothing\.csv: cannot be read"):
        read_labels(tmp_path / "nothing.csv")


def test_the_number_of_tags_is_limited(read):
    rows = "".join(f"a.jpg,tag {number}\n" for number in range(MAX_TAGS + 5))
    with pytest.raises(InputError, match=f"row {MAX_TAGS + 2}: more than the limit"):
        read("path,tags\n" + rows)


def test_the_size_is_limited(read, monkeypatch):
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read("path,tags\na.jpg,fox\n")


@pytest.mark.skipif(not Path("/dev/zero").exists(), reason="no endless file here")
def test_an_endless_file_is_refused(monkeypatch):
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        read_labels(Path("/dev/zero"))


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


@pytest.mark.parametrize(
    "rows",
    [
        [
            ["Survey"],
            [],
            [None, "File", "Tags"],
            [None, "a.jpg", "fox;deer"],
            [3, "b.jpg", "Rötelmaus"],
        ],
        [["file", "tag"], ["a.jpg", "fox"], ["a.jpg", "deer"], ["b.jpg", "Rötelmaus"]],
        [["file", "fox", "deer", "Rötelmaus"], ["a.jpg", True, 1.0], ["b.jpg", None, None, "x"]],
    ],
)
def test_xlsx_in_each_shape(tmp_path, rows):
    workbook(notes=[["Read me"], ["name", "phone"], ["Ann", 5]], data=rows).save(
        tmp_path / "a.xlsx"
    )
    labels = read_labels(tmp_path / "a.xlsx")
    assert answers(labels) == CLEAN
    assert labels.problems == []


def test_xlsx_numbers_dates_merged_cells_and_sheets(tmp_path):
    book = workbook(
        north=[["file", "tags"], ["000123", 2019], [None, datetime.date(2020, 1, 2)]],
        south=[["file", "tags"], [None, "owl"], [17, "fox"]],
        old=[["file", "tags"], ["z.jpg", "stale"]],
    )
    book["north"].merge_cells("A2:A3")
    book["old"].sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    labels = read_labels(tmp_path / "a.xlsx")
    assert answers(labels) == {"000123": {"2019": True, "2020-01-02": True}, "17": {"fox": True}}
    assert reasons(labels) == ["sheet south, row 2: the row names no image"]


def test_a_stray_cell_far_away_is_refused(tmp_path):
    book = workbook(data=[["file", "tags"], ["a.jpg", "fox"]])
    book["data"]["XFD1048576"] = "oops"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="stray cell"):
        read_labels(tmp_path / "a.xlsx")


def test_the_size_limit_counts_an_xlsx_unpacked(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 100_000)
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(InputError, match="larger than the limit"):
        read_labels(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    "table",
    [
        "Datei;Art;Anzahl\na.jpg;fox;1\nb.jpg;deer;1\nc.jpg;deer;3\n",
        "file,animal,how many\na.jpg,fox,1\nb.jpg,deer,\nc.jpg,deer,2\nd.jpg,(none),0\n",
        "file,fox,deer\na.jpg,X,-\nb.jpg,-,X\nc.jpg,-,X\n",
        "path,tags,fox,deer\na.jpg,,x,\nb.jpg,,,x\nc.jpg,,,x\nd.jpg,(none),,\n",
        "file,species,seen\na.jpg,fox,yes\nb.jpg,fox,no\nb.jpg,deer,yes\nc.jpg,deer,yes\n",
    ],
    ids=["counts", "counts with gaps", "dashes", "marks added to suggestions", "seen or not"],
)
def test_columns_that_could_be_mistaken_for_one_another(read, table):
    labels = read(table)
    yeses = {(row.path, tag) for row in labels.rows for tag, yes in row.answers.items() if yes}
    assert yeses == {("a.jpg", "fox"), ("b.jpg", "deer"), ("c.jpg", "deer")}
    assert labels.problems == []


def test_a_row_with_an_empty_answer_is_listed(read):
    assert reasons(read("file,species,value\na.jpg,fox,\nb.jpg,fox,1\n")) == [
        "row 2: its answer is empty"
    ]


@pytest.mark.parametrize(
    ("record", "answers"),
    [
        ('"tag": "fox", "answer": false', {"fox": False}),
        ('"tags": {"fox": true, "deer": false}, "seen": true', {"fox": True, "deer": False}),
        ('"tags": ["cup"], "value": 0', {"cup": True}),
        ('"tag": "fox", "value": null', {"fox": True}),
        ('"tag": "fox", "detected": "2024-05-01"', {"fox": True}),
    ],
)
def test_only_a_record_for_one_tag_has_an_answer_beside_it(read, record, answers):
    (row,) = read(f'{{"path": "a.jpg", {record}}}\n').rows
    assert row.answers == answers


@pytest.mark.parametrize("mark", ["  ", " ", ","])
@pytest.mark.parametrize("order", [1, -1])
def test_numbers_beside_words_without_a_header_are_asked_about(tmp_path, mark, order):
    rows = {"a.png": ["1.0", "mono"], "b.png": ["0.3333", "poly"]}
    path = tmp_path / "labels.csv"
    path.write_text("\n".join(mark.join([x, *cells[::order]]) for x, cells in rows.items()))
    with pytest.raises(InputError, match="needs a header to say which of its 3 columns"):
        read_labels(path)
    labels = read_labels(path, columns=f"tags={3 if order == 1 else 2}")
    assert [list(row.answers) for row in labels.rows] == [["mono"], ["poly"]]
