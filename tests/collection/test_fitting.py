from fewtag.collection.modelling.fitting import train
from tests.support import make_photos, write_labels


def test_a_refit_keeps_the_summary_until_the_images_change(collection, photos, tmp_path):
    collection.import_labels(write_labels(tmp_path / "labels.csv", range(18)))
    first = collection.trained()
    collection.answer("020.png", {"blue": True})
    second = train(collection.workspace, collection.table, first)
    assert second.summary is first.summary and len(second.labelled.rows) == 19

    make_photos(photos, 45)
    collection.scan()
    third = train(collection.workspace, collection.table, second)
    assert (first.summary.count, third.summary.count) == (36, 45)
