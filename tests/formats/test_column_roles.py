"""Which column serves as what: the right reading, or a refusal whose flag gives it."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest

from fewtag.core.errors import InputError
from fewtag.formats.read.sources.label_files import labels_from_rows, read_labels, read_regions


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "labels").write_text(text.replace(" / ", "\n"), encoding="utf-8")
        return read_labels(tmp_path / "labels", **options)

    return read


def said(labels):
    """Each row as text: `fox` for a yes, `-fox` for an explicit no, `?fox` for unknown."""
    signs = {True: "", False: "-", None: "?"}
    return [" ".join(signs[value] + tag for tag, value in r.answers.items()) for r in labels.rows]


READINGS = {
    "a confidence of 0": (
        "ImageID,Source,LabelName,Confidence / a,crowd,Fox,1 / a,crowd,Owl,0 / b,crowd,Fox,0.0",
        ["Fox -Owl", "-Fox"],
    ),
    "that among a machine's rows": (
        "file,source,label,score / a,machine,fox,0.7 / b,human,fox,0 / c,human,owl,1",
        ["-fox", "owl"],
    ),
    "a person's certainty": ("file,species,confidence / a.jpg,fox,3 / b.jpg,owl,5", ["fox", "owl"]),
    "1 and -1": ("image_id,Wet,Cold / a.jpg,1,-1 / b.jpg,-1,-1", ["Wet -Cold", "-Wet -Cold"]),
    "-1 beside 0": ("file,wet,cold / a.jpg,1,-1 / b.jpg,0,1", ["wet ?cold", "-wet cold"]),
    "-1 as an answer": ("file,tag,value / a.jpg,fox,1 / a.jpg,owl,-1", ["fox -owl"]),
    "counts": (
        "file,deer,elk / a.jpg,3,0 / b.jpg,0,2 / c.jpg,12,1",
        ["deer -elk", "-deer elk", "deer elk"],
    ),
    "grades": (
        "Image name,Lesion grade,Swelling severity ,, / a,0,0,, / b,2,,, / c,4.0,2,,",
        [
            "Lesion grade|0 Swelling severity|0",
            "Lesion grade|2 ?Swelling severity ?Swelling severity|0 ?Swelling severity|2",
            "Lesion grade|4 Swelling severity|2",
        ],
    ),
    "grades from 1, beside marks": (
        "file,high_grade,RustScore / a.jpg,1,3 / b.jpg,0,1",
        ["RustScore|3 high_grade", "RustScore|1 -high_grade"],
    ),
    "grades with a stray cell": (
        "file,grade,stage / a.jpg,#REF!,2 / b.jpg,2,2",
        ["?grade ?grade|2 stage|2", "grade|2 stage|2"],
    ),
    "a status": ("file,class,status / a.jpg,fox,validated / b.jpg,owl,predicted", ["fox"]),
    "counts with gaps": ("file,deer,elk / a.jpg,3, / b.jpg,,2", ["deer", "elk"]),
    "Timelapse's one counter": (
        "File,DeleteFlag,Deer / a.jpg,false,2 / b.jpg,false,0",
        ["Deer", "-Deer"],
    ),
    "classes from pandas": (
        "file,label / a.jpg,3.0 / b.jpg,-1.0 / c.jpg,3 / d.jpg,nan / e.jpg,0.0",
        ["3", "3", "0"],
    ),
    "-1 among names": ("file,class / a.jpg,fox / b.jpg,-1", ["fox"]),
    "a class by number and name": (
        "file,label,class_name / a.jpg,0,fox / b.jpg,1,owl",
        ["fox", "owl"],
    ),
    "one question": ("file,label / a.jpg,Yes / b.jpg,No", ["label", "-label"]),
    "numbered marks": (
        "file,label1,label2 / a.jpg,1,0 / b.jpg,0,1",
        ["label1 -label2", "-label1 label2"],
    ),
    "findings beside patients": (
        "Image Index,Finding Labels,Visit #,Patient Age,Sex,View"
        " / a.png,Mass,0,58,M,PA / b.png,Edema,1,41,F,AP",
        ["Mass", "Edema"],
    ),
    "an epithet": (
        "file,genus,species / a.jpg,Ursus,americanus / b.jpg,Lepus,americanus / c.jpg,Lynx,",
        ["Ursus americanus", "Lepus americanus", "Lynx"],
    ),
    "names with spaces": (
        "file,species / a.jpg,red fox / b.jpg,fox / c.jpg,red deer / d.jpg,deer",
        ["red fox", "fox", "red deer", "deer"],
    ),
    "a list of class numbers": ('file,labels / a.jpg,"[3, 17]" / b.jpg,[5]', ["3 17", "5"]),
    "Hugging Face's records": (
        '{"file_name": "a.jpg", "id": 7, "wet": true}'
        ' / {"file_name": "b.jpg", "id": 8, "wet": false}',
        ["wet", "-wet"],
    ),
    "Create ML's classes": ('[{"image": "a.jpg", "annotations": ["fox", "a;b"]}]', ["fox a;b"]),
    "a list parted by spaces": ("a.jpg 3 / b.jpg red fox", ["3", "red fox"]),
    "CelebA's list": ("2 / Wet Cold / a.jpg  1 -1 / b.jpg -1  1", ["Wet -Cold", "-Wet Cold"]),
    "a score beside predictions": (
        "file,label,pred,score / a.jpg,fox,owl,0 / b.jpg,owl,owl,1",
        ["fox", "owl"],
    ),
    "epithets among whole names": (
        "file,genus,species / a.jpg,Sus,scrofa / b.jpg,Lynx,Lynx rufus / c.jpg,NA,NA",
        ["Sus scrofa", "Lynx rufus"],
    ),
    "tags by path": ('{"a.jpg": ["fox"], "b.jpg": "owl"}', ["fox", "owl"]),
}


@pytest.mark.parametrize("name", READINGS)
def test_a_table_with_one_plausible_reading(read, name):
    text, expected = READINGS[name]
    assert said(read(text)) == expected


DOUBTS = {
    "a model's scores": (
        "file,label,confidence / a.jpg,fox,0.93 / b.jpg,owl,0.1",
        [["fox", "owl"]],
    ),
    "predictions": ("file,prediction / a.jpg,fox", [["fox"]]),
    "marks for one tag": (
        "file,tag,ok / a.jpg,fox,1 / b.jpg,fox,0",
        [["fox", "-fox"], ["fox", "fox"]],
    ),
    "classes or counts": (
        "file,grade / a.jpg,0 / b.jpg,3",
        [["0", "3"], ["-grade", "grade"]],
    ),
    "grades or counts": (
        "file,wet,rust,scab / a.jpg,1,2,1 / b.jpg,0,0,3",
        [["rust|2 scab|1 wet", "rust|0 scab|3 -wet"], ["wet rust scab", "-wet -rust scab"]],
    ),
    "a count of 0": (
        "file,species,count / a.jpg,fox,2 / b.jpg,fox,0",
        [["fox", "-fox"], ["fox", "fox"]],
    ),
    "marks that differ within an image": (
        "file,tag,ok / a.jpg,fox,yes / a.jpg,owl,no",
        [["fox -owl"], ["fox owl"]],
    ),
    "spaces": (
        "file,labels / a.jpg,rust / b.jpg,scab / c.jpg,rust scab",
        [["rust", "scab", "rust scab"]] * 2,
    ),
    "bars": (
        "file,labels / a.jpg,Mass|Edema / b.jpg,Edema|Hernia",
        [["Mass Edema", "Edema Hernia"], ["Mass|Edema", "Edema|Hernia"]],
    ),
    "patients": (
        "Path,Sex,Age,Lung Opacity / a.jpg,F,68,1.0 / b.jpg,M,87,0.0",
        [["Lung Opacity", "-Lung Opacity"]],
    ),
    "grades beside marks": ("file,fox,stars / a.jpg,1,3 / b.jpg,0,2", [["fox", "-fox"]]),
    "words beside measurements": (
        "file,organ,weight,outcome / a.jpg,lung,71.5,benign / b.jpg,skin,80.25,malignant",
        [["organ|lung outcome|benign", "organ|skin outcome|malignant"]],
    ),
    "prose": (
        "file,text / a.jpg,a fox that runs across a field",
        [["a fox that runs across a field"]],
    ),
}


@pytest.mark.parametrize("name", DOUBTS)
def test_a_doubt_is_refused_with_the_flags_that_settle_it(read, name):
    text, readings = DOUBTS[name]
    with pytest.raises(InputError) as refusal:
        read(text)
    flags = re.findall(r'--(?:columns|separator) (?:"[^"]*"|[^\s)]+)', str(refusal.value))
    settled = [read(text, **{flag[2:]: value}) for flag, value in map(shlex.split, flags)]
    assert list(map(said, settled)) == readings


@pytest.mark.parametrize(
    "cells",
    [
        "haze primary / clear primary / clear primary road",
        "16 0 / 7 / 7 1",
        "dry_leaf scab / rust",
        "cat dog / dog owl / cat owl",
    ],
)
def test_tags_parted_by_spaces_are_never_one_tag_unasked(read, cells):
    text = "file,tags / " + " / ".join(f"{n}.jpg,{x}" for n, x in enumerate(cells.split(" / ")))
    with pytest.raises(InputError, match='--separator " "'):
        read(text)
    assert set(read(text, separator=" ").tags) == set(cells.split()) - {"/"}
    assert read(text, vocabulary=cells.split(" / ")).tags == cells.split(" / ")


@pytest.mark.parametrize(
    "text",
    [
        "a.jpg\t1,0,0 / b.jpg\t0,1,1",
        "a.jpg,1,0,0 / b.jpg,0,1,1",
        "a.jpg 1 0 0 / b.jpg 0 1 1",
        "file,labels / a.jpg,1,0,0 / b.jpg,0,1,1",
        "file,target / a.jpg,[1. 0. 0.] / b.jpg,[0. 1. 1.]",
        "file,label / a.jpg,100 / b.jpg,011",
        '{"file": "a.jpg", "labels": [1, 0, 0]} / {"file": "b.jpg", "labels": [0, 1, 1]}',
        json.dumps(
            [
                {"path": "a.jpg", "tags": [True, False, False]},
                {"path": "b.jpg", "tags": [False, True, True]},
            ]
        ),
    ],
)
def test_a_vector_answers_for_the_listed_tags_or_is_refused(read, text):
    assert said(read(text, tag_names=["fox", "owl", "elk"])) == ["fox -owl -elk", "-fox owl elk"]
    with pytest.raises(InputError, match=r"answers for 3 tags.* it names 2"):
        read(text, tag_names=["fox", "owl"])


def test_a_later_round_of_grades_may_have_only_0_and_1(read):
    known = ["rust", "rust|0", "rust|3"]
    assert said(read("file,rust / a.jpg,1 / b.jpg,0", vocabulary=known)) == ["rust|1", "rust|0"]
    assert said(read("file,rust / a.jpg,2 / b.jpg,0", vocabulary=known)) == ["rust|2", "rust|0"]


def test_columns_of_words_are_groups(read):
    labels = read("path,scene,light,wet / a.jpg,desert,day,no / b.jpg,sea,,yes / c.jpg,sea,night,")
    assert said(labels) == [
        "scene|desert light|day -wet",
        "scene|sea ?light ?light|day ?light|night wet",
        "scene|sea light|night ?wet",
    ]
    assert labels.one_of == ["scene", "light"]
    assert read("path,scene,light / a.jpg,sea;hill,day").one_of == ["light"]


def test_the_reading_names_every_column(read):
    labels = read("Folder,File,Species,Seen,Weather,Empty / north,a.jpg,fox,x,rain,no")
    assert labels.reading == (
        "images in 'Folder', 'File'; tags in 'Species'; yes or no in 'Seen'; "
        "none of the tags in 'Empty'; not used: 'Weather'"
    )


GERMAN = "Bericht / Ordner;Bild;Tier 1;Tier 2;da;l;o;r;u / nord;17;Fuchs;Reh;ja;1;2;30;40"


@pytest.mark.parametrize(
    "columns",
    [
        "path=bild,folder=Ordner,tags=Tier 1, tags=Tier 2,answer=da,xmin=l,ymin=o,xmax=r,ymax=u",
        "path=Bild,folder=1,tags=Tier 1,Tier 2,answer=5,xmin=6,ymin=7,xmax=8,ymax=9",
        {"path": "Bild", "folder": "Ordner", "tags": ["Tier 1", "Tier 2"], "answer": "da"}
        | {"xmin": "l", "ymin": "o", "xmax": "r", "ymax": "u"},
    ],
)
def test_the_user_names_the_roles(read, tmp_path, columns):
    (row,) = read(GERMAN, columns=columns).rows
    assert (row.path, row.answers, row.box) == (
        "nord/17",
        {"Fuchs": True, "Reh": True},
        (1, 2, 30, 40),
    )
    assert read_regions(tmp_path / "labels", columns=columns).rows[0].box == row.box


def test_a_role_can_be_turned_off(read):
    assert said(read("file,tag,value / a.jpg,cup,0", columns="answer=")) == ["cup"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("tags", "ROLE=HEADING"),
        ("label=tags", "no role 'label'"),
        ("path=file,path=tags", "only tags and grades may repeat"),
        ("path=file,tags=file", "'file' twice"),
        ("xmin=file", "all four"),
        ("tags=species", "its columns are 'file', 'tags'"),
    ],
)
def test_wrong_roles_are_refused(read, columns, message):
    with pytest.raises(InputError, match=message):
        read("file,tags / a.jpg,fox", columns=columns)


def test_a_table_in_memory_is_read_as_its_file_is(read):
    frame = pd.DataFrame(
        {
            "file": ["a.jpg", "b.jpg", "c.jpg"],
            "scene": ["sea", None, "hill"],
            "wet": pd.array([True, pd.NA, False]),
            "foxes": [1.0, np.nan, 0.0],
        }
    )
    in_memory = labels_from_rows(frame.columns, frame.itertuples(index=False))
    assert (
        said(in_memory)
        == said(read(frame.to_csv(index=False)))
        == ["scene|sea wet foxes", "scene|hill -wet -foxes"]
    )
    assert [row.path for row in in_memory.blanks] == ["b.jpg"]
    lists = labels_from_rows(["path", "tags"], [("a.jpg", np.array(["x, y", "z"])), ("b.jpg", [])])
    assert said(lists) == ["x, y z", ""]
