"""The purity of `discover`'s clusters, beside k-means on the encoder's vectors.

python -m benchmarks.discovery.purity [COLLECTION...]

Purity is the share of images that have their cluster's commonest set of tags. There are twice as
many clusters as tags.
"""

import sys
from collections import Counter

import numpy as np
from sklearn.cluster import KMeans

from benchmarks.common import DATA, RESULTS, read_rows
from fewtag import Collection
from fewtag.core.features import Features
from fewtag.learn.discovery.clusters import find_clusters
from fewtag.learn.discovery.points import Cloud, by_topics, reduced
from fewtag.learn.space import unit_rows

TARGETS = {"plankton": 0.67}


def purity(clusters, classes) -> float:
    pairs = Counter(zip(clusters, classes, strict=True))
    return sum({cluster: n for (cluster, _), n in pairs.most_common()[::-1]}.values()) / len(
        classes
    )


def peer(vectors, classes, count: int) -> float:
    fits = (KMeans(count, random_state=seed).fit_predict(unit_rows(vectors)) for seed in range(3))
    return float(np.mean([purity(clusters, classes) for clusters in fits]))


def of_images(name: str) -> tuple[float, float, str]:
    truth = {row["path"]: row["tags"] for row in read_rows(DATA / name / "truth.csv")}
    count = 2 * len({tag for tags in truth.values() for tag in tags.split(";") if tag})
    with Collection(DATA / name / "images", RESULTS / "states" / f"{name}-discovery") as photos:
        members, (items, vectors) = photos.discover(count), photos.vectors()
        names = {member.cluster: member.name for member in photos.discover()}
    own = purity([x.cluster for x in members], [truth[x.path] for x in members])
    named = f"{sum(map(bool, names.values()))} of {len(names)} clusters named when left to choose"
    return own, peer(vectors, [truth[path] for path, _ in items], count), named


def of_labelme() -> tuple[float, float, str]:
    """The test half of its bags of visual words, through the topic model."""
    classes = np.loadtxt(DATA / "labelme" / "test-label.dat", dtype=int)
    counts = np.zeros((len(classes), 158), np.float32)
    lines = (DATA / "labelme" / "test-data.dat").read_text().splitlines()
    for row, line in zip(counts, lines, strict=True):
        words, numbers = np.array([pair.split(":") for pair in line.split()[1:]], int).T
        row[words] = numbers
    points = reduced(by_topics(counts, 0), Features.of_vectors(counts), lambda _: None)
    found = find_clusters(Cloud.of(points), count := 2 * len(set(classes)))
    numbers = np.repeat(np.arange(len(found)), [*map(len, found)])
    return purity(numbers, classes[np.concatenate(found)]), peer(counts, classes, count), "topics"


def main(*names: str) -> None:
    for name in names or ("plankton", "tiles", "leaves", "trap900", "scenes", "labelme"):
        own, other, note = of_labelme() if name == "labelme" else of_images(name)
        missed = " MISSED" if own < TARGETS.get(name, 0) else ""
        print(f"{name}: {own:.3f}{missed}, k-means {other:.3f}; {note}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
