"""Real processes: killed sweeps, killed workers, and a Dask cluster on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

import whybt
from whybt.research.sweeps import workers
from whybt.research.sweeps.trials import read_trials

ROOT = Path(whybt.__file__).parents[1]
GRID = ["model.options.gain=1,2,3,4,13,-1,-2,-3", "rule.entry=0.5,0.52"]


def started(*arguments, cwd, **options):
    path = os.pathsep.join([os.environ["PYTHONPATH"], str(ROOT)])
    command, environment = [sys.executable, *map(str, arguments)], os.environ | {"PYTHONPATH": path}
    return subprocess.Popen(command, cwd=cwd, env=environment, stdout=subprocess.DEVNULL, **options)


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def done_in(folder):
    with suppress(whybt.InputError):
        return len(read_trials(folder).done)
    return 0


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize(
    ("vary", "search", "held_at", "stop"),
    [
        (GRID, {}, 30, signal.SIGINT),
        (
            ["model.options.gain=-3.0:3.0", "rule.entry=0.5:0.55"],
            {"trials": 20, "seed": 7},
            60,
            signal.SIGKILL,
        ),
    ],
)
def test_a_stopped_sweep_leaves_no_worker_and_resumes_to_the_same_rows(
    own_config, market, tmp_path, fits, vary, search, held_at, stop
):
    (hold := tmp_path / "hold").write_text(str(held_at))
    flags = [f"--vary={each}" for each in vary] + [f"--{key}={value}" for key, value in search.items()]
    flags += ["--data", market, "--out", folder := tmp_path / "stopped", "--workers=2"]
    # A process that a script starts in the background inherits deafness to Ctrl-C.
    as_in_terminal = {"process_group": 0, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with (errors := tmp_path / "errors").open("w") as stderr:
        victim = started(
            ROOT / "run.py", "sweep", own_config, *flags, cwd=tmp_path, stderr=stderr, **as_in_terminal
        )
    try:
        until(lambda: len(fits()) >= held_at and done_in(folder))
        children = psutil.Process(victim.pid).children()
        # A terminal sends Ctrl-C to the workers too, and they leave it to the sweep.
        (os.killpg if stop == signal.SIGINT else os.kill)(victim.pid, stop)
        assert victim.wait(60) in (130, -signal.SIGKILL)
        assert set(fits()) <= {each.pid for each in children}
        until(lambda: all(map(is_gone, children)))
    finally:
        victim.kill()
        hold.unlink()
    assert "Traceback" not in errors.read_text()
    options, kept = {"data": market, "vary": vary, "workers": 1, **search}, read_trials(folder)

    resumed = whybt.sweep(own_config, out=folder, **options)

    whole = whybt.sweep(own_config, out=tmp_path / "whole", **options)
    assert 0 < resumed.work["scored"] == whole.work["scored"] - len(kept.done)
    assert kept.tried < resumed.trials.tried == whole.trials.tried
    pd.testing.assert_frame_equal(resumed.rows(), whole.rows(), check_exact=True)


def test_a_worker_leaves_ctrl_c_to_the_sweep_and_its_death_is_reported():
    def run(work, given):
        return cores.result(cores.submit(workers.Job(work, given, {}, print)))

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with closing(workers.Cores(1)) as cores:
        assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
        assert run(signal.getsignal, signal.SIGINT) == signal.SIG_IGN
        with pytest.raises(whybt.InputError, match="A worker process died"):
            run(os._exit, 1)
        with pytest.raises(whybt.InputError, match="A worker process died"):
            run(abs, 1)


def test_workers_start_only_once_a_sweep_is_long(own_config, market, tmp_path, fits, monkeypatch):
    monkeypatch.setattr(workers, "cpu_count", lambda: 2)
    monkeypatch.setattr(workers, "_ALONE", 60)
    tiny = whybt.sweep(own_config, data=market, vary=GRID, out=tmp_path / "tiny")
    assert set(fits()) == {os.getpid()}

    monkeypatch.setattr(workers, "_ALONE", 0)
    monkeypatch.setattr(workers, "_PATIENCE", 0)
    long = whybt.sweep(own_config, data=market, vary=GRID, out=tmp_path / "long")
    assert len(set(fits())) > 1
    pd.testing.assert_frame_equal(long.rows(), tiny.rows(), check_exact=True)


@pytest.fixture
def cluster(own_config, tmp_path):
    """A scheduler and two workers in an empty folder, where the user's modules cannot be imported."""
    (folder := tmp_path / "elsewhere").mkdir()
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["-m", "distributed.cli.dask_worker", address, *local, "--no-nanny", "--nthreads", 1]
    processes = [started("-m", "distributed.cli.dask_scheduler", *local, "--port", port, cwd=folder)]
    processes += [started(*worker, "--local-directory", folder, cwd=folder) for _ in range(2)]
    try:
        from distributed import Client

        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, *processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_equal_results_though_a_worker_is_killed(cluster, own_config, market, tmp_path, fits):
    address, scheduler, *both = cluster
    frame = pd.read_csv(market)
    options = {"data": frame, "vary": ["model.options.gain=1,13,-1", GRID[1], "filter.edges=[],Open"]}
    (tmp_path / "die").write_text("12")

    found = whybt.sweep(own_config, out=tmp_path / "dask", cluster=address, **options)

    until(lambda: any(each.poll() for each in both))
    killed, second = sorted(both, key=lambda each: each.poll() is None)
    assert (killed.poll(), second.poll()) == (-signal.SIGKILL, None)
    assert set(fits()) == {killed.pid, second.pid}
    assert fits()[-1] == second.pid
    # It ran the copy that it was sent.
    assert not Path((tmp_path / f"source-{second.pid}").read_text()).is_relative_to(own_config.parent)
    alone = whybt.sweep(own_config, out=tmp_path / "alone", workers=1, **options)
    assert len(alone.trials.done) == 8
    pd.testing.assert_frame_equal(found.rows(), alone.rows(), check_exact=True)
    pd.testing.assert_frame_equal(found.returns(), alone.returns(), check_exact=True)

    own_config.with_name("own_helper.py").write_text("SPAN = 3\n")
    edited = whybt.sweep(own_config, data=frame, vary=[GRID[1]], out=tmp_path / "edited", cluster=address)
    assert list(edited.returns()[1]) != list(found.returns()[1])

    (tmp_path / "hold").write_text(str(held_at := len(fits()) + 1))
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(whybt.sweep, own_config, out=tmp_path / "lost", cluster=address, **options)
        until(lambda: running.done() or len(fits()) >= held_at)
        scheduler.kill()
        with pytest.raises(whybt.InputError, match="was lost"):
            running.result()


@pytest.mark.parametrize(
    ("address", "cause"), [("127.0.0.1:{}", "Cannot reach"), ("http://127.0.0.1:{}/", "address, like")]
)
def test_a_wrong_address(market, tmp_path, monkeypatch, address, cause):
    monkeypatch.setattr("whybt.research.sweeps.cluster._CONNECT_SECONDS", 0.2)
    options = {"data": market, "vary": ["walk_forward.train=2:3months"], "out": tmp_path / "sweep"}
    with pytest.raises(whybt.InputError, match=cause):
        whybt.sweep(cluster=address.format(free_port()), **options)
    assert not (tmp_path / "sweep").exists()
