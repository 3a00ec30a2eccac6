import os

import pytest
from hypothesis import HealthCheck, settings

from evohedra.store import open_store

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("EVOHEDRA_")]:
        monkeypatch.delenv(name)


@pytest.fixture(params=["sqlite"])
def location(request, tmp_path):
    """Where a new, empty store of each kind is."""
    return str(tmp_path / "store.db")


@pytest.fixture
def store(location):
    opened = open_store(location, create=True)
    yield opened
    opened.close()
