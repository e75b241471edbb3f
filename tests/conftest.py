import gc
import os
import signal
from functools import cache
from itertools import islice
from pathlib import Path

import pytest
import typer.main
from hypothesis import settings

from tests import memos
from tests.support import make_photos

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# A job that a shell starts in the background ignores Ctrl-C, and so would its children.
signal.signal(signal.SIGINT, signal.default_int_handler)

DATA = Path(os.environ.get("FEWTAG_DATA", Path(__file__).parents[2] / "shared" / "data"))

# Typer builds every command anew at each call, which takes as long as tagging a small folder.
_built_command = cache(typer.main.get_command)

# Workers take whole files in this order, so that neither is left with a long one at the end.
SLOWEST_FIRST = ("test_accuracy.py", "cli/", "review/", "test_docs.py", "collection/", "encode/")


def pytest_collection_modifyitems(items):
    def rank(item):
        name = item.nodeid.removeprefix("tests/")
        return [not name.startswith(start) for start in SLOWEST_FIRST]

    items.sort(key=rank)
    # Otherwise the cycle collector walks the libraries' objects again and again.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    """Keep the tests out of the user's own cache. Workers share one, and so compile models once."""
    own = tmp_path_factory.getbasetemp()
    of_the_run = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEWTAG_CACHE", str(of_the_run / "shared-cache"))
        yield


@pytest.fixture(scope="session", autouse=True)
def unsynced_states():
    """No test cuts the power, and waiting for the disk takes half the time of most."""
    from fewtag.store import database

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "_SETUP", f"{database._SETUP}; PRAGMA synchronous = OFF")
        yield


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the labelled collections are not here: set FEWTAG_DATA")
    return DATA


@pytest.fixture(scope="session")
def samples():
    folder = DATA.parent / "samples"
    if not folder.is_dir():
        pytest.skip("the third-party sample files are not here: they lie beside FEWTAG_DATA")
    return folder


@pytest.fixture
def photos(tmp_path):
    return make_photos(tmp_path / "photos", 36)


@pytest.fixture
def reads(monkeypatch):
    """Run the workers' code in this process, which is quicker, and list the files it is given."""
    from fewtag.index import encoding, pool
    from fewtag.index.reading import process_files

    paths = []

    def run_tasks(job, tasks, **_options):
        tasks = iter(tasks)
        while batch := list(islice(tasks, pool.BATCH_SIZE)):
            paths.extend(task.path for task in batch)
            # One at a time, so that a test can step in after any file.
            yield from ([result] for result in process_files(job, batch))

    monkeypatch.setattr(encoding, "run_tasks", run_tasks)
    memos.use(monkeypatch)
    return paths


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWTAG_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def collection(photos, reads, own_cache):
    from fewtag import Collection

    with Collection(photos, encoder="picsom") as opened:
        yield opened


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys, reads, own_cache):
    """Run a command in this process, check its status, and give its stdout and stderr."""
    from fewtag.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(typer.main, "get_command", _built_command)

    def run(*arguments, status=0):
        monkeypatch.setattr("sys.argv", ["fewtag", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        captured = capsys.readouterr()
        assert (ending.value.code or 0) == status, captured.err
        return captured

    return run
