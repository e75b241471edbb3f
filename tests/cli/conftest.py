import pytest


@pytest.fixture
def untuned(monkeypatch):
    """Skip the tuning of the model, which takes most of a fit's time."""
    monkeypatch.setattr("fewtag.learn.model.fitting.make_splits", lambda *_: [])
