import re
import shutil
import threading
from itertools import islice

import pytest

from fewtag.index import encoding
from fewtag.index.reading import process_files
from fewtag.pipeline import fitting
from fewtag.project import workspace
from fewtag.review.live import background_fitter
from fewtag.review.live.background_encoder import BackgroundEncoder
from tests.review.serving import PATIENCE, NamedColours, served
from tests.support import make_photos


@pytest.fixture
def photos(tmp_path):
    return make_photos(tmp_path / "photos", 90)


@pytest.fixture
def use_encoder(monkeypatch, reads, own_cache):
    """Sessions in this process get this encoder, store `photos` whole, and refit at once."""

    def run_tasks(job, tasks, **_options):
        # A batch of thousands would take a time that grows with the square of its size.
        tasks = iter(tasks)
        while batch := list(islice(tasks, 200)):
            yield process_files(job, batch)

    monkeypatch.setattr(encoding, "run_tasks", run_tasks)
    monkeypatch.setattr(background_fitter, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(background_fitter, "VALIDATE_SECONDS", 0)
    monkeypatch.setattr(background_fitter, "_POLL_SECONDS", 0.04)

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


@pytest.fixture
def may_validate(api, monkeypatch):
    """While this event is cleared, the background's validated fit does not start."""
    event, train = threading.Event(), fitting.train
    monkeypatch.setattr(
        fitting, "train", lambda *x, **options: event.wait() and train(*x, **options)
    )
    event.set()
    yield event
    event.set()


@pytest.fixture(scope="session")
def chromium():
    # The shell has the same engine, and takes half the processor time.
    if not (path := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("the page is tested in a real browser, and there is no chromium on PATH")
    return path


_NO_LONG_TIMERS = """{
    const set = setTimeout;
    window.setTimeout = (run, delay, ...more) => set(run, delay > 4000 ? 1e9 : delay, ...more);
}"""
"""However slow the machine is, a toast stays until the next, and an undo waits for its turn."""


@pytest.fixture(scope="package")
def first_tab(chromium):
    """All tests here share it, as a new one needs a new process.

    Playwright cannot stay for the whole run: its event loop would be in the way of other tests.
    """
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        context = browser.new_context(reduced_motion="reduce", device_scale_factor=0.5)
        context.set_default_timeout(1000 * PATIENCE)
        context.add_init_script(_NO_LONG_TIMERS)
        yield context.new_page()


@pytest.fixture
def page(first_tab):
    """A tab that fails its test on any uncaught error, or if it asks for anything elsewhere."""
    context, errors, refused = first_tab.context, [], []
    listeners = {
        "weberror": lambda event: errors.append(event.error.stack),
        # The page's content security policy makes every request to another place fail.
        "requestfailed": lambda request: refused.append(request.url),
    }
    for listener in listeners.items():
        context.on(*listener)
    first_tab.set_viewport_size({"width": 1200, "height": 720})
    yield first_tab
    for listener in listeners.items():
        context.remove_listener(*listener)
    for tab in context.pages[1:]:
        tab.close()
    first_tab.evaluate("try { localStorage.clear() } catch {}")
    first_tab.goto("about:blank")
    first_tab.unroute_all(behavior="ignoreErrors")
    assert errors == []
    assert [url for url in refused if not re.match(r"(blob:)?http://127.0.0.1:", url)] == []
