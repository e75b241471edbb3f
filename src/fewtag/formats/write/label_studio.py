"""Tasks for Label Studio: people's tags are a task's annotation, and the model's its prediction."""

from collections.abc import Iterable, Iterator
from statistics import fmean
from urllib.parse import quote

from fewtag.core.records import UNSURE, TaggedItem, written_confidence
from fewtag.formats.read.annotations.json_values import Record
from fewtag.formats.read.annotations.label_studio import GIVEN
from fewtag.formats.read.paths import LOCAL_FILES
from fewtag.formats.read.tabular.cells import join_tags


def tasks_of(items: Iterable[TaggedItem], folder_name: str = "") -> Iterator[Record]:
    """Label Studio serves only folders below its document root, so paths start with the folder."""
    root = f"{folder_name}/" if folder_name else ""
    for parts in _by_image(items):
        task: Record = {"data": {"image": LOCAL_FILES + quote(root + parts[0].path)}}
        if annotated := _results(parts, by_person=True):
            given = (tag for result in annotated for tag in result["confidences"])
            task["data"][GIVEN] = join_tags(dict.fromkeys(given))
            # Unless told otherwise, the server takes an imported annotation for ground truth.
            task["annotations"] = [{"result": annotated, "ground_truth": False}]
        if predicted := _results(parts, by_person=False):
            score = round(fmean(result["score"] for result in predicted), 6)
            task["predictions"] = [{"model_version": "fewtag", "score": score, "result": predicted}]
        if unsure := [tag.name for item in parts for tag in item.unsure]:
            task["data"]["unsure"] = (
                join_tags(x for x in dict.fromkeys(unsure) if x != UNSURE) or UNSURE
            )
        yield task


def _by_image(items: Iterable[TaggedItem]) -> Iterator[list[TaggedItem]]:
    """Whole images at once; an image's regions together, wherever they come."""
    regions: dict[str, list[TaggedItem]] = {}
    for item in items:
        if item.box is None:
            yield [item]
        else:
            regions.setdefault(item.path, []).append(item)
    yield from regions.values()


def _results(items: list[TaggedItem], *, by_person: bool) -> list[Record]:
    results = []
    for number, item in enumerate(items, 1):
        tags = {t.name: written_confidence(t) for t in item.tags if t.by_person == by_person}
        if tags:
            kind = "rectanglelabels" if item.box else "choices"
            results.append(
                {
                    "id": f"region{number}",
                    "type": kind,
                    "from_name": "tags",
                    "to_name": "image",
                    "original_width": item.size[0],
                    "original_height": item.size[1],
                    "value": {**_percentages(item), kind: list(tags)},
                    "score": round(fmean(tags.values()), 6),
                    "confidences": tags,
                }
            )
    return results


def _percentages(item: TaggedItem) -> dict[str, float]:
    if item.box is None:
        return {}
    (xmin, ymin, xmax, ymax), (width, height) = item.box, item.size
    return {
        "x": 100 * xmin / width,
        "y": 100 * ymin / height,
        "width": 100 * (xmax - xmin) / width,
        "height": 100 * (ymax - ymin) / height,
        "rotation": 0,
    }
