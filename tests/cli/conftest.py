import pytest

from tests.cli.children import skip_tuning


@pytest.fixture
def untuned(request, monkeypatch):
    """Skip the tuning, which takes most of a fit's time, unless the test also asks for `tuned`."""
    if "tuned" not in request.fixturenames:
        skip_tuning(monkeypatch.setattr)


@pytest.fixture
def tuned():
    """For tests of what the model gets right, and of what its validation decides."""
