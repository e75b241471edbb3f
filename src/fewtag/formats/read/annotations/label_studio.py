"""Label Studio's JSON export: a list of tasks, each with its annotations."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from fewtag.core.records import LabelRow
from fewtag.core.tags import tag_key
from fewtag.formats.read.annotations.json_values import Record, as_list, as_record, as_text
from fewtag.formats.read.annotations.objects import (
    AnnotatedObject,
    add_objects,
    answers_of,
    pointers_of,
)
from fewtag.formats.read.boxes import corners_around, stated_size, to_number
from fewtag.formats.read.builder import LabelSetBuilder
from fewtag.formats.read.refusals import RowError, quoted
from fewtag.formats.read.tabular import headings
from fewtag.formats.read.tabular.cells import TagSplitter, without_markers

GIVEN = "fewtag_answers"
"""In the data of a task that fewtag wrote: the tags of its annotation. The server keeps a task's
data whole, but drops an annotation's own keys."""

_REPLIES: dict[str, bool | None] = {
    **dict.fromkeys(("yes", "true", "present", "ja", "oui", "sí"), True),
    **dict.fromkeys(("no", "false", "absent", "nein", "non"), False),
    **dict.fromkeys(("unsure", "not sure", "unknown", "unclear", "maybe", "n/a", "?"), None),
}
_TAG_KEYS = re.compile("choices|taxonomy|.*labels")


def is_task(record: object) -> bool:
    return isinstance(record, dict) and isinstance(record.get("data"), dict)


def read_tasks(
    tasks: Iterable[tuple[str, object]], builder: LabelSetBuilder, *, regions: bool
) -> None:
    """Annotations are labels; predictions and skipped annotations are not."""
    tasks = list(tasks)
    builder.close_vocabulary()
    reader = _TaskReader(builder, _questions(task for _, task in tasks), regions)
    if reader.questions:
        builder.describe(f"yes or no in {', '.join(map(quoted, reader.questions))}")
    for place, task in tasks:
        path = ""
        try:
            path = _image_of(as_record(as_record(task, "it").get("data"), "its 'data'"))
            reader.read(as_record(task, "it"), LabelRow(path, {}, None, place))
        except RowError as error:
            builder.leave_out(path, place, error)
    if not reader.has_annotators:
        builder.take_yeses_alone()


class _TaskReader:
    def __init__(self, builder: LabelSetBuilder, questions: list[str], regions: bool) -> None:
        self._builder, self._regions = builder, regions
        self.questions = questions
        self.has_annotators = False
        """Whether any annotation was made or changed in Label Studio."""

    def read(self, task: Record, image: LabelRow) -> None:
        builder, annotations = self._builder, _annotations(task)
        done = [each for each in annotations if not each.get("was_cancelled")]
        given = TagSplitter().split(str(task["data"].get(GIVEN) or ""))[0]
        # Label Studio can turn all predictions into annotations at once, without showing them.
        unseen = [x for x in done if x.get("parent_prediction") and not x.get("lead_time")]
        done = [each for each in done if each not in unseen]
        ours = next((each for each in done if _is_as_exported(each, given)), None)
        theirs = [each for each in done if each is not ours]
        theirs = [each for each in theirs if each.get("ground_truth")] or theirs
        size = _size([result for each in done for result in _results(each)])
        image = replace(image, size=size)
        if theirs:
            self.has_annotators = True
            self._add_opinions([self._objects(each, image) for each in theirs], image, given)
            return
        objects = self._objects(ours, image) if ours else []
        predictions = as_list(task.get("predictions"), "'predictions'")
        for prediction in [x for x in predictions if isinstance(x, dict)] or unseen:
            objects += [x._replace(guessed=True) for x in self._objects(prediction, image)]
        if annotations and not (done or unseen):
            builder.leave_out(image.path, image.place, "the task was skipped")
        if objects:
            row = replace(image, partial=True, exported=True)
            add_objects(builder, row, objects, regions=self._regions)
        if not builder.keep_unlabelled:
            builder.add_blank(image)

    def _add_opinions(
        self, opinions: list[list[AnnotatedObject]], image: LabelRow, given: list[str]
    ) -> None:
        """Where the annotations disagree, a tag is unknown."""
        builder = self._builder
        if self._regions:
            if len(opinions) > 1:
                reason = "of its annotations, only the last gives the boxes"
                builder.leave_out(image.path, image.place, reason)
            add_objects(builder, image, opinions[-1], regions=True)
            return
        # A question without a reply stays unknown. A tag that a reviewer took away is a plain no,
        # which beats the yes that the export came from.
        answers = dict.fromkeys(builder.yeses(self.questions, image.place))
        answers |= dict.fromkeys(builder.yeses(given, image.place), False)
        each = [answers_of(builder, objects) for objects in opinions]
        for tag in dict.fromkeys(tag for opinion in each for tag in opinion):
            said = {opinion.get(tag, False) for opinion in each}
            answers[tag] = each[0].get(tag) if len(said) == 1 else None
            if len(said) > 1:
                reason = f"its annotations disagree about {quoted(tag)}, which stays unknown"
                builder.leave_out(image.path, image.place, reason)
        pointers = pointers_of(builder, opinions[-1], image.size)
        pointers = {tag: areas for tag, areas in pointers.items() if answers[tag]}
        builder.add(replace(image, answers=answers, pointers=pointers))

    def _objects(self, annotation: Record, image: LabelRow) -> list[AnnotatedObject]:
        """Results that share an id are about one region: its shape, its labels, its choices."""
        regions = defaultdict(list)
        for number, result in enumerate(_results(annotation)):
            regions[str(result.get("id") or number)].append(result)
        objects = []
        for number, results in enumerate(regions.values(), 1):
            said: dict[bool | None, list[str]] = {True: [], False: [], None: []}
            for result in results:
                question = as_text(result.get("from_name") or "", "'from_name'")
                for tag in _tags(result):
                    is_reply = question in self.questions
                    said[_REPLIES.get(tag_key(tag)) if is_reply else True].append(
                        question if is_reply else tag
                    )
            place, corners = f"{image.place}, region {number}", partial(_corners, results[0])
            in_shares = _size(results[:1]) is None
            objects.append(
                AnnotatedObject(said[True], place, corners, False, in_shares, said[False])
            )
        return objects


def _questions(tasks: Iterable[object]) -> list[str]:
    """The names of the controls that are only ever answered with yes or no. Each is a tag."""
    replies = defaultdict[str, set[str]](set)
    for task in tasks:
        with suppress(RowError):
            for annotation in _annotations(as_record(task, "it")):
                for result in _results(annotation):
                    name = as_text(result.get("from_name"), "'from_name'")
                    replies[name].update(map(tag_key, _tags(result)))
    return [
        name
        for name, words in replies.items()
        if words <= _REPLIES.keys() and any(_REPLIES[word] is not None for word in words)
        if name and name != "tags"
    ]


def _is_as_exported(annotation: Record, given: list[str]) -> bool:
    """Whether fewtag wrote the annotation, and nobody has submitted it since."""
    results = _results(annotation)
    tags = {tag for result in results for tag in _tags(result)}
    stated = {
        tag for x in results if isinstance(x.get("confidences"), dict) for tag in x["confidences"]
    }
    return bool(tags) and tags == (stated or set(given)) and not annotation.get("lead_time")


def _image_of(data: Record) -> str:
    texts = {key: value for key, value in data.items() if isinstance(value, str) and key != GIVEN}
    named = [texts[key] for key in texts if headings.heading(key) in headings.PATH]
    found = named or [text for text in texts.values() if headings.is_image_name(text)]
    if not found:
        raise RowError(f"not an image task: its data has only {quoted(list(data))}")
    return as_text(texts.get("image", found[0]), "the image")


def _tags(result: Record) -> list[str]:
    tags = []
    for key, names in _value(result).items():
        if _TAG_KEYS.fullmatch(key):
            for name in as_list(names, repr(key)):
                levels = name if isinstance(name, list) else [name]
                tags.append("|".join(as_text(level, "a label") for level in levels))
    return tags if "confidences" in result else without_markers(tags)[0]


def _corners(result: Record) -> Sequence[float]:
    """The upright box round a rectangle or polygon: in pixels, or in shares if it has no size."""
    value = _value(result)
    if "points" not in value and "width" not in value:
        raise RowError("it is no rectangle or polygon")
    across, down = (side / 100 for side in _size([result]) or (1, 1))
    if "points" in value:
        pairs = [as_list(point, "a point") for point in as_list(value["points"], "'points'")]
        if any(len(pair) != 2 for pair in pairs):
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
    return corners_around(
        [round(point.real, 6) for point in points], [round(point.imag, 6) for point in points]
    )


def _size(results: list[Record]) -> tuple[int, int] | None:
    sizes = (stated_size(r.get("original_width"), r.get("original_height")) for r in results)
    return next(filter(None, sizes), None)


def _annotations(task: Record) -> list[Record]:
    return _records(task.get("annotations", task.get("completions")), "'annotations'")


def _results(annotation: Record) -> list[Record]:
    return _records(annotation.get("result"), "'result'")


def _value(result: Record) -> Record:
    return as_record(result.get("value") or {}, "the value of a result")


def _records(value: object, what: str) -> list[Record]:
    return [as_record(entry, f"an entry of {what}") for entry in as_list(value, what)]
