"""The shipped networks as providers."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from whybt.errors import InputError
from whybt.signals.features import FeatureSpec
from whybt.signals.neural.design import Design, Loss, Sized, design_of
from whybt.signals.neural.fitting import Lesson, Pairs, fit_network, lesson_of_returns
from whybt.signals.neural.loop import Progress
from whybt.signals.neural.models import NeuralClassifier, NeuralForecaster
from whybt.signals.neural.runtime import checked_device
from whybt.signals.neural.scaling import Scaling
from whybt.signals.provider import Provider
from whybt.signals.stored import State
from whybt.signals.table import Layout
from whybt.signals.training import Training

_HELD_OUT_SHARE = 0.1
# Scaling so many takes about 3 GB.
MAX_VALUES = 60_000_000


def lesson_from(training: Training, loss: Loss, steps: slice, relative: Sequence[str] = ()) -> Lesson:
    """The training span teaches, and the validation span stops. `steps` are the returns that are learnt.

    If a gap left the validation span empty, the end of the training span stands in.
    """
    spans = training.train, training.validation
    if (values := sum(each.inputs.size for each in spans)) > MAX_VALUES:
        raise InputError(
            f"The training windows hold {values:,} values, and a network takes at most {MAX_VALUES:,}. "
            "Shorten walk_forward.train or the lookback, or use longer candles (data.timeframe)."
        )
    train, validation = (
        Pairs(each.inputs, each.rose[:, None].astype(float) if loss == "log_loss" else each.returns[:, steps])
        for each in spans
    )
    if not len(validation.inputs):
        split = round((1 - _HELD_OUT_SHARE) * len(train.inputs))
        stop = max(split - training.provider.horizon + 1, split // 2)
        train, validation = Pairs(*(each[:stop] for each in train)), Pairs(*(each[split:] for each in train))
    if loss == "log_loss":
        return Lesson(train, validation, Scaling.standard(train.inputs, relative), Scaling.none(), loss)
    return lesson_of_returns(train, validation, loss, relative)


class NetworkForecasts(Provider):
    """Forecasts the next closes from a window of `series`, relative to its last close."""

    unit = "return"

    def __init__(self, design: Design, series: Sequence[str], delay: int) -> None:
        checked_device(design.device)
        self._design, self.features, self.delay = design, series, delay
        self.lookback, self.horizon = design.lookback, design.horizon

    def fit(self, training: Training) -> NeuralForecaster:
        design, series = self._design, self.layout.features
        lesson = lesson_from(training, design.loss, slice(None), series)
        trained = fit_network(design, lesson, training.progress)
        return NeuralForecaster(trained, _identity(design, series), {"window": design.lookback})


class LstmDirection(Provider):
    """The Open-filter paper's benchmark: an LSTM for each lookback, and the best trial return wins."""

    def __init__(
        self, size: Sized, features: Sequence[FeatureSpec], lookbacks: Sequence[int], delay: int
    ) -> None:
        checked_device(size.device)
        settings = size.model_dump(include=set(Sized.model_fields))
        self._designs = [design_of("lstm", lookback=each, **settings) for each in sorted(set(lookbacks))]
        self.features, self.lookback, self.delay = features, max(lookbacks), delay

    def fit(self, training: Training) -> NeuralClassifier:
        lesson, names = lesson_from(training, "log_loss", slice(None)), self.layout.features
        models, scores, inputs = [], [], training.validation.inputs
        for done, design in enumerate(self._designs):
            progress = partial(_as_part, training.progress, done, len(self._designs))
            trained = fit_network(design, lesson.of_last(design.lookback), progress)
            models.append(
                NeuralClassifier(trained, _identity(design, names), layout=Layout(names, design.lookback))
            )
            scores.append(models[-1].score(inputs[:, -design.lookback :]))
        returns = training.trial_returns(np.array(scores)) if len(inputs) else np.zeros(len(models))
        # A tie goes to the shorter lookback.
        best = int(returns.argmax())
        models[best].choices = {
            "lookback": self._designs[best].lookback,
            "validation_return": float(returns[best]),
        }
        return models[best]


def _as_part(progress: Progress, part: int, parts: int, done: int, total: int) -> None:
    progress(part * total + done, parts * total)


def _identity(design: Design, series: Sequence[str]) -> State:
    return {"kind": "neural", "design": design.own_settings(), "series": len(series)}
