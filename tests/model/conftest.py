import pytest

from separatrix.model import training


@pytest.fixture
def folds(monkeypatch):
    """The folds of each fit, as they are made."""
    made = []
    make_folds = training.make_folds
    monkeypatch.setattr(training, "make_folds", lambda *given: made.append(make_folds(*given)) or made[-1])
    return made
