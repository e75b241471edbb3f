"""The bags of visual words that the benchmarks of Zhuang et al. (2013) read."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, read_rows
from fewtag.encode.classical.sift import SiftEncoder
from fewtag.images.decode import decode, read_file

CALTECH_256 = {
    "bathtub": "008.bathtub",
    "billiard": "011.billiards",
    "binocular": "012.binoculars",
    "gorilla": "090.gorilla",
    "grape": "092.grapes",
}
A_SIDE = 100
"""A class has this many training images, and as many test images."""
_LABELME_WORDS = 158


@dataclass(frozen=True)
class Images:
    """The paper's images, each of one class."""

    paths: list[Path]
    classes: np.ndarray
    is_test: np.ndarray

    def every(self, step: int) -> "Images":
        return Images(self.paths[::step], self.classes[::step], self.is_test[::step])

    def counts(self, *, keypoints: bool) -> np.ndarray:
        """SIFT words, from a codebook of every other training image."""
        encoder = SiftEncoder(keypoints)

        def pictures(paths):
            return (decode(read_file(path), path.name, encoder.side).image for path in paths)

        training = [path for path, test in zip(self.paths, self.is_test, strict=True) if not test]
        encoder.codebook = encoder.learn_codebook(pictures(training[::2]), seed=0)
        return np.vstack([encoder.encode([picture]) for picture in pictures(self.paths)])


def caltech(caltech_256: Path | None = None) -> Images:
    """The five Caltech-101 classes, and the other five from `256_ObjectCategories` if given."""
    folder = DATA / "caltech5"
    if not folder.is_dir():
        raise SystemExit(f"{folder} is not there: set FEWTAG_DATA to the labelled collections")
    rows = [
        (folder / "images" / row["path"], row["tags"], row["split"] == "test")
        for row in read_rows(folder / "truth.csv")
    ]
    if caltech_256:
        rows += draw_caltech_256(caltech_256)
    paths, classes, is_test = zip(*rows, strict=True)
    return Images(list(paths), np.array(classes), np.array(is_test))


def draw_caltech_256(folder: Path) -> list[tuple[Path, str, bool]]:
    """200 random images of each class, as path, class and whether it is a test image."""
    random, rows = np.random.default_rng(0), []
    for name, subfolder in CALTECH_256.items():
        files = sorted((folder / subfolder).glob("*.jpg"))
        if len(files) < 2 * A_SIDE:
            raise SystemExit(f"{folder / subfolder} has {len(files)} images, not {2 * A_SIDE}")
        drawn = random.choice(len(files), 2 * A_SIDE, replace=False)
        rows += [(files[file], name, place >= A_SIDE) for place, file in enumerate(drawn)]
    return rows


def read_labelme(data: Path, split: str) -> tuple[np.ndarray, np.ndarray]:
    """The counts and classes of "train" or "test", from files in the LDA-C format."""
    lines = (data / "labelme" / f"{split}-data.dat").read_text().splitlines()
    counts = np.zeros((len(lines), _LABELME_WORDS), np.float32)
    for row, line in zip(counts, lines, strict=True):
        words, numbers = np.array([pair.split(":") for pair in line.split()[1:]], int).T
        row[words] = numbers
    return counts, np.loadtxt(data / "labelme" / f"{split}-label.dat", int)
