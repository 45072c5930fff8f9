"""A run's results, worked out from its ledger alone."""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from whybt.brokers.wallet import one_balance
from whybt.engine.config import stored_config
from whybt.errors import InputError
from whybt.ledger.entries import reason_counts
from whybt.ledger.reader import Ledger
from whybt.ledger.records import (
    Decision,
    Event,
    Explanation,
    Fill,
    Restatement,
    StoredModel,
    Unfilled,
    causal_details,
)
from whybt.ledger.schema import TABLES
from whybt.market.times import Period, iso, timeframe_name
from whybt.research.account import Account
from whybt.research.monthly import Month, averages, measure, month_rows, under_the_filter
from whybt.signals.gate import CHOICE, STABILITY
from whybt.signals.thresholds import Thresholds


class Results:
    """Of a whole run. Several symbols add up, and each has its own part of the summary."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self.symbols = ledger, list(map(SymbolResults, ledger.by_symbol()))
        self.account = Account.together([each.account for each in self.symbols])
        self.buy_and_hold = Account.together([each.buy_and_hold for each in self.symbols])

    @property
    def months(self) -> list[Month]:
        if len(self.symbols) == 1:
            return self.symbols[0].months
        return [{"symbol": each.symbol} | month for each in self.symbols for month in each.months]

    def summary(self) -> dict[str, Any]:
        ledger, parts = self._ledger, {each.symbol: each.summary() for each in self.symbols}
        run = {"run": str(ledger.store), "mode": ledger.header.mode, "head": ledger.head()}
        if len(parts) == 1:
            return run | parts.popitem()[1]
        return run | {
            "symbol": ", ".join(parts),
            "timeframe": timeframe_name(ledger.markets[0].timeframe),
            "synthetic": ledger.synthetic,
            "start": min(each["start"] for each in parts.values()),
            "end": max(each["end"] for each in parts.values()),
            "account": self.account.statistics(),
            "buy_and_hold": self.buy_and_hold.statistics(),
            "months": self.months,
            "symbols": parts,
        }


class SymbolResults:
    def __init__(self, ledger: Ledger) -> None:
        # In this order, each part covers the one before even while a paper run is writing.
        self._trading, self.symbol = ledger.trading(), ledger.market.symbol
        self._ledger, self._config, self.candles = ledger, stored_config(ledger.market), ledger.candles()
        traded, account = self.candles[self.candles.decided_in(self._trading).start :], self._config.account
        if len(traded) < 2:
            raise InputError("The run has no results before its second candle closes. See whybt status.")
        own_broker = ledger.header.mode == "plugin"
        changes = [
            each for each in ledger.in_order(Fill, Restatement) if isinstance(each, Fill | Restatement)
        ]
        # That broker has one balance for all symbols. Each is counted from its share of the starting cash.
        changes = list(one_balance(changes, [account.cash])) if own_broker else changes
        self.account = Account.after(traded, account.cash, changes, any_orders=own_broker)
        self.buy_and_hold = Account.buy_and_hold(traded, self.symbol, account)

    @cached_property
    def months(self) -> list[Month]:
        """A month's alpha, weights and filter edge are those of its first decision."""
        candles, scored = self.candles, [TABLES[Decision].c.score.is_not(None)]
        columns = self._ledger.columns(
            Decision, "decided_at", "score", "filter_open", "model_id", where=scored
        )
        # An operator's flatten is a decision between closes.
        times, scores, filter_open, model_ids = (
            each[np.isin(columns[0], candles.close_time)] for each in columns
        )
        if not len(times):
            return []
        models = {model.id: model for model in self._ledger.read(StoredModel)}
        first, months = int(candles.close_time.searchsorted(times[0])), []
        start = int(times[0]) if self._ledger.header.mode == "plugin" else self._trading.start
        for name, whole, rows, own in month_rows(candles, Period(start, self._trading.end), first):
            model = models[model_ids[own.start]]
            details = json.loads(model.details)
            rule = self._config.account, Thresholds(**details["thresholds"])
            months.append(
                {"month": name, "alpha": causal_details(model).get("alpha")}
                | measure(candles, rows, scores[own], filter_open[own], *rule)
                | {"whole_month": whole, "weights": json.loads(model.edges)}
                | _filter_facts(details)
            )
        return months

    def summary(self) -> dict[str, Any]:
        ledger, market, months = self._ledger, self._ledger.market, self.months
        models = ledger.read(StoredModel)
        details = map(causal_details, models)
        return {
            "symbol": market.symbol,
            "timeframe": timeframe_name(market.timeframe),
            "source": market.source,
            "synthetic": market.synthetic,
            "start": iso(self._trading.start),
            "end": iso(self._trading.end),
            "notes": json.loads(market.notes),
            "gaps": [{"start": iso(gap.start), "end": iso(gap.end)} for gap in self.candles.gaps()],
            "reasons": reason_counts(ledger),
            "unvalidated_models": sum(each.get("validation_return", 0) is None for each in details),
            "late_fits": len(ledger.read(Event, kind="late_fit")),
            "unfilled_orders": len(ledger.read(Unfilled)),
            "restatements": len(ledger.read(Restatement)),
            "failed_explanations": len(ledger.read(Explanation, TABLES[Explanation].c.error.is_not(None))),
            "settings": json.loads(market.settings),
            "account": self.account.statistics(),
            "buy_and_hold": self.buy_and_hold.statistics(),
            "trials": {
                "without_filter": averages(months, len(months)),
                "with_filter": averages(under_the_filter(months), len(months)),
            },
            **({"edge_choices": edge_choices(models)} if self._config.filter.selects else {}),
            "months": months,
        }


def edge_choices(models: Iterable[StoredModel]) -> list[dict[str, Any]]:
    """Each choice of the filter's edge, once."""
    choices = (json.loads(model.details).get(CHOICE) for model in models)
    return list({each["chosen_at"]: each for each in choices if each}.values())


def _filter_facts(details: dict[str, Any]) -> Month:
    facts = {key: details[key] for key in (CHOICE, STABILITY) if key in details}
    return {"filter_edge": facts[CHOICE]["edge"]} | facts if CHOICE in facts else facts
