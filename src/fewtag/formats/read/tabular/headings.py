"""The names that people give to columns, and to the keys of JSON records."""

import re
from collections.abc import Iterable

from fewtag.core.records import Box
from fewtag.images.kinds import IMAGES

# Within a tuple, the earlier name wins.
PATH = (
    *("path", "filepath", "imagepath", "imgpath", "relativepath", "fullpath", "sourcefile"),
    *("file", "filename", "image", "imagefile", "imagename", "imagefilename", "img", "imgname"),
    *("photo", "picture", "paths", "files", "filenames", "images", "photos", "fname"),
)
VAGUE_PATH = ("imageid", "photoid", "name", "id", "url", "imageurl", "mediaid")
FOLDER = ("relativepath", "path", "folder", "subfolder", "directory", "dir", "folderpath")
TAGS = ("tags", "tag", "keywords", "keyword", "labels", "label", "species")
VAGUE_TAGS = (
    *("hierarchicalsubject", "subject", "class", "classes", "classname", "labelname", "category"),
    *("categories", "commonname", "scientificname", "speciesname", "attributes", "genres", "genre"),
)
ANSWER = ("answer", "present", "presence", "value", "applies", "seen", "detected")
NOTHING_IN_IT = ("empty", "blank")
CORNERS = (Box._fields, ("x1", "y1", "x2", "y2"), ("left", "top", "right", "bottom"))
GIVEN_BY = "givenby"
RANDOM = "random"
PARTIAL = "partial"
CHOSEN = "chosen"
# These can hold only ones and zeros, or be the only other column, and still be no tags.
BOOKKEEPING = frozenset(
    (
        *("id", "index", "no", "nr", "number", "row", "count", "n", "total"),
        *("split", "fold", "set", "istest", "istrain", "isvalid", "width", "height", "rating"),
        *("note", "notes", "comment", "comments", "remarks", "caption", "description", "title"),
        *("date", "time", "datetime", "timestamp", "cameraid", "site", "siteid", "deploymentid"),
        *("checked", "reviewed", "verified", "done", "deleteflag", "imagequality", "rootfolder"),
        *("confidence", "score", "source", "annotator", "observer", "answer", RANDOM, GIVEN_BY),
    )
)

_EXTENSION = rf"\.({'|'.join(sorted(IMAGES))})"
_IMAGE_NAME = re.compile(rf"{_EXTENSION}\s*$", re.I)
_IMAGE_NAME_AND_MORE = re.compile(rf"{_EXTENSION}[,;|\s]+[^,;|\s]", re.I)


def heading(text: str) -> str:
    """`File Name` and `file_name` both give `filename`."""
    return "".join(filter(str.isalnum, text.casefold().replace("(s)", "")))


def unnumbered(name: str) -> str:
    """`species2` gives `species`."""
    return name.rstrip("0123456789")


def is_image_name(text: str) -> bool:
    """Whether a cell ends like the name of an image file."""
    return _IMAGE_NAME.search(text) is not None


def is_image_name_and_more(text: str) -> bool:
    """Whether a cell holds a whole row, as when that row has another delimiter."""
    return not is_image_name(text) and _IMAGE_NAME_AND_MORE.search(text) is not None


def is_label_studio_summary(names: Iterable[str]) -> bool:
    """Whether these are the fields of its CSV or JSON-MIN, where labels are fragments of JSON."""
    return {"annotationid", "leadtime"}.issubset(names)
