"""A run's results, worked out from its ledger alone."""

import json
from functools import cached_property
from typing import Any

from whybt.engine.recall import restore, stored_config
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Decision, Explanation, Fill, StoredModel, Unfilled
from whybt.ledger.schema import TABLES
from whybt.market.spans import MONTH
from whybt.market.times import Period, iso, month_name, timeframe_name
from whybt.research.account import Account
from whybt.research.monthly import Month, averages, measure


class Results:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._config, self._candles = ledger, stored_config(ledger), ledger.candles()
        self._trading = Period(ledger.market.trades_from, ledger.market.trades_until)
        self._first = self._candles.decided_in(self._trading).start
        traded = self._candles[self._first :]
        self.account = Account.after(traded, self._config.account.cash, ledger.read(Fill))
        self.buy_and_hold = Account.buy_and_hold(traded, self._config.account)

    @cached_property
    def months(self) -> list[Month]:
        """A month's alpha, weights and filter state are those of its first decision."""
        scores, filter_open, model_ids = self._ledger.columns(Decision, "score", "filter_open", "model_id")
        models = {model.id: model for model in self._ledger.read(StoredModel)}
        months = []
        for month in MONTH.cover(self._trading):
            covered = month.overlap(self._trading)
            rows = self._candles.settled_in(covered)
            first, stop = rows.start - self._first, rows.stop - self._first
            if first < stop:
                model = models[model_ids[first]]
                months.append(
                    {"month": month_name(month.start), "alpha": model.alpha}
                    | measure(self._candles, rows, scores[first:stop], self._config.account)
                    | {"filter_open": bool(filter_open[first]), "whole_month": covered == month}
                    | {"weights": restore(model).edges()}
                )
        return months

    def summary(self) -> dict[str, Any]:
        ledger, market, months = self._ledger, self._ledger.market, self.months
        return {
            "ledger": str(ledger.path),
            "head": ledger.head,
            "symbol": market.symbol,
            "timeframe": timeframe_name(market.timeframe),
            "source": market.source,
            "synthetic": market.synthetic,
            "start": iso(self._trading.start),
            "end": iso(self._trading.end),
            "notes": json.loads(market.notes),
            "gaps": [{"start": iso(gap.start), "end": iso(gap.end)} for gap in self._candles.gaps()],
            "unfilled_orders": len(ledger.read(Unfilled)),
            "failed_explanations": len(ledger.read(Explanation, TABLES[Explanation].c.error.is_not(None))),
            "settings": json.loads(ledger.header.settings),
            "account": self.account.statistics(),
            "buy_and_hold": self.buy_and_hold.statistics(),
            "trials": {
                "without_filter": averages(months, len(months)),
                "with_filter": averages([month for month in months if month["filter_open"]], len(months)),
            },
            "months": months,
        }
