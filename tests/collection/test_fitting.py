import hashlib
from dataclasses import replace

import numpy as np

from fewtag import Collection
from fewtag.pipeline import fitting, summary
from fewtag.pipeline.kept_model import is_current, model_path
from fewtag.pipeline.model import write_model
from tests.support import make_photos, write_labels


def quick_refit(collection, trained):
    workspace, table = collection.workspace, collection.pipeline.table
    return fitting.refit_quickly(workspace, table, trained.summary, trained.model).model


def test_a_quick_refit_keeps_the_settings_takes_new_tags_and_is_not_stored(collection, tmp_path):
    collection.import_labels(write_labels(tmp_path / "labels.csv", range(24)))
    first = collection.pipeline.trained()
    stored = model_path(collection.workspace).read_bytes()
    collection.answer("030.png", {"new": True})
    quick = quick_refit(collection, first)
    assert quick.names == [*first.model.names, "new"]
    assert quick.settings["ridge"] == first.model.settings["ridge"]
    assert quick.quality.tags[:-1] == first.model.quality.tags
    assert model_path(collection.workspace).read_bytes() == stored
    assert not is_current(collection.workspace, collection.pipeline.table, quick)


def test_a_quick_refit_that_version_0_1_stored_is_not_current(collection, photos, tmp_path):
    collection.import_labels(write_labels(tmp_path / "labels.csv", range(12)))
    first, workspace = collection.pipeline.trained(), collection.workspace
    collection.import_labels(write_labels(tmp_path / "labels.csv", range(30)))
    stamp = hashlib.sha256(collection.pipeline.table.fingerprints.tobytes())
    choices = ("auto", True, None, 0)
    stamp.update(repr((workspace.database.revision, workspace.encoder.key, choices)).encode())
    quick = replace(quick_refit(collection, first), stamp=stamp.hexdigest())
    write_model(quick, model_path(workspace))
    with Collection(photos) as later:
        used = later.pipeline.model().thresholds
    assert np.array_equal(used, collection.pipeline.trained().model.thresholds)
    assert not np.array_equal(used, quick.thresholds)


def test_a_summary_of_a_half_encoded_folder_is_not_reused(collection, photos, monkeypatch):
    monkeypatch.setattr(summary, "ALWAYS_REBUILD_BELOW", 0)
    workspace, table = collection.workspace, collection.pipeline.table
    summary.load_summary(workspace, replace(table, pending=table.files[:1]))
    for count in (37, 38):
        make_photos(photos, count)
        collection.scan()
        # The first is made anew, and is kept through a small change.
        assert summary.load_summary(workspace, collection.pipeline.table).vectors.count == 37
