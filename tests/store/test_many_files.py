from contextlib import closing

import numpy as np
import pytest

from fewtag.core.records import FoundFile
from fewtag.store.catalogue import Catalogue, Identity
from fewtag.store.database import Database
from fewtag.store.vectors import VectorCache


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "state.sqlite")) as opened:
        yield opened


def read_files_of_one_size(database, numbers):
    """Gives the hundreds of instructions that SQLite took to identify them."""
    catalogue, steps = Catalogue(database), []
    catalogue.record_scan([FoundFile(f"{n}.tif", 1000, 0) for n in range(numbers.stop)], {})
    with database.transaction() as sql:
        sql.set_progress_handler(lambda: steps.append(1), 100)
        for n in numbers:
            catalogue.identify(f"{n}.tif", Identity(b"bytes %d" % n, b"pixels %d" % n, 1, 1))
    return len(steps)


def test_a_file_costs_no_more_for_others_having_its_size(database):
    early = read_files_of_one_size(database, range(200))
    read_files_of_one_size(database, range(200, 1800))
    assert read_files_of_one_size(database, range(1800, 2000)) < 2 * early


def test_among_many_of_one_size_copies_and_other_decodings_keep_their_photo(database):
    read_files_of_one_size(database, range(100))
    catalogue = Catalogue(database)
    photo = catalogue.photo_at("99.tif")
    catalogue.record_scan([FoundFile(path, 1000, 0) for path in ("99.tif", "copy.tif")], {})
    catalogue.identify("copy.tif", Identity(b"bytes 99", b"pixels 99", 1, 1))
    assert not catalogue.identify("99.tif", Identity(b"bytes 99", b"new decoder", 1, 1))
    assert catalogue.photo_at("99.tif") == catalogue.photo_at("copy.tif") == photo


def test_the_cache_answers_long_shuffled_lists_with_gaps_and_repeats(tmp_path):
    rng, cache = np.random.default_rng(0), VectorCache(tmp_path, "encoder")
    cache.put({b"%d" % n: np.full(4, n) for n in rng.permutation(1500)})
    asked = rng.integers(2000, size=3000)
    found, vectors = cache.get([b"%d" % n for n in asked])
    assert np.array_equal(found, asked < 1500)
    assert np.array_equal(vectors[:, 3], asked[found])
