"""What Jupyter shows, through IPython's own formatter and publisher."""

import base64
import io
import pickle
from dataclasses import asdict

import pytest
from IPython.core.formatters import DisplayFormatter
from IPython.core.interactiveshell import InteractiveShell
from lxml import html
from PIL import Image

from fewtag import Collection, Progress, load_model
from fewtag.notebook.progress import default_progress
from fewtag.project import workspace
from fewtag.standalone import tagger
from tests.review.serving import NamedColours
from tests.support import name_of, picture, true_tags

TAG, FILE = "<script>alert(1)</script> & $x$", "!'><b onclick='x'>.png"


def labels(numbers):
    return {name_of(n): [true_tags(n)[0], *[TAG] * (n % 2)] for n in numbers}


@pytest.fixture
def opened(photos, monkeypatch, reads, own_cache):
    for module in (workspace, tagger):
        monkeypatch.setattr(module, "open_encoder", lambda *_, **__: NamedColours())
    picture(39).save(photos / FILE)
    with Collection(photos) as collection:
        collection.import_labels(labels(range(18)))
        yield collection


def shown(value):
    page = html.fromstring(DisplayFormatter().format(value)[0]["text/html"])
    assert not page.xpath("//script | //*[@onclick]")
    return page


def pictures(page):
    sources = (source.partition(",")[2] for source in page.xpath("//img/@src"))
    return [Image.open(io.BytesIO(base64.b64decode(source))) for source in sources]


def test_predictions_are_thumbnails_and_are_not_used_up(opened):
    predictions = opened.predict()
    page = shown(predictions)
    assert len(pictures(page)) == 24
    assert "The first 24 of 37" in page.text_content()
    first = page.xpath("//figure")[0].text_content()
    assert FILE in first
    assert TAG in first
    assert len(list(predictions)) == 37


def test_searches_suggestions_and_a_taggers_results_are_thumbnails(opened, tmp_path):
    found = pictures(shown(opened.search("blue", n=3)))
    assert [x.resize((1, 1)).getpixel((0, 0))[2] > 100 for x in found] == [True] * 3
    assert len(pictures(shown(opened.suggest(4)))) == 4
    opened.save_model(tmp_path / "saved.model")
    given = load_model(tmp_path / "saved.model").predict([picture(41), opened.folder / FILE])
    assert len(pictures(shown(given))) == 2
    (opened.folder / FILE).unlink()
    assert "cannot be read" in shown(given).text_content()


def test_quality_and_scores_are_tables_and_still_plain_records(opened):
    quality, result = opened.fit(), opened.evaluate(labels(range(36)))
    for value in (quality, result):
        assert [row[0].text for row in shown(value).xpath("//tbody/tr")] == opened.tags
    assert f"{result.measures.map:.0%}" in shown(result).text_content()
    assert pickle.loads(pickle.dumps(quality)) == opened.pipeline.model().quality
    assert asdict(quality) == asdict(opened.pipeline.model().quality)


def test_long_work_has_a_bar_in_a_notebook_and_nowhere_else(opened, monkeypatch, tmp_path):
    assert type(default_progress()) is Progress
    shell, cells = InteractiveShell.instance(ipython_dir=str(tmp_path)), {}

    def publish(data, transient=None, **_):
        cells[(transient or {}).get("display_id")] = data.get("text/html", "")

    try:
        assert type(default_progress()) is Progress
        shell.kernel = object()
        monkeypatch.setattr(shell.display_pub, "publish", publish)
        with Collection(opened.folder) as collection:
            collection.fit()
    finally:
        InteractiveShell.clear_instance()
    (bar,) = [html.fromstring(cell) for cell in cells.values() if "Encoding" in cell]
    assert dict(bar.find("progress").attrib) == {"value": "37", "max": "37"}
    assert not any("Learning" in cell for cell in cells.values())
