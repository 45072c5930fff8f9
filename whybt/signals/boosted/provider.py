"""CryptoMLE's procedure: select and tune now and then, and refit on a sliding window in between."""

from collections.abc import Hashable
from dataclasses import replace
from threading import Lock

import numpy as np

from whybt.market.spans import Span
from whybt.market.times import iso, readable
from whybt.signals.boosted.forest import Forest
from whybt.signals.boosted.model import BoostedModel
from whybt.signals.boosted.settings import BoostedSettings
from whybt.signals.boosted.tuning import Tuning, boost, flat_return, tune
from whybt.signals.provider import Provider
from whybt.signals.table import Layout
from whybt.signals.training import NothingToLearnError, Training

# Fits of one period that run side by side wait for one tuning.
_TUNING = Lock()


class Boosted(Provider):
    takes_missing = True
    thread_safe = True

    def __init__(self, settings: BoostedSettings) -> None:
        self.features, self._settings = settings.features, settings
        self._layout = super().layout
        # By the candles that were known, since one provider may be given other ones next.
        self.tunings: dict[Hashable, Tuning] = {}

    @property
    def layout(self) -> Layout:
        return self._layout

    def fit(self, training: Training) -> BoostedModel:
        settings, examples = self._settings, training.both
        # Tied to the calendar, so that runs with different starts get the same models.
        earlier = training.as_of(Span.parse(settings.retune).period_of(training.fitted_at).start)
        tuning, returns = self._tuning(earlier), examples.returns[:, 0]
        booster = boost(examples.inputs[:, tuning.columns], returns, tuning.chosen, settings)
        found = {
            "event": "Uptrend rather than Downtrend",
            **tuning.chosen,
            "flat_return": flat_return(returns, settings),
            "tuned_at": iso(earlier.fitted_at),
            "validation_loss": tuning.validation_loss,
        }
        layout = Layout(tuple(self._layout.features[column] for column in tuning.columns))
        return BoostedModel(layout, Forest.of(booster), found)

    def _tuning(self, training: Training) -> Tuning:
        schedule, candles = training.schedule, training.table.candles
        checksums = np.hstack([each.view(np.uint64).sum(axis=0) for each in candles.arrays])
        key = training.fitted_at, schedule, checksums.tobytes(), candles.close.tobytes()
        with _TUNING:
            if key not in self.tunings:
                rows = candles.settled_in(schedule.window(training.fitted_at))
                span = schedule.model_copy(update={"train": self._settings.tune_on, "validation": "0 days"})
                try:
                    examples = replace(training, schedule=span).both
                except NothingToLearnError as error:
                    raise NothingToLearnError(
                        str(error).replace("walk_forward.train", "model.tune_on")
                    ) from None
                if np.isnan(examples.inputs).all():
                    raise NothingToLearnError(
                        f"No feature has any value before {readable(training.fitted_at)}, when features are selected. "
                        "Use a table that begins earlier, a later start, or a shorter model.retune."
                    )
                self.tunings[key] = tune(
                    examples.inputs, examples.returns[:, 0], rows.stop - rows.start, self._settings
                )
            return self.tunings[key]
