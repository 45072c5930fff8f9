"""A user's own module, which tests copy beside their config. Its side files lie in $SWEEP_TEST_FOLDER."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

import whybt


@whybt.feature(window=4)
def swing(candles):
    from own_helper import SPAN

    return candles["close"].pct_change(SPAN)


class Lean(whybt.Model):
    def __init__(self, slope):
        self.slope = slope

    def score(self, inputs):
        return 20 * self.slope * inputs[:, 0]


def _meet_fate(folder):
    """Once as many fits have begun as the file `die` says, one process is killed. After `hold`, all of them wait."""
    begun = len((folder / "fits").read_text().split())
    with suppress(FileNotFoundError):
        if begun >= int((folder / "die").read_text()):
            (folder / "die").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
    with suppress(FileNotFoundError):
        while begun >= int((folder / "hold").read_text()):
            time.sleep(0.05)


class Leaning(whybt.Provider):
    """Each fit is logged with its process. With `validates`, it picks its sign by trial returns."""

    features = ("own:swing",)

    def __init__(self, gain=1.0, validates=False):
        self.gain, self.validates = gain, validates

    def fit(self, training):
        folder = Path(os.environ["SWEEP_TEST_FOLDER"])
        with (folder / "fits").open("a") as log:
            print(os.getpid(), file=log)
        (folder / f"source-{os.getpid()}").write_text(__file__)
        if self.gain == 13:
            raise ZeroDivisionError("=unlucky")
        _meet_fate(folder)
        slope = self.gain * np.corrcoef(training.both.inputs[:, 0], training.both.returns[:, 0])[0, 1]
        if self.validates:
            scores = Lean(slope).score(training.validation.inputs)
            slope *= (1, -1)[training.trial_returns(np.array([scores, -scores])).argmax()]
        return Lean(slope)
