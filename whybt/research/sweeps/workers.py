"""Where a sweep's jobs run: in this process, on this machine's cores, or on a Dask cluster."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from pickle import PicklingError
from typing import Any, NamedTuple

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor  # type: ignore[import-untyped]

from whybt.engine.history import History
from whybt.errors import InputError
from whybt.research.sweeps.own_code import Files

KEPT = "Finished rows are kept, and the same command goes on from there."

# Workers take a second or two to start. A sweep that outlasts the first time starts them, and goes on
# alone until they are ready or the second has passed.
_ALONE, _PATIENCE = 1.0, 4.0
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT")


class Job(NamedTuple):
    """`work` is called with `history`, and needs the user's `files`. `done` takes its result, in this process."""

    work: Callable[[History], Any]
    history: History
    files: Files
    done: Callable[[Any], None]


class Workers:
    """This process alone."""

    @property
    def count(self) -> int:
        return 1

    @property
    def capacity(self) -> int:
        """How many jobs should be under way at once."""
        return 1

    def submit(self, job: Job) -> Any:
        future = Future[Any]()
        future.set_result(job.work(job.history))
        return future

    def result(self, future: Any) -> Any:
        return future.result()

    def close(self) -> None:
        pass


class Cores(Workers):
    """joblib's worker processes. Without a `count`, one for each core, once the sweep proves long enough."""

    def __init__(self, count: int | None) -> None:
        self._count, self._seconds_alone = count or cpu_count(), 0.0
        self._pool: Any = None
        self._ready: Any = None
        self._in_use = bool(count)
        if count:
            self._start()

    @property
    def count(self) -> int:
        return self._count

    @property
    def capacity(self) -> int:
        return 2 * self._count if self._in_use else 1

    def submit(self, job: Job) -> Any:
        if not self._in_use and self._seconds_alone > _ALONE and self._count > 1:
            if not self._pool:
                self._start()
            self._in_use = self._ready.done() or self._seconds_alone > _PATIENCE
        if self._in_use:
            try:
                return self._pool.submit(job.work, job.history)
            except BrokenExecutor:
                raise _died() from None
        started = time.perf_counter()
        future = super().submit(job)
        self._seconds_alone += time.perf_counter() - started
        return future

    def result(self, future: Any) -> Any:
        try:
            return future.result()
        except BrokenExecutor:
            raise _died() from None
        except PicklingError:
            raise InputError(
                f"The provider cannot be sent to other processes. Use workers=1. {KEPT}"
            ) from None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)

    def _start(self) -> None:
        threads = dict.fromkeys(_THREAD_LIMITS, str(max(cpu_count() // self._count, 1)))
        limits = {name: os.environ.get(name, value) for name, value in threads.items()}
        self._pool = ProcessPoolExecutor(self._count, initializer=_begin, initargs=(os.getpid(),), env=limits)
        with _deaf_to_interrupts():
            self._ready = self._pool.submit(os.getpid)


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """Processes that start meanwhile stay so. The sweep ends them on Ctrl-C, and they print no traceback."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _died() -> InputError:
    return InputError(f"A worker process died. If memory ran out, use fewer --workers. {KEPT}")


def _begin(parent: int) -> None:
    """A worker whose sweep was killed would otherwise wait for jobs for ever."""

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()
    import whybt.research.sweeps.scoring  # noqa: F401

    gc.freeze()
