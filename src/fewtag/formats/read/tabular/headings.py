"""The names that people give to columns, and to the keys of JSON records."""

import re

from fewtag.core.records import Box
from fewtag.images.kinds import IMAGES

# Within a tuple, the earlier name wins.
PATH = (
    *("path", "filepath", "imagepath", "imgpath", "relativepath", "fullpath", "sourcefile"),
    *("file", "filename", "image", "imagefile", "imagename", "imagefilename", "img", "imgname"),
    *("photo", "picture", "paths", "files", "filenames", "images", "photos", "fname"),
    "imgfilename",
)
VAGUE_PATH = (
    *("imageid", "photoid", "imageindex", "fileid", "idcode", "name", "id", "url", "imageurl"),
    *("mediaid", "objectid"),
)
FOLDER = ("relativepath", "path", "folder", "subfolder", "directory", "dir", "folderpath")
TAGS = ("tags", "tag", "keywords", "keyword", "labels", "label", "species")
VAGUE_TAGS = (
    *("hierarchicalsubject", "subject", "commonname", "scientificname", "speciesname"),
    *("classname", "labelname", "categoryname", "class", "classes", "category", "categories"),
    *("attributes", "genres", "genre", "specificepithet", "annotations", "annotation"),
    *("classid", "labelid", "categoryid"),
)
EPITHET = ("species", "specificepithet")
ANSWER = (
    *("answer", "present", "ispresent", "presence", "value", "applies", "seen", "detected"),
    *("positive", "ispositive", "correct", "iscorrect"),
)
NOTHING_IN_IT = ("empty", "blank", "isempty", "isblank")
CORNERS = (
    Box._fields,
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
    ("bboxleft", "bboxtop", "bboxright", "bboxbottom"),
)
CONFIDENCE = ("confidence", "conf", "score", "probability", "prob", "predictionscore")
VERIFIED = ("humanverified", "verified", "manuallychecked", "checked", "reviewed", "validated")
COUNT = ("count", "n", "number", "total", "quantity", "individuals", "numberofobjects")
GIVEN_BY, RANDOM, PARTIAL, CHOSEN = "givenby", "random", "partial", "chosen"
GIVERS = (GIVEN_BY, "identifiedby", "classifiedby", "classificationmethod", "annotator", "source")
STATUS = ("status", "annotationstatus", "labelstatus", "validationstatus")
RESERVED = frozenset(("answer", "source", "confidence", "digest", GIVEN_BY, RANDOM))
"""The columns of fewtag's own files, which keep their role even if a tag has the same name."""

_SPECIES = (
    *("commonname", "scientificname", "specificepithet", "latinname", "taxon", "animal"),
    *("tierart", "espèce", "espece", "especie", "espécie", "specie", "soort"),
)
# These say where a picture came from, or how far the work has got. They are no tags.
_BOOKKEEPING = frozenset(
    (
        *("index", "no", "nr", "row", "split", "fold", "set", "kfold"),
        *("istest", "istrain", "isval", "isvalid"),
        *("width", "height", "rating", "note", "notes", "comment", "comments", "remarks"),
        *("caption", "description", "title", "date", "time", "datetime", "timestamp"),
        *("camera", "cameraid", "site", "siteid", "station", "deployment", "deploymentid"),
        *("latitude", "longitude", "temperature", "make", "model", "licence", "license"),
        *("done", "deleteflag", "imagequality", "rootfolder", "observer", "photographer", "author"),
        *RESERVED,
        *(*CONFIDENCE, *VERIFIED, *COUNT, *GIVERS),
    )
)
_PERSONAL = frozenset(
    (
        *("patient", "participant", "subjectid", "studyid", "caseid"),
        *("age", "sex", "gender", "race", "ethnicity", "birth", "dob"),
    )
)
_GRADES = frozenset(
    (
        *("grade", "grades", "grading", "severity", "stage", "score", "level", "degree", "risk"),
        *("rating", "quality", "scale", "rank", "class", "category", "type", "intensity"),
    )
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")

EXTENSION = rf"\.({'|'.join(sorted(IMAGES))})"
_IMAGE_NAME = re.compile(rf"{EXTENSION}\s*$", re.I)
_IMAGE_NAME_AND_MORE = re.compile(rf"{EXTENSION}[,;|\s]+[^,;|\s]", re.I)


def heading(text: str) -> str:
    """`File Name` and `file_name` both give `filename`."""
    return "".join(filter(str.isalnum, text.casefold().replace("(s)", "")))


def unnumbered(name: str) -> str:
    """`species2` gives `species`."""
    return name.rstrip("0123456789")


def ends_like_tags(title: str) -> bool:
    """Whether a heading says that its cells are tags, as `Finding Labels` does."""
    return heading(title) in VAGUE_TAGS or any(word in TAGS for word in _words(title)[-1:])


def is_species(title: str) -> bool:
    return "species" in _words(title) or unnumbered(heading(title)) in _SPECIES


def is_bookkeeping(title: str) -> bool:
    words = _words(title)
    return heading(title) in _BOOKKEEPING or words[-1:] == ["id"] or words == ["unnamed"]


def is_personal(title: str) -> bool:
    return not _PERSONAL.isdisjoint((*_words(title), heading(title)))


def is_grade(title: str) -> bool:
    """Whether numbers under this heading are steps of a scale, or classes, and count nothing."""
    words = _words(title)
    return not _GRADES.isdisjoint(words) and set(COUNT).isdisjoint(words)


def is_prediction(title: str) -> bool:
    return any(word == "pred" or word.startswith("predict") for word in _words(title))


def is_image_name(text: str) -> bool:
    """Whether a cell ends like the name of an image file."""
    return _IMAGE_NAME.search(text) is not None


def is_image_name_and_more(text: str) -> bool:
    """Whether a cell holds a whole row, as when that row has another delimiter."""
    return not is_image_name(text) and _IMAGE_NAME_AND_MORE.search(text) is not None


def _words(title: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(title)]
