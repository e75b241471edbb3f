"""Camera traps: recall against the animal's size, new sites, events and clips.

python -m benchmarks.accuracy.traps
"""

import json
import shutil

import numpy as np
from PIL import Image

from benchmarks.accuracy.trap_scenes import ANIMALS, SIZES, SOURCE, box_in, compose
from benchmarks.common import RESULTS, read_rows
from fewtag import Collection
from fewtag.export.findings import Findings
from tests.made_clips import write_clip
from tests.support import write_csv

WORK = RESULTS / "traps"
WAYS = ("patches", "whole", "tiles", "boxes")
"""Patches come first, since they give the whole images' vectors too."""
PARTS = ("known", "new")
RATE, VISIT = 2, 6


def opened(folder, way, boxes):
    """With a new state. `boxes` are those of a detector that makes no mistake."""
    state = WORK / f"state-{folder.name}-{way}"
    shutil.rmtree(state, ignore_errors=True)
    collection = Collection(folder, state, detail="patches" if way == "boxes" else way, jobs=1)
    if way == "boxes":
        images = [{"file": path, "detections": detected(folder / path, box)} for path, box in boxes]
        (WORK / "boxes.json").write_text(json.dumps({"images": images}))
        collection.set_regions(WORK / "boxes.json")
    return collection


def detected(path, box):
    """As MegaDetector would write it."""
    if box is None:
        return []
    extent = box.xmin, box.ymin, box.xmax - box.xmin, box.ymax - box.ymin
    with Image.open(path) as image:
        return [{"category": "1", "conf": 1.0, "bbox": np.divide(extent, image.size * 2).tolist()}]


def names(findings):
    return {tag.name for tag in findings} - {""}


def tally(outcomes):
    outcomes = list(outcomes)
    return f"{sum(outcomes)}/{len(outcomes)}"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def real_frames():
    print("Real frames, by names alone: the likeliest species is right, of all and of the boxed")
    truth = {line["path"]: line["tags"] for line in read_rows(SOURCE / "truth.csv")}
    boxes = [(name, box_in(name)) for name in ANIMALS]
    for way in WAYS:
        with opened(SOURCE / "images", way, boxes) as collection:
            collection.add_tags(sorted(set(truth.values())))
            predictions = collection.pipeline.predictions()
            paths, rows = predictions.table.line_paths, predictions.table.line_rows
            best = np.array(predictions.model.names)[predictions.probabilities(rows).argmax(1)]
            right = {path: truth[path] == name for path, name in zip(paths, best, strict=True)}
            row(way, tally(right.values()), tally(right[path] for path in ANIMALS))


def frames(way, findings, scenes):
    for part in PARTS:
        tested = [(x, names(findings.of_file(x.path))) for x in scenes if x.part == part]
        recalls = [tally(x.species in given for x, given in tested if x.size == s) for s in SIZES]
        wrong = tally(bool(given - {x.species}) for x, given in tested if x.species)
        row(way, part, *recalls, wrong, tally(bool(given) for x, given in tested if not x.species))


def events(way, findings, scenes):
    """At each site: its empty frames alone, with each frame of the animal, and with all three."""
    visits, empties = [], []
    for site in {x.site for x in scenes if x.part != "train"}:
        own = [x for x in scenes if x.site == site and x.part != "train"]
        empty, shown = [x.path for x in own if not x.species], [x for x in own if x.species]
        empties.append(empty)
        for some in (*([x] for x in shown), shown) if shown else ():
            visits.append((shown[0].species, [*empty, *(x.path for x in some)]))
    rules = {
        "maximum": lambda paths: set().union(*(names(findings.of_file(x)) for x in paths)),
        "mean odds": lambda paths: names(findings.of_event(paths)),
    }
    for name, rule in rules.items():
        found = [(species, rule(paths)) for species, paths in visits]
        right = sum(species in given for species, given in found)
        false = [sum(len(given - {x}) for x, given in found), sum(len(rule(x)) for x in empties)]
        f1 = 2 * right / (len(visits) + right + sum(false))
        flagged = tally(bool(rule(paths)) for paths in empties)
        row(way, "events", name, f"{right}/{len(visits)}", str(false[0]), flagged, f"{f1:.2f}")


def clips(folder, scenes):
    """Ten seconds at a known site, in one of which the largest animal shows."""
    with_clips, wanted = shutil.copytree(folder, WORK / "clips"), {}
    for scene in (x for x in scenes if x.part == "known" and x.size == SIZES[-1]):
        empty = [x for x in scenes if (x.part, x.site, x.species) == ("known", scene.site, "")]
        shown = [scene if n == VISIT else empty[n % len(empty)] for n in range(10)]
        images = [Image.open(folder / x.path).reduce(2) for x in shown for _ in range(RATE)]
        wanted[write_clip(with_clips / f"{scene.site}.mp4", images, RATE).name] = scene.species
    with opened(with_clips, "patches", []) as collection:
        collection.import_labels(WORK / "labels.csv")
        items = [
            x for x in collection.pipeline.predictions().tagged(evidence=True) if x.path in wanted
        ]
        whens = [next((t.when for t in x.tags if t.name == wanted[x.path]), None) for x in items]
        timed = tally(VISIT <= when < VISIT + 1 for when in whens if when is not None)
        print(
            f"Clips: found {tally(when is not None for when in whens)}, at the right time {timed}"
        )


def main():
    shutil.rmtree(WORK, ignore_errors=True)
    folder = WORK / "synthetic"
    scenes = compose(folder)
    labels = [(x.path, x.species or "(none)") for x in scenes if x.part == "train"]
    write_csv(WORK / "labels.csv", labels)
    print("Frames: way, site, recall by size, with a wrong species, empty ones with a species")
    print("Events: way, rule, recall, wrong species, empty ones with a species, F1")
    for way in WAYS:
        with opened(folder, way, [(x.path, x.box) for x in scenes]) as collection:
            collection.import_labels(WORK / "labels.csv")
            findings = Findings(collection.pipeline.predictions())
        frames(way, findings, scenes)
        events(way, findings, scenes)
    real_frames()
    clips(folder, scenes)


if __name__ == "__main__":
    main()
