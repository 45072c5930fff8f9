"""What a provider is given to fit on: all that was known at the fit time, and nothing later."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np

from whybt.arrays import Bools, Floats, Ints
from whybt.errors import InputError
from whybt.market.candles import Candles
from whybt.market.times import Period, readable
from whybt.plugins import blamed_on
from whybt.signals.fitted import Fitted, filled
from whybt.signals.provider import Model, Provider, Unit
from whybt.signals.schedule import Schedule
from whybt.signals.shapley import typical
from whybt.signals.stability import Bootstrap
from whybt.signals.table import FeatureTable, Layout

# Takes the candles, the deciding rows, one row of scores for each model and their unit. Gives their returns.
ScoreTrials = Callable[[Candles, slice, Floats, Unit], Floats]


class NothingToLearnError(InputError):
    """The data before one fit time is too thin for a model, as after a long gap. A later time may do."""


@dataclass(frozen=True, eq=False)
class Examples:
    """For each decision: its time, its input, and the returns from its close to each of the next closes."""

    time: Ints
    inputs: Floats
    returns: Floats

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Ints) -> Examples:
        return Examples(self.time[rows], self.inputs[rows], self.returns[rows])

    @property
    def rose(self) -> Bools:
        """Whether the close at the horizon was higher."""
        return self.returns[:, -1] > 0


@dataclass(frozen=True, eq=False)
class Training:
    """`earliest` is the first fit time that the history allows.

    A slow fit should call `progress(done, total)` often. That call raises if the fit is no longer wanted.
    """

    provider: Provider
    table: FeatureTable
    schedule: Schedule
    fitted_at: int
    earliest: int
    score_trials: ScoreTrials
    progress: Callable[[int, int], None]

    @cached_property
    def train(self) -> Examples:
        """The training span. Its labels were known before the validation span began."""
        return self._examples(self.schedule.windows(self.fitted_at)[0], self.provider.min_rows)

    @cached_property
    def validation(self) -> Examples:
        """The span after it, up to the fit time. A gap in the candles can leave it empty."""
        return self._examples(self.schedule.windows(self.fitted_at)[1], 0)

    @cached_property
    def both(self) -> Examples:
        """The two spans together, for a last fit."""
        return self._examples(self.schedule.window(self.fitted_at), self.provider.min_rows)

    def trial_returns(self, scores: Floats) -> Floats:
        """What each row of `scores`, given on `validation`, would have earned there after costs."""
        rows = self._rows(self.schedule.windows(self.fitted_at)[1])
        return self.score_trials(self.table.candles, rows, scores, self.provider.unit)

    def as_of(self, time: int) -> Training:
        """The training of an earlier fit time, or of the earliest possible one."""
        time = min(max(time, self.earliest), self.fitted_at)
        return replace(self, table=self.table.known_at(time), fitted_at=time)

    def fit(self, provider: Provider) -> Fitted:
        """Fit any provider whose features are among this one's."""
        training = replace(self, provider=provider)
        with blamed_on(provider):
            model = provider.fit(training)
        if not isinstance(model, Model):
            raise InputError(f"{type(provider).__name__}.fit must return a whybt.Model, not {model!r}.")
        layout, fill = model.layout or provider.layout, training._fill
        if fill is not None:
            fill = Layout(provider.layout.features).narrow(fill, Layout(layout.features))
        return Fitted(model, layout, provider.unit, provider.horizon, fill, self.fitted_at)

    def stability(self, provider: Provider, model: Model, bootstrap: Bootstrap) -> dict[str, float]:
        """Of the edges of `model`, which `provider` fitted on this."""
        examples, done = replace(self, provider=provider).both, count()

        def refit(rows: Ints) -> dict[str, float]:
            self.progress(next(done), bootstrap.refits)
            with blamed_on(provider):
                return provider.refit(model, examples[rows]).edges() or {}

        return bootstrap.stability(model.edges() or {}, len(examples), refit)

    @cached_property
    def _fill(self) -> Floats | None:
        names, described = self.provider.layout.features, self.table.features.described
        if self.provider.takes_missing or all(described[name].complete for name in names):
            return None
        window = self.schedule.window(self.fitted_at)
        # A provider that learns nothing can start before there is a training span.
        rows = self._rows(window) if self.provider.min_rows else slice(0, len(self.table.candles))
        return np.nan_to_num(typical(self.table.inputs(Layout(names), rows)))

    def _rows(self, window: Period) -> slice:
        return self.table.candles.settled_in(window, self.provider.horizon)

    def _examples(self, window: Period, at_least: int) -> Examples:
        candles, rows = self.table.candles, self.table.complete(self.provider.layout, self._rows(window))
        if rows.stop - rows.start < at_least:
            raise NothingToLearnError(
                f"Too little history: the data has {rows.stop - rows.start} candles to train on from "
                f"{readable(window.start)} to {readable(window.end)}, and the model needs {at_least}. "
                "Use data that covers this span, or lengthen walk_forward.train."
            )
        close = candles.close[rows, None]
        later = candles.close[
            np.arange(rows.start, rows.stop)[:, None] + np.arange(self.provider.horizon) + 1
        ]
        inputs = filled(self.table.inputs(self.provider.layout, rows), self._fill)
        return Examples(candles.close_time[rows], inputs, (later - close) / close)
