"""aPascal's objects (Farhadi, Endres, Hoiem and Forsyth 2009), described through `Collection`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fewtag import Collection
from fewtag.formats.read.sources.tag_lists import read_tags


def load_apascal(
    attribute_data: Path, images: Path, encoder: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each box's vector, its attributes, and whether it is a test box."""
    tags = read_tags(attribute_data / "attribute_names.txt")
    with TemporaryDirectory() as state, Collection(images, state, encoder=encoder) as collection:

        def add(split: str) -> tuple[list, np.ndarray, str]:
            source = attribute_data / f"apascal_{split}.txt"
            for problem in collection.import_labels(source, tags=tags):
                print(f"left out: {problem.path}: {problem.reason}")
            return *collection.vectors(), collection.workspace.encoder.key

        # The codebook is learned while the collection knows only the training boxes.
        training_boxes, _, key = add("train")
        boxes, vectors, later_key = add("test")
        if later_key != key:
            raise SystemExit("too few training boxes: the codebook would take in test boxes")
        yeses = {(a.path, a.box, a.tag) for a in collection.labels() if a.value}
        truth = np.array([[(*box, tag) in yeses for tag in collection.tags] for box in boxes])
        training = set(training_boxes)
        return np.array(vectors), truth, np.array([box not in training for box in boxes])
