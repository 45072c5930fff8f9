"""A stored run, as pandas frames. Heavy libraries load only in the methods that compute."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whybt.api.answers import Explained, Lags, WhatIf
from whybt.api.exports import write_export
from whybt.errors import InputError
from whybt.ledger.entries import Entry, trade_entries
from whybt.ledger.export import Format, What, frame
from whybt.ledger.location import RunLocation, Store
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Fill
from whybt.market.times import parse_period
from whybt.paths import user_path
from whybt.reports.summary import summary_text

if TYPE_CHECKING:
    import pandas as pd

    from whybt.api.robustness import Robustness
    from whybt.engine.questions import Inquiry
    from whybt.engine.recall import Recall
    from whybt.explainers.counterfactuals.bands import Kind
    from whybt.explainers.counterfactuals.problem import Norm
    from whybt.research.importance.study import ShapStudy
    from whybt.research.results import Results
    from whybt.signals.provider import Provider

_ID_OR_TIME = "Give either a trade's id or a time (--at)."


class Run:
    """A stored run, opened read-only. Print it for the summary.

    Parameters
    ----------
    symbol
        See only this one of a run's symbols.
    trust_code
        Import the providers, features and explainers that the run names, where an answer needs them.
    provider
        The object that the run was made with, if it was given one. This trusts the run's code too.
    """

    def __init__(
        self,
        location: RunLocation,
        *,
        symbol: str | None = None,
        trust_code: bool = False,
        provider: Provider | None = None,
    ) -> None:
        whole = Ledger(Store.at(location))
        self.ledger = whole.of(symbol) if symbol else whole
        self._location = location
        self._symbol = symbol
        self._trust_code = trust_code
        self._provider = provider

    def of(self, symbol: str) -> Run:
        """One symbol of a run that has several."""
        return Run(self._location, symbol=symbol, trust_code=self._trust_code, provider=self._provider)

    def reopened(self) -> Run:
        """The run that is now at the same place, which may have replaced this one."""
        return Run(self._location, symbol=self._symbol, trust_code=self._trust_code, provider=self._provider)

    @property
    def recall(self) -> Recall:
        """The run's features and models, rebuilt from its ledger."""
        from whybt.engine.recall import Recall

        return Recall(self.ledger, trust_code=self._trust_code, provider=self._provider)

    def recalls(self) -> list[Recall]:
        """One for each symbol."""
        return [self.of(each.symbol).recall for each in self.ledger.markets]

    def __str__(self) -> str:
        return summary_text(self.summary())

    def __repr__(self) -> str:
        return f"Run({str(self.ledger.store)!r})"

    def summary(self) -> dict[str, Any]:
        """The document that `whybt backtest --json` prints."""
        return self._results.summary()

    def trades(self) -> pd.DataFrame:
        return frame(self.ledger, "trades")

    def decisions(self) -> pd.DataFrame:
        return frame(self.ledger, "decisions")

    def months(self) -> pd.DataFrame:
        """Each month's trial and classification scores."""
        import pandas as pd

        return pd.DataFrame(self._results.months)

    def equity(self) -> pd.DataFrame:
        """The value of the account and of buy-and-hold at each close."""
        import pandas as pd

        results = self._results
        account, holding = results.account, results.buy_and_hold
        closes = pd.to_datetime(account.times, unit="ms", utc=True).rename("time")
        return pd.DataFrame({"account": account.value, "buy_and_hold": holding.value}, index=closes)

    def explain(self, trade_id: int | None = None, *, at: str | date | None = None) -> Explained:
        """Why a trade happened, or what was decided `at` a time and why."""
        if at is not None and trade_id is None:
            return Explained(self.recall.entry_at(parse_period(at)), self.ledger.features())
        if trade_id is None or at is not None:
            raise InputError(_ID_OR_TIME)
        return Explained(self._trade(trade_id), self.ledger.features())

    def whatif(
        self,
        trade_id: int | None = None,
        *,
        at: str | date | None = None,
        band: Kind | None = None,
        above: float | None = None,
        below: float | None = None,
        change: float | None = None,
        width: float | None = None,
        confidence: float | None = None,
        candle: str | Sequence[str] = (),
        candles: str | os.PathLike[str] | pd.DataFrame | None = None,
        vary: str | Sequence[str] | None = None,
        last: int | None = None,
        reach: float | None = None,
        distance: Norm | None = None,
    ) -> WhatIf:
        """Ask the model behind a decision. With no question: the nearest history that reverses its signal.

        Parameters
        ----------
        band, above, below
            Find the nearest history whose forecast lies in this band. `above` and `below` are prices for the
            last forecast close. `band` is trend (`change`, `width`), breakout, breakdown, range, var
            (`confidence`), roi or drawdown (`change`).
        candle, candles
            Score these changes, with no search. `candle` is such as "close=61000", or "volume@2=+50%" for two
            candles earlier. `candles` replace those of their times.
        vary, last, reach, distance
            A search changes only these series of the last so many candles, and no price by more than this
            fraction. By "l2" it prefers many small changes, and by "l1" a few large ones.
        """
        inquiry = self._inquiry(trade_id, at)
        target: dict[str, Any] = {"kind": band, "above": above, "below": below, "change": change}
        target |= {"width": width, "confidence": confidence}
        limits: dict[str, Any] = {"series": vary, "last": last, "reach": reach, "norm": distance}
        target, limits = ({key: v for key, v in each.items() if v is not None} for each in (target, limits))
        if not candle and candles is None:
            return WhatIf(inquiry.nearest(target, limits))
        if target or limits:
            raise InputError("Changed candles are scored as they are. Give no band and no limits with them.")
        return WhatIf(inquiry.changed([candle] if isinstance(candle, str) else candle, candles))

    def lags(self, trade_id: int | None = None, *, at: str | date | None = None) -> Lags:
        """A decision's SHAP values by feature and by how many candles back. This takes seconds to minutes."""
        return Lags(self._inquiry(trade_id, at).lags())

    def shap(self) -> ShapStudy:
        """SHAP values through time: their series, beeswarms, importance, overlap and drift."""
        from whybt.research.importance.stored import study_of

        return study_of(self.recall)

    def graph(self, at: str | date) -> pd.DataFrame:
        """Every edge in the causal graph of the model that decided `at` a time."""
        import pandas as pd

        edges = self.recall.graph_at(parse_period(at))["edges"]
        return pd.DataFrame(edges, columns=["source", "target", "weight"])

    def export(
        self,
        out: str | os.PathLike[str],
        *,
        what: What = "trades",
        format: Format | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write a file. The format defaults to the one that its name ends in."""
        write_export(self.ledger, user_path(out), what, format, overwrite=overwrite)

    def robustness(self, *, trials: int = 1, refit: bool | None = None, seed: int = 0) -> Robustness:
        """`whybt.robustness` on the run's own candles, settings and span. Its models are fitted again."""
        from whybt.api.robustness import of_stored

        return of_stored(self.recalls(), trials=trials, refit=refit, seed=seed)

    def report(
        self,
        out: str | os.PathLike[str] | None = None,
        *,
        overwrite: bool = False,
        robustness: bool = False,
        trials: int = 1,
        refit: bool | None = None,
    ) -> Path:
        """Write one offline HTML file that explains every trade. Without `out`, it replaces RUN/report.html.

        `robustness` adds that study as a view, and `trials` and `refit` are its options.
        """
        from whybt.api.explorer import write_report

        if not robustness and (trials, refit) != (1, None):
            raise InputError("--trials and --refit are options of the robustness study. Add --robustness.")
        study = partial(self.robustness, trials=trials, refit=refit) if robustness else None
        return write_report(self, out, overwrite=overwrite, study=study)

    def status(self) -> dict[str, Any]:
        """Position, profit, last and next decision, heartbeat, and any `problems`."""
        from whybt.engine.paper.status import status

        return status(self.ledger)

    def diff(self, other: Run | RunLocation) -> dict[str, Any]:
        """Whether `other` has the same scores and actions, and if not, where and why they first part."""
        from whybt.engine.diff import diff

        return diff(self.ledger, (other if isinstance(other, Run) else Run(other)).ledger)

    def _trade(self, trade_id: int) -> Entry:
        last = self.ledger.first(Fill, newest=True)
        found = trade_entries(self.ledger, id=int(trade_id)) if last and 1 <= trade_id <= last.id else []
        if not found:
            has = f"trades 1 to {last.id}" if last else "no trades; --at TIME tells why"
            raise InputError(f"There is no trade {trade_id}. This run has {has}.")
        return found[0]

    def _inquiry(self, trade_id: int | None, at: str | date | None) -> Inquiry:
        from whybt.engine.questions import Inquiry

        if at is not None and trade_id is None:
            recall = self.recall
        elif trade_id is not None and at is None:
            trade = self._trade(trade_id)
            recall, at = self.of(trade["symbol"]).recall, str(trade["decided_at"])
        else:
            raise InputError(_ID_OR_TIME)
        return Inquiry(recall, recall.decision_at(parse_period(at)), trade_id)

    @property
    def _results(self) -> Results:
        from whybt.research.results import Results

        return Results(self.ledger)
