"""whybt in your own Cerebro: an indicator that gives the signal, and an analyzer that writes the ledger."""

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from hashlib import sha256
from pathlib import Path
from typing import Any

import backtrader as bt

from whybt.api.folders import run_place
from whybt.api.runs import Run
from whybt.engine.config import ConfigSource, Overrides, load_config
from whybt.engine.guest.bars import Bars, Stamps, check_resampling
from whybt.engine.guest.signals import FeedSignals
from whybt.engine.guest.witness import Witness
from whybt.engine.history import no_progress
from whybt.engine.plan import Plan
from whybt.engine.storing import store_replay
from whybt.errors import InputError
from whybt.explainers.moment import Explainer
from whybt.ledger.location import RunLocation, Store
from whybt.ledger.writer import refuse_existing
from whybt.market.times import parse_timeframe
from whybt.signals.provider import Provider

_SIGNS = {"up": 1.0, "neutral": 0.0, "down": -1.0}


class Signal(bt.Indicator):
    """A provider as an indicator, fitted walk-forward on the feed's own past bars.

    The first line, `signal`, is 1 for up under an open filter, -1 for down or a closed filter, and otherwise
    0. `score` is the model's, and `filter_open` is 1 or 0. Until the first model, all three are 0.

    Parameters
    ----------
    config, overrides, provider, explainers
        As for `whybt.backtest`. Give them by keyword, since backtrader takes other arguments for feeds.
    stamps
        "close" if the feed names a bar by its end.
    """

    lines: Any = ("signal", "score", "filter_open")

    def __init__(
        self,
        *,
        config: ConfigSource = None,
        overrides: Overrides = (),
        provider: Provider | None = None,
        explainers: Mapping[str, Explainer] | None = None,
        stamps: Stamps | None = None,
    ) -> None:
        if not isinstance(self.data, bt.AbstractDataBase):
            raise InputError("whybt.Signal needs a whole feed, such as self.data, and not one of its lines.")
        if stamps not in (None, "open", "close"):
            raise InputError(f"stamps is 'open' or 'close', not {stamps!r}.")
        if not stamps:
            check_resampling(self.data)
        # A copy, since one provider may be given to the signals of several feeds.
        plan = Plan.of(load_config(config, overrides), deepcopy(provider), explainers)
        timeframe = plan.config.data.timeframe
        self.source = FeedSignals(
            plan, Bars(self.data, parse_timeframe(timeframe) if timeframe else None, stamps)
        )

    def next(self) -> None:
        self.source.follow()
        for line, value in zip(self.lines, self._values(-1), strict=True):
            line[0] = value

    def oncestart(self, start: int, end: int) -> None:
        self.source.all_at_once()
        self.once(start, end)

    def once(self, start: int, end: int) -> None:
        arrays = [line.array for line in self.lines]
        for bar in range(start, end):
            for array, value in zip(arrays, self._values(bar), strict=True):
                array[bar] = value

    def _values(self, bar: int) -> tuple[float, float, float]:
        if not (found := self.source.signals[bar]):
            # Not NaN, from which an EMA of the score would never recover.
            return 0.0, 0.0, 0.0
        sign = _SIGNS[self.source.plan.thresholds.direction(found.score)]
        return sign if found.filter_open else -1.0, found.score, float(found.filter_open)


class Recorder(bt.Analyzer):
    """When the backtest ends, writes its ledger, with each fill explained by the decision that ordered it.

    `out` and `overwrite` are as for `whybt.backtest`. Afterwards, `run` is the stored run. With
    `optstrategy`, each set of parameters gets a folder under `out`.
    """

    def __init__(self, out: RunLocation | None = None, *, overwrite: bool = False) -> None:
        if self.strategy.env._dooptimize:
            if out is None or not Store.at(out).path:
                raise InputError(
                    "With optstrategy, whybt.Recorder needs a folder as out, for a run for each set of parameters."
                )
            out = Path(out, _label(self.strategy.p._getkwargs()))
        if out is not None and not overwrite:
            refuse_existing(Store.at(out))
        self._out, self._overwrite = out, overwrite

    def start(self) -> None:
        self._sources = [each.source for each in _indicators(self.strategy) if isinstance(each, Signal)]
        if not self._sources:
            raise InputError(
                "whybt.Recorder needs a whybt.Signal in the strategy, as that is what it explains."
            )
        self._witness = Witness(self.strategy, self._sources)

    def next(self) -> None:
        self._witness.on_bar()

    def notify_order(self, order: bt.Order) -> None:
        self._witness.on_order(order)

    def stop(self) -> None:
        for source in self._sources:
            source.check_any()
        played = self._witness.played()
        with run_place(self._out, [each.history for each in played], self._overwrite) as out:
            store_replay("plugin", played, Store.at(out), overwrite=self._overwrite, progress=no_progress)
        plan = self._sources[0].plan
        self._provider = (
            plan.panel.signal if plan.config.model.provider == "object" and len(played) == 1 else None
        )
        self._out, self.rets["run"] = out, str(Store.at(out))
        # optstrategy pickles its analyzers.
        del self._sources, self._witness

    @property
    def run(self) -> Run:
        return Run(self._out or "", trust_code=True, provider=self._provider)


def _label(parameters: Mapping[str, Any]) -> str:
    """Readable, and with a hash where that has lost anything."""
    whole = ",".join(f"{name}={value}" for name, value in parameters.items()) or "run"
    plain = re.sub(r"[^\w=,.-]", "_", whole)[:80]
    return plain if plain == whole else f"{plain}-{sha256(whole.encode()).hexdigest()[:8]}"


def _indicators(owner: Any) -> Iterator[Any]:
    for each in getattr(owner, "_lineiterators", {}).get(bt.LineIterator.IndType, ()):
        yield each
        yield from _indicators(each)
