import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from fewtag import Collection
from fewtag.learn.model.scorer import CombinedScorer
from fewtag.pipeline.model import read_model
from fewtag.project import workspace
from tests.small_things import PatchColours, make_small_things, square_in
from tests.support import make_photos, name_of, read_given, true_tags, write_csv


def share_right(tmp_path, tag, numbers):
    given = read_given(tmp_path / "tags.csv")
    return np.mean([(tag in given[name_of(n)]) == (tag in true_tags(n)) for n in numbers])


@pytest.fixture
def season(cli, photos, tmp_path):
    """Last season's model knows the colours. This season's labels are for stripes alone."""
    write_csv(tmp_path / "old.csv", [(name_of(n), true_tags(n)[0]) for n in range(18)])
    cli("tag", photos, "--labels", "old.csv", "--encoder", "picsom", "--save-model", "old.model")
    rows = [(name_of(n), "striped" if n % 2 else "(none)") for n in range(36, 52)]
    write_csv(
        tmp_path / "new.csv",
        [(path, "striped", "no" if "(" in x else "yes") for path, x in rows],
        ("path", "tag", "answer"),
    )
    folder = make_photos(tmp_path / "season", 76)
    for number in range(36):
        (folder / name_of(number)).unlink()
    return folder


def test_a_model_learns_a_new_tag_and_keeps_its_old_ones(cli, season, tmp_path):
    flags = ("--model", "old.model", "--labels", "new.csv", "--save-model", "new.model")
    cli("tag", season, *flags, status=2)
    cli("tag", season, *flags, "--keep-learning")
    assert read_model(tmp_path / "new.model").names == [
        *read_model(tmp_path / "old.model").names,
        "striped",
    ]
    (tmp_path / "old.model").unlink()
    cli("tag", season)
    for tag in ("red", "blue", "striped"):
        assert share_right(tmp_path, tag, range(52, 76)) > 0.9
    cli("tag", season, "--no-keep-learning")
    assert share_right(tmp_path, "red", range(52, 76)) < 0.8


def test_python_goes_on_learning_too(season, tmp_path):
    def reds():
        return {x.path for x in collection.predict() if "red" in {tag.name for tag in x.tags}}

    with Collection(season) as collection:
        collection.import_labels(tmp_path / "new.csv")
        collection.load_model(tmp_path / "old.model", keep_learning=True)
        assert set(collection.tags) == {"red", "green", "blue", "striped"}
        assert reds() == {name_of(n) for n in range(36, 76) if "red" in true_tags(n)}
        collection.fit(keep_learning=False)
        assert not reds()


def test_new_labels_correct_unlabelled_images_too(cli, season, tmp_path):
    rows = [(name_of(n), "red" if n % 3 == 1 else "(none)") for n in range(36, 58)]
    flags = ("--model", "old.model", "--labels", write_csv(tmp_path / "changed.csv", rows))

    def greens_called_red():
        given = read_given(tmp_path / "tags.csv")
        return np.mean(["red" in given[name_of(n)] for n in range(58, 76, 3)])

    cli("tag", season, *flags)
    assert greens_called_red() == 0
    cli("tag", season, *flags, "--keep-learning")
    assert greens_called_red() > 0.8


def test_a_saved_model_takes_a_precision(cli, season):
    cuts = []
    for precision in ("0.5", "0.99"):
        cli("tag", season, "--model", "old.model", "--min-precision", precision)
        with Collection(season) as collection:
            cuts.append(collection.pipeline.model().thresholds)
    assert (cuts[0] < cuts[1]).all()


def test_a_model_of_patches_goes_on_finding_small_things(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "open_encoder", lambda *_, **__: PatchColours())
    folder = make_small_things(tmp_path / "things", 64)
    for name, numbers in (("old.csv", range(36)), ("new.csv", range(36, 44))):
        write_csv(tmp_path / name, [(name_of(n), square_in(n)[0] or "(none)") for n in numbers])
    cli("tag", folder, "--labels", "old.csv", "--save-model", "old.model")
    shutil.rmtree(folder / ".fewtag")
    cli("tag", folder, "--labels", "new.csv", "--model", "old.model", "--keep-learning")
    given = read_given(tmp_path / "tags.csv")
    assert np.mean([given[name_of(n)] == {square_in(n)[0]} - {None} for n in range(44, 64)]) > 0.85
    assert "--no-keep-learning" in cli("tag", folder, "--detail", "whole", status=2).err


def test_a_new_class_joins_the_classes_of_an_earlier_model(cli, photos, tmp_path):
    colours = {name_of(n): true_tags(n)[0] for n in range(36)}
    old = [row for row in list(colours.items())[:18] if row[1] != "green"]
    flags = ("--encoder", "picsom", "--single-label", "--save-model", "old.model")
    cli("tag", photos, "--labels", write_csv(tmp_path / "old.csv", old), *flags)
    shutil.rmtree(photos / ".fewtag")
    new = write_csv(tmp_path / "new.csv", list(colours.items())[18:27])
    flags = ("--model", "old.model", "--keep-learning", "--scores", "scores.csv")
    cli("tag", photos, "--labels", new, *flags)
    given = read_given(tmp_path / "tags.csv")
    assert np.mean([given[path] == {colour} for path, colour in colours.items()]) > 0.9
    assert "nan" not in (tmp_path / "scores.csv").read_text()


def test_tags_that_are_merged_keep_what_an_earlier_model_knew_of_each(season, tmp_path):
    with Collection(season) as collection:
        collection.load_model(tmp_path / "old.model", keep_learning=True)
        collection.merge_tags("green", "blue")
        blues = {x.path for x in collection.predict() if "blue" in {tag.name for tag in x.tags}}
    assert blues == {name_of(n) for n in range(36, 76) if "red" not in true_tags(n)}


def test_a_model_counts_the_yeses_of_those_before_it(cli, season, tmp_path):
    labels = write_csv(tmp_path / "more.csv", [(name_of(36), "red"), (name_of(37), "striped")])
    flags = ("--model", "old.model", "--keep-learning", "--save-model", "new.model")
    cli("tag", season, "--labels", labels, *flags)
    model = read_model(tmp_path / "new.model")
    yeses = dict(zip(model.names, model.yeses, strict=True))
    assert yeses == {"red": 7, "green": 6, "blue": 6, "striped": 1}
    assert len(model.learned_from) == 18 + 2


def test_labels_that_a_model_has_learned_count_once_and_do_not_make_it_grow(cli, season, photos):
    flags = ("--model", "old.model", "--keep-learning", "--save-model", "new.model")
    cli("tag", photos, *flags)
    old, new = map(read_model, (Path("old.model"), Path("new.model")))
    assert (new.yeses, new.quality) == (old.yeses, old.quality)
    assert new.scorer.to_arrays().keys() == old.scorer.to_arrays().keys()


def test_evidence_comes_from_the_model_that_counts_most_for_the_tag():
    def saying(*peaks):
        return SimpleNamespace(evidence=lambda *_: peaks)

    experts = saying("old", "old", "old"), saying("new", "new", None)
    scorer = CombinedScorer(experts, np.array([[0.9, 0.1, 0.1], [0.1, 0.9, 0.9]]), np.zeros(3))
    assert scorer.evidence(None, np.zeros(3, int), np.arange(3)) == ["old", "new", "old"]
