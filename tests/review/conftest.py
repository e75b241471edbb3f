import re
import shutil

import pytest

from fewtag.collection import workspace
from fewtag.review.live import background_fitter
from fewtag.review.live.background_encoder import BackgroundEncoder
from tests.review.serving import PATIENCE, NamedColours, served
from tests.support import make_photos


@pytest.fixture
def photos(tmp_path):
    return make_photos(tmp_path / "photos", 90)


@pytest.fixture
def use_encoder(monkeypatch, reads, own_cache):
    """Sessions in this process get this encoder, and refit without pausing."""
    monkeypatch.setattr(background_fitter, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(background_fitter, "VALIDATE_SECONDS", 0)

    def use(encoder):
        monkeypatch.setattr(workspace, "open_encoder", lambda *_, **__: encoder)

    use(NamedColours())
    return use


@pytest.fixture
def unwatched(monkeypatch):
    """A lost file stays on the page, however long the test takes to look at it."""
    monkeypatch.setattr(BackgroundEncoder, "_catch_up", lambda *_: None)


@pytest.fixture
def api(photos, use_encoder):
    with served(photos) as client:
        client.settle()
        yield client


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("the page is tested in a real browser, and there is no chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    """A tab that fails its test on any uncaught error, or if anything is fetched from elsewhere."""
    context = browser.new_context(viewport={"width": 1200, "height": 720}, reduced_motion="reduce")
    context.set_default_timeout(1000 * PATIENCE)
    errors, requests = [], []
    context.on("weberror", lambda event: errors.append(event.error.stack))
    context.on("request", lambda request: requests.append(request.url))
    yield context.new_page()
    context.close()
    assert errors == []
    assert [url for url in requests if not re.match(r"(blob:)?http://127.0.0.1:", url)] == []
