import pytest

from fewtag.core.progress import Progress
from fewtag.encode.registry import open_encoder
from tests import memos
from tests.encode.tiny_models import write_tiny_siglip
from tests.support import picture


class Heard(Progress):
    def __init__(self):
        self.notes, self.total, self.done = [], 0, 0

    def note(self, message):
        self.notes.append(message)

    def start(self, task, total):
        self.total, self.done = total, 0

    def advance(self, steps):
        self.done += steps


@pytest.fixture
def heard():
    return Heard()


@pytest.fixture(scope="session")
def tiny_siglip(tmp_path_factory):
    return write_tiny_siglip(tmp_path_factory.mktemp("tiny-siglip"))


@pytest.fixture
def open_tiny(tiny_siglip, heard, monkeypatch):
    memos.use(monkeypatch)

    def opened(name="siglip2", device="cpu", model_folder=tiny_siglip, **options):
        return open_encoder(
            name, device=device, model_folder=model_folder, progress=heard, **options
        )

    return opened


@pytest.fixture(scope="session")
def pictures():
    return [picture(0), picture(1, (300, 500)), picture(2, (224, 224))]
