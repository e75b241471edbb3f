"""What one image costs a loaded model, beside its encoder alone, in CPU time.

python -m benchmarks.speed.serving [ENCODER]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.speed.encoding_photos import photographs
from fewtag import Collection, load_model

COUNTS = {"small": 20, "24mp": 4}
LIMIT = 1.2


def seconds(function, image):
    started = time.process_time()
    function(image)
    return time.process_time() - started


def drafted(path, side):
    """The cheapest way in which Pillow gets enough pixels out of a JPEG."""
    with Image.open(path) as image:
        image.draft("RGB", (side, side))
        return image.convert("RGB")


def decoded(path):
    with Image.open(path) as image:
        return image.convert("RGB")


def main(name="siglip2"):
    sets = {kind: sorted(photographs(kind, count).iterdir()) for kind, count in COUNTS.items()}
    files = [file for its_files in sets.values() for file in its_files]
    with (
        tempfile.TemporaryDirectory() as folder,
        Collection.from_files(files, folder, encoder=name, jobs=1) as collection,
    ):
        # The tags mean nothing, which keeps the probabilities where they move most easily.
        collection.import_labels({file: f"tag {n % 4}" for n, file in enumerate(files[:16])})
        collection.fit(names=False)
        collection.save_model(Path(folder, "saved.model"))
        tagger, encoder = load_model(Path(folder, "saved.model")), collection.workspace.encoder
        items, scores = next(collection.scores())
    expected = {Path(path): row for (path, _), row in zip(items, scores, strict=True)}
    forms = {
        "file": (lambda path: path, lambda path: encoder.encode([drafted(path, encoder.side)])),
        "PIL image": (decoded, lambda image: encoder.encode([image])),
    }
    print(tagger, "\nJPEGs, form, ms of the encoder alone, ms of the tagger, ratio, largest gap")
    for kind, paths in sets.items():
        for form, (given_as, alone) in forms.items():
            times, gap = [], 0
            for path in paths:
                image = given_as(path)
                gap = max(gap, np.abs(tagger.predict_proba(image) - expected[path]).max())
                times.append([seconds(alone, image), seconds(tagger.predict, image)])
            peer, own = 1000 * np.median(times, axis=0)
            missed = " MISSED" if own > LIMIT * peer else ""
            print(f"{kind}, {form}, {peer:.0f}, {own:.0f}, {own / peer:.2f}{missed}, {gap:.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
