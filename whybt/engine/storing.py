"""Explains the trades of a finished replay, and writes it all to a ledger in order of time."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from whybt.brokers.wallet import one_balance
from whybt.engine.history import History, Progress
from whybt.engine.journal import (
    Explanations,
    candle_records,
    header_record,
    market_record,
    model_records,
    tally,
    traded_decisions,
)
from whybt.engine.plan import Plan
from whybt.ledger.location import Store
from whybt.ledger.records import Decision, Explanation, Fill, Mode, Order, Record, Unfilled
from whybt.ledger.writer import replay_ledger
from whybt.market.times import Period
from whybt.signals.table import FeatureTable
from whybt.signals.walk_forward import Fit

_PROGRESS_STEP = 4096


class Played(NamedTuple):
    """One symbol's replay. `records` has its decisions, orders and their outcomes, and model N is `fits[N - 1]`."""

    plan: Plan
    history: History
    trading: Period
    table: FeatureTable
    fits: Sequence[Fit]
    records: Sequence[Record]


def store_replay(
    mode: Mode, symbols: Sequence[Played], store: Store, *, overwrite: bool, progress: Progress
) -> None:
    with replay_ledger(store, overwrite=overwrite) as ledger:
        stories = [_timed(played, progress) for played in symbols]
        ledger.append(header_record(mode))
        markets = [
            market_record(plan, history, trading.start, trading.end) for plan, history, trading, *_ in symbols
        ]
        for market in markets:
            ledger.append(market)
        for played in symbols:
            symbol, candles = played.history.symbol, played.table.candles
            for done, stored in enumerate(candle_records(symbol, candles)):
                ledger.append(stored)
                if done % _PROGRESS_STEP == 0:
                    progress(f"Storing {symbol}", min(done, len(candles)), len(candles))
        records = _numbered(map(itemgetter(1), heapq.merge(*stories, key=itemgetter(0))))
        budgets = [each.plan.config.account.cash for each in symbols]
        for record in one_balance(records, budgets) if mode == "plugin" else records:
            ledger.append(record)
        for market, played in zip(markets, symbols, strict=True):
            ledger.append(tally(market, played.table.candles))


def _timed(played: Played, progress: Progress) -> Iterator[tuple[int, Record]]:
    """The records with their times. A model comes before its first decision, and explanations after their fill."""
    plan, traded, by_model = played.plan, traded_decisions(played.records), defaultdict(list)
    for each in traded:
        by_model[each.model_id].append(each)
    explainer, explained = Explanations(plan.config, played.table.features, plan.explainers), 0
    time, model_id, hashes, decided = 0, 0, set[str](), dict[int, int]()
    # Worked out a model at a time, so that memory does not grow with the trades.
    explanations = dict[int, list[Explanation]]()
    for record in played.records:
        if isinstance(record, Decision):
            time = record.decided_at
            if record.model_id and record.model_id > model_id:
                model_id = record.model_id
                fit, decisions = played.fits[model_id - 1], by_model[model_id]
                state, model = model_records(plan, record.symbol, model_id, fit)
                if state.hash not in hashes:
                    hashes.add(state.hash)
                    yield time, state
                yield time, model
                answers = explainer.of(decisions, played.table, fit.models, fit.window)
                explanations.update(zip((each.decided_at for each in decisions), answers, strict=True))
                explained += len(decisions)
                progress(f"Explaining {played.history.symbol}", explained, len(traded))
        elif isinstance(record, Order):
            decided[record.id] = record.decided_at
        elif isinstance(record, Fill):
            time = max(time, record.filled_at)
        yield time, record
        if isinstance(record, Fill):
            yield from ((time, each) for each in explanations.pop(decided[record.order_id], ()))


def _numbered(records: Iterator[Record]) -> Iterator[Record]:
    """Each symbol counted its own orders and fills. A run counts them together."""
    order_ids, fills = dict[tuple[str, int | None], int](), 0
    for record in records:
        if isinstance(record, Order):
            order_ids[record.symbol, record.id] = len(order_ids) + 1
            yield record._replace(
                id=len(order_ids), parent_id=order_ids.get((record.symbol, record.parent_id))
            )
        elif isinstance(record, Fill):
            fills += 1
            yield record._replace(id=fills, order_id=order_ids[record.symbol, record.order_id])
        elif isinstance(record, Unfilled):
            yield record._replace(order_id=order_ids[record.symbol, record.order_id])
        else:
            yield record
