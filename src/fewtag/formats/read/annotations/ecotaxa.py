"""EcoTaxa's tables of plankton: a row for each image, whose category counts if validated."""

import posixpath
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from fewtag.core.errors import InputError
from fewtag.core.records import LabelRow
from fewtag.core.tags import LEVEL_SEPARATOR, tag_key
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.options import ReadOptions, columns_flag
from fewtag.formats.read.refusals import MissingColumnError, quoted
from fewtag.formats.read.tabular.headings import heading
from fewtag.formats.read.tabular.sheets import Sheet

_STATUS = "object_annotation_status"
_STATUSES = {"validated", "predicted", "dubious", "unclassified", "v", "p", "d", ""}
_USUAL = {
    "path": ("img_file_name", "object_id"),
    "tags": ("object_annotation_category", "object_annotation_hierarchy"),
}
_HIERARCHY, _PARENT = heading(_USUAL["tags"][1]), heading("object_annotation_parent_category")


def is_ecotaxa(sheet: Sheet) -> bool:
    return not set(map(heading, sheet.header.cells)).isdisjoint(map(heading, _USUAL["tags"]))


def is_table(path: Path) -> bool:
    """Whether a file is named as EcoTaxa requires."""
    return path.name.casefold().startswith("ecotaxa") and path.suffix.casefold() == ".tsv"


def homonyms(sheets: Iterable[Sheet]) -> set[str]:
    """The categories that lie under several parents. Newer tables name the parent themselves."""
    category = heading(_USUAL["tags"][0])
    pairs = {(x[category], _parent(x)) for sheet in sheets for _, x in sheet.records()}
    counts = Counter(name for name, parent in pairs if parent and "<" not in name)
    return {name for name, count in counts.items() if count > 1}


def _parent(fields: Mapping[str, str]) -> str:
    above = fields[_HIERARCHY].rpartition(">")[0]
    return fields[_PARENT] or above.rpartition(">")[2]


def read_ecotaxa(
    sheet: Sheet,
    builder: LabelSetBuilder,
    options: ReadOptions,
    shared: Container[str],
    subfolder: str = "",
) -> None:
    """`shared` are the `homonyms`. An archive's paths start in the `subfolder` of each table."""
    images, tags = (_column(sheet, options, role) for role in _USUAL)
    has_status = heading(_STATUS) in map(heading, sheet.header.cells)
    if not (has_status or "tags" in options.roles):
        raise InputError(
            f"without the column {_STATUS}, a person's categories cannot be told from predicted "
            f"ones. If a person has checked every row, pass {columns_flag(('tags', tags))}"
        )
    rows = " of the validated rows" if has_status else ""
    builder.describe(f"EcoTaxa, with images in {images!r} and tags in {tags!r}{rows}", instead=True)
    builder.whole_vocabulary = True
    keys = heading(images), heading(tags), heading(_STATUS)
    for place, fields in sheet.records():
        name, category, status = (fields[key] for key in keys)
        path, status = posixpath.join(subfolder, name), status.casefold()
        place = f"{subfolder}, {place}" if subfolder else place
        if not name:
            builder.leave_out("", place, "the row names no image")
        elif status not in _STATUSES:
            builder.leave_out(path, place, f"{quoted(status)} is no status of EcoTaxa's")
        elif category and (status.startswith("v") or not has_status):
            # A hierarchy reads `living>Copepoda`, while `egg<other` is one name.
            tag = category.replace(">", LEVEL_SEPARATOR)
            full = f"{tag}<{_parent(fields)}"
            if _parent(fields) and (tag in shared or tag_key(full) in builder.familiar_keys):
                tag = full
            builder.add(LabelRow(path, builder.yeses([tag], place), None, place))
        else:
            builder.skip_predictions(bool(category) and not status.startswith("d"))
            builder.add_blank(LabelRow(path, {}, None, place))


def _column(sheet: Sheet, options: ReadOptions, role: str) -> str:
    """The heading that the user names for a role, or else the usual one."""
    cells = sheet.header.cells
    titles = {str(n): x for n, x in enumerate(cells, 1)} | {heading(x): x for x in cells}
    wanted = options.roles.get(role, _USUAL[role])
    if role in options.roles and len(wanted) > 1:
        raise InputError("of EcoTaxa's table, --columns can name one column of tags")
    for title in wanted:
        if heading(title) in titles:
            return titles[heading(title)].strip()
    if role in options.roles:
        raise MissingColumnError(f"--columns names {quoted(wanted[0])}, which the table lacks")
    raise InputError(f"EcoTaxa's table needs the column {' or '.join(wanted)}")
