"""The species found in each file, over all its boxes, and in each event."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from fewtag.core.errors import InputError
from fewtag.core.records import UNSURE, Box, GivenTag
from fewtag.core.tags import leaf, most_specific, tag_key
from fewtag.export.job import ExportJob
from fewtag.formats.read.tabular.cells import NO_SPECIES
from fewtag.formats.write.events import EMPTY, Capture, TrapEvent
from fewtag.learn.events import pool_event
from fewtag.learn.records import UNKNOWN
from fewtag.pipeline.predicting import Predictions, in_chunks

USUAL_GAP = 60.0


def is_species(tag: str) -> bool:
    """A collection can have a tag such as `blank`, from a folder's name or an earlier import."""
    return tag_key(leaf(tag)) not in NO_SPECIES


class Findings:
    """Each photo's probabilities, tags and answers: its own, or the best of its boxes'."""

    def __init__(self, job: ExportJob) -> None:
        predictions, exported = job.predictions, set(job.tags)
        table, answers = predictions.table, predictions.labels.answers
        self._model = model = predictions.model
        self._species = np.array([is_species(name) for name in model.names])
        self._exported = np.array([name in exported for name in model.names])
        photo_of = _photos_by_path(predictions)
        place_of = {photo: place for place, photo in enumerate(set(photo_of.values()))}
        self.places = {path: place_of[photo] for path, photo in photo_of.items()}
        shape = len(place_of), len(self._model.names)
        self._probabilities = np.zeros(shape, np.float32)
        self._given, self._unsure, self._yes, self._no = np.zeros((4, *shape), bool)
        scored = np.zeros(len(place_of), bool)
        scored[[place_of[table.items[row].photo] for row in table.line_rows]] = True
        self._no[scored] = True
        for rows in in_chunks(np.unique(table.line_rows), shape[1]):
            places = [place_of[table.items[row].photo] for row in rows]
            probabilities, said = predictions.probabilities(rows), predictions.labels.at(rows)
            np.maximum.at(self._probabilities, places, probabilities)
            np.logical_or.at(self._given, places, model.decide(probabilities, said))
            np.logical_or.at(self._unsure, places, model.unsure(probabilities, said))
            np.logical_or.at(self._yes, places, said == 1)
            np.logical_and.at(self._no, places, said == 0)
        for (photo, box), said in zip(answers.items, answers.values, strict=True):
            if box is None and (place := place_of.get(photo)) is not None:
                self._yes[place] |= said == 1
                self._no[place] = (self._no[place] | (said != UNKNOWN)) & ~self._yes[place]
        # Where the detector missed what a person saw, the model has no opinion.
        self._probabilities[~scored] = self._yes[~scored]

    def of_file(self, path: str) -> list[GivenTag]:
        place = self.places[path]
        return self._listed([place], self._probabilities[place], self._given[place])

    def of_event(self, paths: Sequence[str]) -> list[GivenTag]:
        """A guessed species must be given in some frame, and its pooled chance must pass too."""
        places = [self.places[path] for path in paths]
        if len(places) == 1:
            return self.of_file(paths[0])
        pooled = pool_event(np.where(self._no[places], 0, self._probabilities[places]))
        given, cuts = self._given[places].any(0), self._model.thresholds.astype(float)
        for group in self._model.groups:
            # A second class of a group must be likely in itself, and not only in one frame.
            likeliest = (pooled * given)[group.columns].max()
            cuts[group.columns] = np.maximum(cuts[group.columns], min(likeliest, 0.5))
        return self._listed(places, pooled, given & (pooled >= cuts))

    def events(self, captures: Iterable[Capture], gap: float) -> Iterator[TrapEvent]:
        if not gap >= 0:
            raise InputError(f"the gap is a number of seconds from 0, not {gap}")
        runs = group_events(captures, gap)
        return (TrapEvent(run, self.of_event([capture.path for capture in run])) for run in runs)

    def _listed(self, places: list[int], chances: np.ndarray, given: np.ndarray) -> list[GivenTag]:
        """The species, likeliest first. Without any, the one finding is `EMPTY` or `UNSURE`."""
        yes, names = self._yes[places].max(0), self._model.names
        listed = np.flatnonzero((given | yes) & self._species & self._exported).tolist()
        columns = sorted(listed, key=lambda column: -chances[column])
        if species := most_specific([names[column] for column in columns]):
            tags = (GivenTag(names[c], float(chances[c]), bool(yes[c])) for c in columns)
            return [tag for tag in tags if tag.name in species]
        # It is empty only if every frame is: pooling may have dropped the guess of one frame.
        held_back = ((self._given[places] | self._unsure[places]).any(0) | yes) & self._species
        if held_back.any():
            return [GivenTag(UNSURE, float((chances * held_back * self._exported).max()), False)]
        by_person = self._no[places][:, self._species].all()
        return [GivenTag(EMPTY, float(1 - (chances * self._species).max()), bool(by_person))]


def group_events(captures: Iterable[Capture], gap: float) -> Iterator[list[Capture]]:
    """Runs of one site's captures, each at most `gap` seconds after those before it ended."""
    run: list[Capture] = []
    end = 0.0
    for capture in sorted(captures, key=lambda x: (x.site, x.start, x.path)):
        if run and (capture.site != run[0].site or capture.start.timestamp() - end > gap):
            yield run
            run = []
        end = max(end, capture.end.timestamp()) if run else capture.end.timestamp()
        run.append(capture)
    if run:
        yield run


def found_empty(predictions: Predictions) -> set[tuple[str, Box | None]]:
    """The path and box of each item for which a person said no to every tag."""
    answers, boxes = predictions.labels.answers, dict[int, list[Box | None]]()
    for place in np.flatnonzero((answers.values == 0).all(1)):
        photo, box = answers.items[place]
        boxes.setdefault(photo, []).append(box)
    paths = _photos_by_path(predictions).items() if boxes else ()
    return {(path, box) for path, photo in paths for box in boxes.get(photo, ())}


def _photos_by_path(predictions: Predictions) -> dict[str, int]:
    table = predictions.table
    lines = zip(table.line_paths, (table.items[row].photo for row in table.line_rows), strict=True)
    return dict(chain(lines, ((file.path, file.photo) for file in table.searched)))
