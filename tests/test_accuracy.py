"""`fewtag tag` on real photographs, with the real encoder, stays as accurate as it was."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score

from fewtag import Collection
from tests.support import read_csv


@pytest.fixture(scope="module")
def coco(data):
    return data / "coco256"


def figures(coco, state, labels=None, detail="patches", dtype="auto"):
    """mAP and macro F1 on the test rows, in percent."""
    rows = read_csv(coco / "truth.csv")
    truth = {row["path"]: row["tags"].split(";") for row in rows if row["split"] == "test"}
    with Collection(coco / "images", state, detail=detail, dtype=dtype) as photos:
        photos.add_tags((coco / "vocabulary.txt").read_text(encoding="utf-8").splitlines())
        if labels:
            photos.import_labels(coco / "labels" / labels, tags=photos.tags)
        photos.fit()
        ((keys, scores),) = photos.scores()
        given = {item.path: [tag.name for tag in item.tags] for item in photos.predict()}
        tags = photos.tags
    scores = scores[[path in truth for path, _ in keys]]
    true, guessed = (
        np.array([np.isin(tags, each[path]) for path, _ in keys if path in truth])
        for each in (truth, given)
    )
    seen = true.any(0)
    return (
        100 * average_precision_score(true[:, seen], scores[:, seen]),
        100 * f1_score(true[:, seen], guessed[:, seen], average="macro"),
    )


# Float32 gives the same on any CPU, so its floor is close. Int8's rounding moves mAP, so its floors
# lie about three standard deviations or more below the mean (docs/benchmarks/encoding.md).
@pytest.mark.parametrize(("dtype", "floor"), [("auto", 80.3), ("float32", 81.3)])
def test_from_names_alone(coco, tmp_path, dtype, floor):
    assert figures(coco, tmp_path, dtype=dtype)[0] > floor


@pytest.mark.parametrize(("detail", "floors"), [("patches", (81.7, 69)), ("whole", (76, 63.5))])
def test_from_45_labels(coco, tmp_path, detail, floors):
    # Patches come first, as encoding them leaves the whole images' vectors in the cache too.
    draws = [figures(coco, tmp_path / f"{d}", f"45-{d}.csv", detail) for d in range(3)]
    assert (np.mean(draws, 0) > floors).all()
