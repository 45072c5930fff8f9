"""Fails any test that tried to reach a host beyond loopback."""

import os
from pathlib import Path

import pytest

from tests.guard.sitecustomize import LOG_VARIABLE


@pytest.fixture(scope="session", autouse=True)
def network_log(tmp_path_factory):
    log = tmp_path_factory.mktemp("network") / "attempts"
    log.touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(LOG_VARIABLE, str(log))
        patch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
        # A proxy on loopback would carry a request outside unseen.
        patch.setenv("no_proxy", "*")
        yield log


@pytest.fixture(autouse=True)
def _stay_on_loopback(network_log):
    yield
    if attempts := network_log.read_text():
        network_log.write_text("")
        pytest.fail(f"The test tried to reach beyond loopback:\n{attempts}")
