"""The local clock: the real one, or a fast one that skips every wait."""

import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Protocol, Self

from whybt.market.times import SECOND, to_datetime


def now() -> int:
    return time.time_ns() // 1_000_000


class Clock(Protocol):
    def now(self) -> int: ...

    def wait_until(self, alarm: int) -> bool:
        """Whether `alarm` has come. Gives up after about a second, so that the caller stays responsive."""


class WallClock:
    """Real time. APScheduler rings the alarms while the clock is open in a `with` block."""

    def __enter__(self) -> Self:
        from apscheduler.schedulers.background import BackgroundScheduler

        # By default a job that is one second late is dropped.
        self._scheduler = BackgroundScheduler(timezone="UTC", job_defaults={"misfire_grace_time": None})
        self._rung: SimpleQueue[int] = SimpleQueue()
        self._alarm: int | None = None
        self._scheduler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._scheduler.shutdown()

    def now(self) -> int:
        return now()

    def wait_until(self, alarm: int) -> bool:
        if alarm != self._alarm:
            self._alarm = alarm
            self._scheduler.remove_all_jobs()
            self._scheduler.add_job(self._rung.put, "date", [alarm], run_date=to_datetime(alarm))
        with suppress(Empty):
            if self._rung.get(timeout=1) == alarm:
                return True
        # The scheduler's timer stands still while the machine is suspended.
        return now() > alarm + 5 * SECOND


class FastClock:
    def __init__(self, start: int) -> None:
        self.time = start

    def now(self) -> int:
        return self.time

    def wait_until(self, alarm: int) -> bool:
        self.time += max(alarm - self.now(), 0)
        return True
