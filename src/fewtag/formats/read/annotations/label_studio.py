"""Label Studio's JSON export: a list of tasks, each with its annotations."""

import math
import re
from collections import defaultdict
from functools import partial
from urllib.parse import unquote

from fewtag.core.records import Box, LabelRow
from fewtag.formats.read.annotations.json_values import Record, as_list, as_record, as_text
from fewtag.formats.read.annotations.objects import AnnotatedObject, add_objects
from fewtag.formats.read.boxes import box_from_corners, stated_size, to_number
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.refusals import RowError, quoted
from fewtag.formats.read.tabular import headings

LOCAL_FILES = "/data/local-files/?d="
_UPLOAD = re.compile(r"/upload/(?:\d+/)?(?:[0-9a-f]{8}-)?([^/]+)$")


def is_task(record: Record) -> bool:
    return isinstance(record.get("data"), dict)


def image_of(task: Record) -> str:
    """The path of a task's image, without what Label Studio puts before it."""
    texts = {key: value for key, value in task["data"].items() if isinstance(value, str)}
    named = [texts[key] for key in texts if headings.heading(key) in headings.PATH]
    found = named or [text for text in texts.values() if headings.is_image_name(text)]
    if not found:
        raise RowError(f"not an image task: its data has only {quoted(list(task['data']))}")
    text = as_text(texts.get("image", found[0]), "the image")
    if LOCAL_FILES in text:
        return unquote(text.partition(LOCAL_FILES)[2])
    upload = _UPLOAD.search(text)
    return unquote(upload[1]) if upload else text


def read_task(
    task: Record, path: str, place: str, builder: LabelSetBuilder, *, regions: bool
) -> None:
    """Annotations are labels; predictions and skipped annotations are not."""
    builder.close_vocabulary()
    annotations = _records(task.get("annotations", task.get("completions")), "'annotations'")
    done = [each for each in annotations if not each.get("was_cancelled")]
    done = [each for each in done if each.get("ground_truth")] or done
    if any(each.get("partial") is True for each in done):
        builder.take_yeses_alone()
    opinions = [_objects(each, place) for each in done]
    size = _size([result for each in done for result in _results(each)])
    image = LabelRow(path, {}, None, place, size)
    if annotations and not done:
        builder.leave_out(path, place, "the task was skipped")
    if done and regions:
        if len(done) > 1:
            builder.leave_out(path, place, "of its annotations, only the last gives the boxes")
        add_objects(builder, image, opinions[-1], regions=True)
    elif done:
        builder.add(LabelRow(path, _agreed(opinions, image, builder), None, place, size))
    if not done or not builder.implies_no:
        _pass_over_predictions(task, image, builder, regions)


def _agreed(
    opinions: list[list[AnnotatedObject]], image: LabelRow, builder: LabelSetBuilder
) -> dict[str, bool | None]:
    """Yes where every annotation gives the tag, and unknown where only some do."""
    given = [
        builder.yeses((tag for found in objects for tag in found.tags), image.place)
        for objects in opinions
    ]
    answers = {
        tag: True if all(tag in other for other in given) else None
        for tags in given
        for tag in tags
    }
    for tag, value in answers.items():
        if value is None:
            reason = f"its annotations disagree about {quoted(tag)}, which stays unknown"
            builder.leave_out(image.path, image.place, reason)
    return answers


def _pass_over_predictions(
    task: Record, image: LabelRow, builder: LabelSetBuilder, regions: bool
) -> None:
    """Count a task's predictions, which may be mere ids, and keep their boxes as regions."""
    for prediction in as_list(task.get("predictions"), "'predictions'"):
        if isinstance(prediction, dict):
            objects = _objects(prediction, image.place)
            builder.skip_predictions(sum(len(found.tags) for found in objects))
            if regions:
                boxes = [found._replace(tags=[]) for found in objects]
                add_objects(builder, image, boxes, regions=True)


def _objects(annotation: Record, place: str) -> list[AnnotatedObject]:
    """Results that share an id are about one region: its shape, its labels, its choices."""
    regions = defaultdict(list)
    for number, result in enumerate(_results(annotation)):
        regions[str(result.get("id") or number)].append(result)
    return [
        AnnotatedObject(
            [tag for result in results for tag in _tags(_value(result))],
            f"{place}, region {number}",
            partial(_box, results[0]),
        )
        for number, results in enumerate(regions.values(), 1)
    ]


def _tags(value: Record) -> list[str]:
    tags = []
    for key, names in value.items():
        if key == "choices" or key == "taxonomy" or key.endswith("labels"):
            for name in as_list(names, repr(key)):
                levels = name if isinstance(name, list) else [name]
                tags.append("|".join(as_text(level, "a label") for level in levels))
    return tags


def _box(result: Record) -> Box:
    """The upright box round a rectangle or polygon, from percentages to pixels."""
    value, size = _value(result), _size([result])
    if "points" not in value and "width" not in value:
        raise RowError("it is no rectangle or polygon")
    if size is None:
        raise RowError("it is in percent, and the image's original_width is missing")
    across, down = size[0] / 100, size[1] / 100
    if "points" in value:
        pairs = [as_list(point, "a point") for point in as_list(value["points"], "'points'")]
        if not pairs or any(len(pair) != 2 for pair in pairs):
            raise RowError("its points are not pairs of numbers")
        points = [complex(to_number(x) * across, to_number(y) * down) for x, y in pairs]
    else:
        x, y, width, height = (to_number(value.get(key)) for key in ("x", "y", "width", "height"))
        angle = math.radians(to_number(value.get("rotation") or 0))
        # The rectangle turns about its first corner.
        origin, turn = complex(x * across, y * down), complex(math.cos(angle), math.sin(angle))
        points = [
            origin + turn * complex(a * across, b * down) for a in (0, width) for b in (0, height)
        ]
    xs, ys = [round(point.real) for point in points], [round(point.imag) for point in points]
    return box_from_corners([min(xs), min(ys), max(xs), max(ys)])


def _size(results: list[Record]) -> tuple[int, int] | None:
    sizes = (stated_size(r.get("original_width"), r.get("original_height")) for r in results)
    return next(filter(None, sizes), None)


def _results(annotation: Record) -> list[Record]:
    return _records(annotation.get("result"), "'result'")


def _value(result: Record) -> Record:
    return as_record(result.get("value") or {}, "the value of a result")


def _records(value: object, what: str) -> list[Record]:
    return [as_record(entry, f"an entry of {what}") for entry in as_list(value, what)]
