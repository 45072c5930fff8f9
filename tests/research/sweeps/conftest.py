import shutil
import sys
from pathlib import Path

import pytest

from tests.markets import as_frame, random_candles


@pytest.fixture(scope="session")
def market(tmp_path_factory):
    """Eight months of a synthetic market on which models trade often."""
    path = tmp_path_factory.mktemp("data") / "ABCUSDT_4h.csv"
    as_frame(random_candles(seed=3, count=1450, gaps=4, reversal=0.2)).to_csv(path)
    return path


@pytest.fixture
def own_config(tmp_path, monkeypatch):
    """A config whose provider and feature are in a module beside it, which imports another."""
    (folder := tmp_path / "mine").mkdir()
    shutil.copy(Path(__file__).with_name("own.py"), folder)
    (folder / "own_helper.py").write_text("SPAN = 1\n")
    (folder / "own.toml").write_text(
        'model.provider = "own:Leaning"\nwalk_forward.train = "2 months"\nfilter.edges = []\n'
    )
    (tmp_path / "fits").touch()
    monkeypatch.setenv("SWEEP_TEST_FOLDER", str(tmp_path))
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield folder / "own.toml"
    for name in ("own", "own_helper"):
        sys.modules.pop(name, None)


@pytest.fixture
def fits(tmp_path):
    """Gives the process of each fit of the own provider so far."""
    return lambda: list(map(int, (tmp_path / "fits").read_text().split()))
