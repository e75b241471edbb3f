from fewtag import Collection
from fewtag.core.records import Draw
from fewtag.labels import answering
from fewtag.labels.current import current_labels
from tests.support import name_of, true_tags


def test_a_restored_backup_knows_how_each_image_was_picked(collection, photos, tmp_path):
    collection.encode()
    draws = [Draw.UNKNOWN] * 3 + [Draw.RANDOM] * 4 + [Draw.CHOSEN] * 20
    for number, draw in enumerate(draws):
        item = answering.find_item(collection.workspace, name_of(number), None)
        answers = {tag: tag in true_tags(number) for tag in ("red", "striped")}
        answering.save_answers(collection.workspace, {item: answers}, draw=draw)
    collection.export_labels(tmp_path / "backup.csv")
    with Collection(photos, tmp_path / "new state", encoder="picsom") as restored:
        assert restored.import_labels(tmp_path / "backup.csv") == []
        assert restored.tags == ["red", "striped"]
        before, after = (
            current_labels(each.workspace, each.pipeline.table).evidence
            for each in (collection, restored)
        )
        assert (after.random.sum(), after.chosen.sum()) == (4, 20)
        assert (after.random == before.random).all() and (after.chosen == before.chosen).all()
        assert restored.fit().micro_f1 is None
