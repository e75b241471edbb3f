"""Defects from good examples, classes that have no label, and drift. Scored on test rows."""

import argparse
from collections.abc import Callable
from functools import cache
from itertools import combinations

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter
from sklearn.metrics import roc_auc_score

from benchmarks.accuracy.cases import print_header, print_row
from benchmarks.common import RESULTS, Dataset, load
from fewtag import Collection
from fewtag.core.features import LAYERS, PATCHES, Features
from fewtag.learn.model.summary import Summary
from fewtag.learn.novelty.examples import UnusualScorer
from fewtag.learn.novelty.home import Home
from fewtag.learn.novelty.kinds import unlabelled_kind
from fewtag.learn.novelty.ranking import rank_unusual

GOOD_EXAMPLES, LABELS, BATCH = 30, 100, 40
CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "blurred": lambda x: x.filter(ImageFilter.GaussianBlur(max(1, max(x.size) / 128))),
    "darkened": lambda x: ImageEnhance.Brightness(x).enhance(0.5),
}
HOMES = ("plankton", "tiles", "scenes", "leaves", "trap900")


@cache
def dataset(name: str) -> Dataset:
    return load(name, detail="patches")


def in_memory(data: Dataset, rows: np.ndarray) -> Features:
    return Features({block: data.features.read(block, rows) for block in data.features.blocks})


def patchcore(features: Features, good: np.ndarray) -> np.ndarray:
    """Roth et al. 2022 on fewtag's patches, with all the good ones kept in the memory bank.

    An image scores the distance of its oddest patch, reweighted as in their equation 7.
    """
    bank = features.read(PATCHES, good).vectors()
    bank, scores = bank.reshape(-1, bank.shape[2]), []
    squares = np.vecdot(bank, bank)
    for row in range(len(features)):
        own = features.read(PATCHES, [row]).vectors()[0]
        apart = np.sqrt(np.maximum(np.vecdot(own, own)[:, None] + squares - 2 * own @ bank.T, 0))
        oddest = apart[apart.min(1).argmax()]
        around = np.argsort(squares - 2 * bank @ bank[oddest.argmin()])[:9]
        scores.append(oddest.min() * (1 - np.exp(oddest.min()) / np.exp(oddest[around]).sum()))
    return np.array(scores)


def defects() -> None:
    """Ten draws of good training images; then three, with one defect kept for ten good."""
    print_header("Collection", "Defects", "No labels", "PatchCore", "fewtag")
    for name in ("tiles", "leaves", "trap900"):
        data = dataset(name)
        for is_rare in (False, True):
            found = []
            for seed in range(3 if is_rare else 10):
                rng, is_bad = np.random.default_rng(seed), data.truth.any(1)
                bad = rng.permutation(np.flatnonzero(is_bad))
                bad = bad[: (~is_bad).sum() // 10] if is_rare else bad
                if is_rare or not seed:
                    rows = rng.permutation(np.append(np.flatnonzero(~is_bad), bad))
                    features = in_memory(data, rows)
                    summary = Summary.of(features, seed=0)
                is_bad, is_test = is_bad[rows], data.is_test[rows]
                good = rng.permutation(np.flatnonzero(~is_bad & ~is_test))[:GOOD_EXAMPLES]
                blind, ours = (
                    rank_unusual(features, summary, x, np.empty((len(x), 0))).scores[is_test]
                    for x in (good[:0], good)
                )
                tested = np.append(np.flatnonzero(is_test), good)
                peer = patchcore(features.take(tested), np.arange(is_test.sum(), len(tested)))
                scores = blind, peer[: is_test.sum()], ours
                found.append([roc_auc_score(is_bad[is_test], x) for x in scores])
            print_row(name, f"{is_bad.mean():.0%}", *(f"{x:.3f}" for x in np.mean(found, 0)))


def saved(draws: int = 5) -> None:
    """A model of good training images, with the other training images as its folder or without."""
    print_header("Collection", "Unlabelled", "AUC", "Good parts tagged", "Defects tagged")
    for name in ("tiles", "leaves", "trap900"):
        data = dataset(name)
        is_bad, tested = data.truth.any(1), np.flatnonzero(data.is_test)
        new, bad = in_memory(data, tested), is_bad[tested]
        for has_rest in (True, False):
            found = []
            for seed in range(draws):
                rows = np.random.default_rng(seed).permutation(np.flatnonzero(~data.is_test))
                good = rows[~is_bad[rows]][:GOOD_EXAMPLES]
                rest = rows[~np.isin(rows, good) & has_rest]
                x = UnusualScorer.of(in_memory(data, good), data.features.take(rest), 0).scores(new)
                found.append([roc_auc_score(bad, x), np.mean(x[~bad] > 0), np.mean(x[bad] > 0)])
            print_row(name, str(len(rest)), *(f"{x:.2f}" for x in np.mean(found, 0)))


def classes(pairs: int = 40) -> None:
    """Some of plankton's 190 pairs of classes, each kept out of 100 random labels."""
    data, rng = dataset("plankton"), np.random.default_rng(0)
    rows = rng.permutation(len(data.paths))
    features = Features({x: data.features.read(x, rows) for x in ("vector", LAYERS)})
    truth, is_test = data.truth[rows], data.is_test[rows]
    summary, found = Summary.of(features, seed=0), []
    points = summary.points(features)[:]
    for pair in rng.permutation(list(combinations(range(len(data.tags)), 2)))[:pairs]:
        is_new = truth[:, pair].any(1)
        labelled = np.sort(rng.permutation(np.flatnonzero(~is_new & ~is_test))[:LABELS])
        ours = rank_unusual(features, summary, labelled, truth[labelled]).scores
        nearest = -(points @ points[labelled].T).max(1)
        kind = unlabelled_kind(points, labelled, 0)
        fair = np.sort(rng.permutation(np.flatnonzero(~is_test))[:LABELS])
        found.append([
            *(roc_auc_score(is_new[is_test], x[is_test]) for x in (nearest, ours)),
            len(kind) > 0,
            len(kind) > 0 and is_new[kind[0]],
            len(unlabelled_kind(points, fair, 0)) > 0,
        ])  # fmt: skip
    print_header("Nearest label", "fewtag", "Mentioned", "Rightly", "With no class kept out")
    print_row(*(f"{x:.3f}" for x in np.mean(found, 0)))


def changed(name: str, change: str) -> Features:
    data, folder = dataset(name), RESULTS / "changed" / f"{name}-{change}"
    folder.mkdir(parents=True, exist_ok=True)
    tested = np.flatnonzero(data.is_test)
    # The first batch helped to choose the settings.
    for row in tested[np.random.default_rng(0).permutation(len(tested))[BATCH : 2 * BATCH]]:
        with Image.open(data.folder / "images" / data.paths[row]) as image:
            CHANGES[change](image.convert("RGB")).save(folder / f"{row}.png")
    with Collection(folder) as collection:
        features = collection.pipeline.table.features
        return Features({block: features.read(block) for block in ("vector", LAYERS)})


def drift(draws: int = 100) -> None:
    """Home is the training rows, and each batch is 40 test images."""
    print_header("Home", "At random", "One class", "Consecutive", *CHANGES, "Other collections")
    for name in HOMES:
        data, rng = dataset(name), np.random.default_rng(0)
        at_home, tested = np.flatnonzero(~data.is_test), np.flatnonzero(data.is_test)
        home = Home.of(data.features.take(rng.permutation(at_home)))

        def alarms(batches: list[Features], home: Home = home) -> str:
            return f"{sum(home.has_drifted(home.read(x)) for x in batches)} of {len(batches)}"

        def batch(of: Dataset, rows: np.ndarray, rng: np.random.Generator = rng) -> Features:
            return of.features.take(rng.permutation(rows)[:BATCH])

        others = [dataset(other) for other in (*HOMES, "coco256") if other != name]
        pure = [tested[has] for has in data.truth[tested].T if has.sum() >= 10]
        print_row(
            name,
            alarms([batch(data, tested) for _ in range(draws)]),
            alarms([batch(data, rows) for rows in pure]),
            alarms([batch(data, x) for x in np.array_split(tested, len(tested) // BATCH)]),
            *(alarms([changed(name, x)]) for x in CHANGES),
            alarms([batch(x, np.flatnonzero(x.is_test)) for x in others for _ in range(2)]),
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (defects, saved, classes, drift)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
