"""A user's own module, which tests copy beside their config. Its side files lie in $SWEEP_TEST_FOLDER."""

import os
import signal
import time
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


class Leaning(whybt.Provider):
    """Each fit is logged with its process. With `validates`, it picks its sign by trial returns."""

    features = ("own:swing",)

    def __init__(self, gain=1.0, validates=False, seconds=0.0):
        self.gain, self.validates, self.seconds = gain, validates, seconds

    def fit(self, training):
        folder = Path(os.environ["SWEEP_TEST_FOLDER"])
        with (folder / "fits").open("a") as log:
            print(os.getpid(), file=log)
        (folder / f"source-{os.getpid()}").write_text(__file__)
        if self.gain == 13:
            raise ZeroDivisionError("=unlucky")
        if self.gain == 14:
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(self.seconds)
        slope = self.gain * np.corrcoef(training.both.inputs[:, 0], training.both.returns[:, 0])[0, 1]
        if self.validates:
            scores = Lean(slope).score(training.validation.inputs)
            slope *= (1, -1)[training.trial_returns(np.array([scores, -scores])).argmax()]
        return Lean(slope)
