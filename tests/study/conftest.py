import pytest

from riskcurve import registry
from study import fakes


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder of packages, in which a riskcurve with fake built-ins hides the real one's metadata."""
    folder = tmp_path / "site"
    folder.mkdir()
    fakes.install(folder, "riskcurve", fakes.BUILT_IN)
    monkeypatch.syspath_prepend(folder)
    registry._scan.cache_clear()
    yield folder
    registry._scan.cache_clear()
