"""The attribute lists of aPascal and aYahoo: image, class, box and 64 bits, split by spaces."""

import re

from fewtag.core.errors import InputError
from fewtag.core.records import LabelRow
from fewtag.formats.read.boxes import box_from_corners
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.refusals import RowError

_FIRST_LINE = re.compile(
    r"\s*[^\s,;]+\.\w+ +[^\s,;]+(?: +-?[\d.]+){4}((?: +[01])+)[ \t]*(?:[\r\n]|$)"
)
_FIELDS_BEFORE_BITS = 6


def is_apascal(text: str) -> bool:
    return _FIRST_LINE.match(text) is not None


def read_apascal(text: str, builder: LabelSetBuilder) -> None:
    """The bits answer for the builder's `tag_names`, in order. The class is not a tag."""
    builder.describe("an aPascal list, with the attributes of --tags")
    lines = [(n, line.split()) for n, line in enumerate(text.splitlines(), 1) if line.strip()]
    width = len(lines[0][1])
    boxes_only = builder.keep_unlabelled
    names = [] if boxes_only else [builder.cover(name, "--tags") for name in builder.tag_names]
    if not boxes_only and len(names) != width - _FIELDS_BEFORE_BITS:
        raise InputError(
            f"its lines have {width - _FIELDS_BEFORE_BITS} attributes, so --tags must name as "
            f"many, in their order; it names {len(names)}"
        )
    for number, fields in lines:
        bits = fields[_FIELDS_BEFORE_BITS:]
        try:
            if len(fields) != width:
                raise RowError(f"it has {len(fields)} fields, and the first line has {width}")
            if not set(bits) <= {"0", "1"}:
                raise RowError("an attribute is neither 0 nor 1")
            box = box_from_corners(fields[2:_FIELDS_BEFORE_BITS])
        except RowError as error:
            builder.leave_out(fields[0], f"line {number}", error)
        else:
            answers = {name: bit == "1" for name, bit in zip(names, bits, strict=False)}
            builder.add(LabelRow(fields[0], answers, box, f"line {number}"))
