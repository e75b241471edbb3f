"""The protocol of the paper's experiments, with all ten classes."""

import numpy as np
import pytest

from benchmarks.zhuang.data import CALTECH_256, Images, draw_caltech_256
from benchmarks.zhuang.report import FIGURES, GRAPH_NAMES, PRINTED, report
from benchmarks.zhuang.task import TRUTH, draw_task


def test_caltech_256_gives_100_training_and_100_test_images_a_class(tmp_path):
    for subfolder in CALTECH_256.values():
        (tmp_path / subfolder).mkdir()
        for number in range(201):
            (tmp_path / subfolder / f"{number}.jpg").touch()
    rows = draw_caltech_256(tmp_path)
    assert len({path for path, *_ in rows}) == 1000
    assert all(path.parent.name == CALTECH_256[name] for path, name, _ in rows)
    assert sum(is_test for _, name, is_test in rows if name == "grape") == 100
    with pytest.raises(SystemExit, match="has 0 images"):
        draw_caltech_256(tmp_path / "elsewhere")


def test_a_task_keeps_the_split_and_draws_its_negatives_anew():
    rows = np.arange(2000)
    images = Images([], np.repeat(list(PRINTED), 200), rows % 2 == 1)
    train, test = draw_task(rows, images, "gorilla", seed=0)
    assert len({*train, *test}) == 400
    assert images.is_test[test].all()
    assert not images.is_test[train].any()
    for part in train, test:
        assert np.array_equal(images.classes[part] == "gorilla", TRUTH)
    assert set(draw_task(rows, images, "gorilla", seed=1)[0]) != set(train)


def test_report_gives_means_and_errors_beside_the_printed_figures(tmp_path, capsys):
    pytest.importorskip("matplotlib")
    methods = {*FIGURES[3].values(), *FIGURES[4].values(), "default LR-6"}
    methods |= {f"{rule} {name}-40" for rule in ("literal", "default") for name in GRAPH_NAMES}
    by_class = {name: [dict.fromkeys(methods, score) for score in (80, 84)] for name in PRINTED}
    report({"dense": by_class, "key points": by_class}, tmp_path)
    assert f"| grape |{' 82.0 ± 2.0 |' * 4} 91.3 | 91.4 | 90.0 | 92.1 |" in capsys.readouterr().out
    assert len(list(tmp_path.glob("*.png"))) == 2
