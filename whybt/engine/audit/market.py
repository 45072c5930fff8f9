"""Checks that what a run says of a symbol agrees with its settings and its candles."""

import json

from whybt.engine.audit.mismatch import equal, require
from whybt.engine.recall import Recall
from whybt.market.times import iso, parse_period, timeframe_name
from whybt.signals.catalogue import shipped
from whybt.signals.catalogue.feature import SUMS


def check_market(recall: Recall) -> None:
    market, data = recall.ledger.market, recall.config.data
    equal("symbol", market.symbol, data.symbol)
    equal("timeframe", timeframe_name(market.timeframe), data.timeframe)
    _check_features(recall)
    mode, until = recall.ledger.header.mode, market.trades_until
    require(
        "trades_until",
        until,
        (until is None) == (mode == "paper"),
        "none for a live run, and one for any other",
    )
    if until is None or mode == "plugin":
        return
    last_close = recall.table.candles.last_close_time
    if mode == "replay":
        require("trades_until", iso(until), until >= last_close, "no earlier than the last close")
    if data.start:
        late = market.trades_from - parse_period(data.start).start
        # A rehearsal starts at a close, which a gap in the candles can move.
        in_time = 0 <= late <= market.timeframe or (mode == "rehearsal" and bool(recall.table.candles.gaps()))
        require("trades_from", iso(market.trades_from), in_time, f"data.start, {data.start}")
    if data.end:
        # The candles may end early, but not before the month or day that was asked for.
        asked = parse_period(data.end)
        require("trades_until", iso(until), asked.start < until <= asked.end, f"in data.end, {data.end}")


def _check_features(recall: Recall) -> None:
    settings = recall.config.model_dump_json(include={"model", "filter"})
    for stored in json.loads(recall.ledger.market.features):
        name = stored["name"]
        # A user's feature may have a name that the catalogue gained later. A config does not name it bare.
        if not stored["own"] or (shipped(name) and json.dumps(name) in settings):
            known = recall.table.features.described.get(name)
            require(f"features.{name}", "another", known and not known.own, "the catalogue's feature")
            for key in ("unit", *SUMS):
                equal(f"features.{name}.{key}", stored[key], getattr(known, key))
