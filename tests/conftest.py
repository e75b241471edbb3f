import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import make_photos

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# A job that a shell starts in the background ignores Ctrl-C, and so would its children.
signal.signal(signal.SIGINT, signal.default_int_handler)

DATA = Path(os.environ.get("FEWTAG_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    """Keep the tests out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEWTAG_CACHE", str(tmp_path_factory.mktemp("cache")))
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
    from fewtag.collection.indexing import encoding
    from fewtag.collection.indexing.reading import process_files

    paths = []

    def run_tasks(job, tasks, **_options):
        for task in tasks:
            paths.append(task.path)
            yield process_files(job, [task])

    monkeypatch.setattr(encoding, "run_tasks", run_tasks)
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

    def run(*arguments, status=0):
        monkeypatch.setattr("sys.argv", ["fewtag", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        captured = capsys.readouterr()
        assert (ending.value.code or 0) == status, captured.err
        return captured

    return run
