"""A text file beside each image that lists its tags, as kohya and booru taggers write them."""

from collections.abc import Sequence
from pathlib import Path

from fewtag.formats.read.annotations.files_by_image import parsed_files
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.options import ReadOptions
from fewtag.formats.read.tabular.sheets import sheet_from_rows
from fewtag.formats.read.tabular.tables import read_tables
from fewtag.formats.read.text import decode_text


def read_captions(
    files: Sequence[Path], base: Path, builder: LabelSetBuilder, options: ReadOptions
) -> None:
    """Each file is read as a table's cell of tags, so prose and the like are refused."""
    texts = parsed_files(files, base, lambda data, _: decode_text(data, options.encoding), builder)
    places, rows = [], []
    for image, text in texts:
        places.append(image.place)
        rows.append([image.place.rpartition(".")[0], text.strip()])
    sheet = sheet_from_rows(["file name", "tags"], rows, lambda number: places[number - 1])
    read_tables([sheet], builder, options)
    builder.describe("a text file of tags for each image", instead=True)
