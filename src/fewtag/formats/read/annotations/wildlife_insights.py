"""The images.csv of a download from Wildlife Insights."""

from fewtag.core.records import LabelRow
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.tabular.cells import MACHINES, answer_word, as_answer
from fewtag.formats.read.tabular.headings import heading
from fewtag.formats.read.tabular.sheets import Sheet

_NOT_IDENTIFIED = ("", "unknown", "no cv result", "cv needed", "cv failed")


def is_wildlife_insights(sheet: Sheet) -> bool:
    names = set(map(heading, sheet.header.cells))
    return {"witaxonid", "commonname"} <= names and not names.isdisjoint(("filename", "location"))


def read_wildlife_insights(sheet: Sheet, builder: LabelSetBuilder) -> None:
    builder.describe("Wildlife Insights, with tags in 'common_name', or else the scientific name")
    builder.whole_vocabulary = True
    for place, fields in sheet.records():
        # A download names each file as in `location`; the originals have their `filename`.
        name = fields["filename"]
        spellings = (
            fields["location"],
            name and f"{fields['deploymentid']}/{name}",
            name,
            fields["location"].rpartition("/")[2],
        )
        path, *others = [text for text in spellings if text] or [""]
        ranks = (fields[rank] for rank in ("family", "order", "class"))
        binomial = f"{fields['genus']} {fields['species']}".strip()
        tag = fields["commonname"] or binomial or next(filter(None, ranks), "")
        is_blank = tag.casefold() == "blank" or bool(as_answer(answer_word(fields["isblank"])))
        if fields["identifiedby"].casefold() in MACHINES:
            builder.skip_predictions()
        elif is_blank or tag.casefold() not in _NOT_IDENTIFIED:
            answers = builder.yeses([] if is_blank else [tag], place)
            builder.add(
                LabelRow(path, answers, None, place, None, is_blank, other_paths=(*others,))
            )
        else:
            builder.add_unlabelled(LabelRow(path, {}, None, place, other_paths=(*others,)))
