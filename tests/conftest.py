import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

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
