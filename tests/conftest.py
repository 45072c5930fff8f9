from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

import whybt
from tests.markets import QUICK, as_frame, random_candles
from whybt.cli.app import main
from whybt.market.files import read_candles

pytest_plugins = ["pytester", "tests.guard.plugin"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real market data and reference values, which is not part of the repository."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs real market data in ../shared/data, which is not part of the repository")
    return folder


@pytest.fixture(scope="session")
def btc_file(shared):
    return shared / "data/candles_4h/BTCUSDT_4h.csv"


@pytest.fixture(scope="session")
def btc(btc_file):
    return read_candles(btc_file).candles


@pytest.fixture(scope="session")
def btc_run(btc_file, tmp_path_factory):
    """The default strategy on the paper's 60 months."""
    return whybt.backtest(data=btc_file, start="2020-10", end="2025-09", out=tmp_path_factory.mktemp("btc"))


@pytest.fixture(scope="session")
def small_file(tmp_path_factory):
    """Ten months of a synthetic random walk, with gaps."""
    path = tmp_path_factory.mktemp("data") / "ABCUSDT_4h.csv"
    as_frame(random_candles(seed=1, count=1800, gaps=6)).to_csv(path)
    return path


@pytest.fixture(scope="session")
def small_run(small_file, tmp_path_factory):
    return whybt.backtest(data=small_file, overrides=QUICK, out=tmp_path_factory.mktemp("small"))


class Finished(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the whybt command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Finished(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture(autouse=True)
def _own_environment(tmp_path_factory, monkeypatch):
    """No test sees the user's cache, or notifies the user."""
    monkeypatch.setenv("WHYBT_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("WHYBT_NOTIFY", raising=False)
