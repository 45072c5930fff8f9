"""A Dask cluster as a sweep's workers. Jobs carry their candles and the user's code, so no disk is shared."""

import re
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import whybt
from whybt.engine.history import History
from whybt.errors import InputError
from whybt.plugins import require
from whybt.research.sweeps.own_code import Files, install
from whybt.research.sweeps.workers import KEPT, Job, Workers
from whybt.signals.remembered import digest

_CONNECT_SECONDS, _JOIN_SECONDS = 3, 30


class Cluster(Workers):
    def __init__(self, address: str) -> None:
        if not re.fullmatch(r"((tcp|tls)://)?([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}", address):
            raise InputError("--cluster takes a Dask scheduler's address, like tcp://127.0.0.1:8786.")
        require("distributed", "dask")
        # Its annotations are too few to check against.
        self._dask: Any = import_module("distributed")
        try:
            self._client = self._dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, TypeError, ValueError, OverflowError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address}: {error.__cause__ or error}. "
                "Start one with dask scheduler, or leave --cluster out to use this machine."
            ) from None
        self._address, self._histories = address, dict[int, tuple[History, Any]]()
        try:
            self._client.wait_for_workers(1, timeout=_JOIN_SECONDS)
        except TimeoutError:
            self.close()
            raise InputError(f"The cluster has no workers. Start some with dask worker {address}.") from None
        self._count = sum(self._client.nthreads().values())
        self._executor = self._client.get_executor(pure=False)

    @property
    def count(self) -> int:
        return self._count

    @property
    def capacity(self) -> int:
        # With room for workers that join later.
        return 2 * self._count + 8

    def submit(self, job: Job) -> Any:
        history, work = job.history, partial(_on_worker, _version(), job.files, job.work)
        try:
            # As a task's result and not scattered, so that the scheduler can make it again when a worker dies.
            if id(history) not in self._histories:
                self._histories[id(history)] = (
                    history,
                    self._client.submit(partial(_itself, history), pure=False),
                )
            return self._executor.submit(work, self._histories[id(history)][1])
        except self._dask.client.ClosedClientError, CancelledError, OSError:
            raise self._lost() from None

    def result(self, future: Any) -> Any:
        try:
            return future.result()
        except InputError:
            raise
        except CancelledError, OSError:
            raise self._lost() from None
        except Exception as error:  # A job reports its own failures, so this one is the cluster's.
            raise InputError(
                f"The cluster could not run a job: {type(error).__name__}: {str(error).partition('. ')[0]}. "
                f"Its scheduler and workers need this whybt, and enough memory. {KEPT}"
            ) from None

    def close(self) -> None:
        self._client.close()

    def _lost(self) -> InputError:
        return InputError(f"The Dask scheduler at {self._address} was lost. {KEPT}")


def _itself(history: History) -> History:
    return history


@cache
def _version() -> str:
    return digest(path.read_text("utf-8") for path in sorted(Path(whybt.__file__).parent.rglob("*.py")))


def _on_worker(version: str, files: Files, work: Callable[[History], Any], history: History) -> Any:
    if version != _version():
        raise InputError(
            f"A worker has another version of whybt, and could give other results. Install this one there. {KEPT}"
        )
    install(files)
    return work(history)
