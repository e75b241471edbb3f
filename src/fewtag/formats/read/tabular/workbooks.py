"""The tables in an xlsx file."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable
from functools import partial

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from fewtag.core.errors import InputError
from fewtag.formats.read import text
from fewtag.formats.read.tabular.cells import cell_text
from fewtag.formats.read.tabular.sheets import Sheet, find_header, no_header_error

MAX_SHEET_CELLS = 50_000_000

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]+)(\d{1,12})[^<>]*(?<!/)>""")


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLD_EXCEL))


def sheets_from_workbook(data: bytes, named: Iterable[str] = ()) -> list[Sheet]:
    """A table for each visible sheet that has one."""
    if data.startswith(_OLD_EXCEL):
        raise InputError("an xls file, or one with a password; save it as plain xlsx or CSV")
    try:
        _check_size(data)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            sheet.name: _cells(workbook.get_sheet_by_name(sheet.name, load_merged_cells=True))
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"not a readable xlsx file ({error})") from error
    found = {name: find_header(enumerate(rows, 1), named) for name, rows in sheets.items()}
    headers = {name: header for name, header in found.items() if header}
    if not headers:
        raise no_header_error()
    return [
        Sheet(header, partial(enumerate, sheets[name], 1), name if len(headers) > 1 else "")
        for name, header in headers.items()
    ]


def _check_size(data: bytes) -> None:
    """The library holds a sheet as a full rectangle, and ends the process if memory runs out."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError("an archive, but no xlsx file; unpack it, or save it as xlsx or CSV")
        if sum(member.file_size for member in archive.infolist()) > text.MAX_FILE_BYTES:
            raise text.too_large_error()
        for name in archive.namelist():
            if name.endswith(".xml") and _area(archive.read(name)) > MAX_SHEET_CELLS:
                raise InputError(
                    f"a sheet spans more than the limit of {MAX_SHEET_CELLS:,} cells; "
                    "look for a stray cell far from the table (Ctrl+End)"
                )


def _area(sheet: bytes) -> int:
    """How many cells lie between A1 and the farthest ones that are filled."""
    columns, height = set(), 0
    for cell in _FILLED_CELL.finditer(sheet):
        columns.add(cell[1])
        height = max(height, int(cell[2]))
    width = 0
    for letter in max(columns, key=lambda name: (len(name), name), default=b"").upper()[:9]:
        width = 26 * width + letter - ord("A") + 1
    return width * height


def _cells(sheet: CalamineSheet) -> list[list[str]]:
    rows = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    # A cell that is merged down several rows applies to each of them.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row):
                row[column] = rows[top][column]
    return rows
