"""A run's results, worked out from its ledger alone."""

import json
from functools import cached_property
from typing import Any

import numpy as np

from whybt.engine.journal import restore, stored_config
from whybt.errors import InputError
from whybt.ledger.entries import reason_counts
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Decision, Explanation, Fill, Restatement, StoredModel, Unfilled
from whybt.ledger.schema import TABLES
from whybt.market.spans import MONTH
from whybt.market.times import DAY, iso, month_name, timeframe_name
from whybt.research.account import Account
from whybt.research.monthly import Month, averages, measure, under_the_filter

_LONG_WEEKEND = 4 * DAY


class Results:
    def __init__(self, ledger: Ledger) -> None:
        # In this order, each part covers the one before even while a paper run is writing.
        trading = ledger.trading()
        self._ledger, self._config, self._candles = ledger, stored_config(ledger), ledger.candles()
        self._trading = trading
        self._first = self._candles.decided_in(self._trading).start
        traded = self._candles[self._first :]
        if len(traded) < 2:
            raise InputError("The run has no results before its second candle closes. See whybt status.")
        changes = [
            each for each in ledger.in_order(Fill, Restatement) if isinstance(each, Fill | Restatement)
        ]
        self.account = Account.after(traded, self._config.account.cash, changes)
        self.buy_and_hold = Account.buy_and_hold(traded, ledger.market.symbol, self._config.account)

    @cached_property
    def months(self) -> list[Month]:
        """A month's alpha and weights are those of its first decision."""
        times, *columns = self._ledger.columns(Decision, "decided_at", "score", "filter_open", "model_id")
        # An operator's flatten is a decision between closes.
        scores, filter_open, model_ids = (each[np.isin(times, self._candles.close_time)] for each in columns)
        models = {model.id: model for model in self._ledger.read(StoredModel)}
        candles, account, months = self._candles, self._config.account, []
        holes = [gap for gap in candles.gaps() if gap.end - gap.start > _LONG_WEEKEND]
        for month in MONTH.cover(self._trading):
            covered = month.overlap(self._trading)
            decided = candles.decided_in(covered)
            rows = slice(decided.start, min(decided.stop, len(candles) - 1))
            own = slice(rows.start - self._first, rows.stop - self._first)
            if own.start < own.stop:
                model = models[model_ids[own.start]]
                whole = covered == month and not any(
                    each.start < month.end and month.start < each.end for each in holes
                )
                months.append(
                    {"month": month_name(month.start), "alpha": model.alpha}
                    | measure(candles, rows, scores[own], filter_open[own], account)
                    | {"whole_month": whole, "weights": restore(model).edges()}
                )
        return months

    def summary(self) -> dict[str, Any]:
        ledger, market, months = self._ledger, self._ledger.market, self.months
        largest, smallest = self._config.model.build().alpha_range
        searched = largest != smallest
        return {
            "run": str(ledger.store),
            "mode": ledger.header.mode,
            "head": ledger.head(),
            "symbol": market.symbol,
            "timeframe": timeframe_name(market.timeframe),
            "source": market.source,
            "synthetic": market.synthetic,
            "start": iso(self._trading.start),
            "end": iso(self._trading.end),
            "notes": json.loads(market.notes),
            "gaps": [{"start": iso(gap.start), "end": iso(gap.end)} for gap in self._candles.gaps()],
            "reasons": reason_counts(ledger),
            "unvalidated_models": len(ledger.read(StoredModel, validation_return=None)) if searched else 0,
            "unfilled_orders": len(ledger.read(Unfilled)),
            "restatements": len(ledger.read(Restatement)),
            "failed_explanations": len(ledger.read(Explanation, TABLES[Explanation].c.error.is_not(None))),
            "settings": json.loads(ledger.header.settings),
            "account": self.account.statistics(),
            "buy_and_hold": self.buy_and_hold.statistics(),
            "trials": {
                "without_filter": averages(months, len(months)),
                "with_filter": averages(under_the_filter(months), len(months)),
            },
            "months": months,
        }
