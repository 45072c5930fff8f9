"""Begins a paper run's ledger, or checks that an existing one may be resumed."""

from collections.abc import Callable, Sequence

from whybt.engine.config import Config, as_stored, differences, paths_of, stored_config
from whybt.engine.history import History
from whybt.engine.journal import candle_records, header_record, market_record
from whybt.engine.paper.links import Links, preflight
from whybt.engine.plan import Plan
from whybt.errors import InputError
from whybt.ledger.location import Store
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Mode
from whybt.ledger.writer import LedgerWriter
from whybt.market.times import readable

# Settings that change no decision already made, and no balance.
_FREE = ("paper.", "plugins.", "data.file", "data.url", "data.date_order", "data.drop_impossible")


def open_run(
    writer: LedgerWriter,
    store: Store,
    mode: Mode,
    plans: Sequence[Plan],
    links: Links,
    load_history: Callable[[Config], History],
    until: int | None,
) -> Ledger:
    """Each plan's config must name its symbol, timeframe and history_start."""
    configs = [plan.config for plan in plans]
    if not writer.is_empty():
        ledger = Ledger(store)
        _check_unchanged(ledger, mode, configs)
        writer.continue_chain()
        writer.let_others_read()
        return ledger

    histories = list(map(load_history, configs))
    if failed := [check for check in preflight(configs, links) if not check.passed]:
        raise InputError(
            "The run cannot start. " + " ".join(f"{each.name.title()}: {each.detail}." for each in failed)
        )
    for plan, history in zip(plans, histories, strict=True):
        _check_history(plan, history)
    writer.let_others_read()
    writer.create_tables()
    writer.append(header_record(mode))
    for plan, history in zip(plans, histories, strict=True):
        writer.append(market_record(plan, history, history.candles.last_close_time, until))
    for history in histories:
        # The newest candle is left for the run to decide on.
        for record in candle_records(history.symbol, history.candles[:-1]):
            writer.append(record)
    writer.commit()
    return Ledger(store)


def _check_history(plan: Plan, history: History) -> None:
    candles = history.candles
    walk = plan.walk_forward(plan.table(candles))
    if (walk.trained_until or 0) > candles.last_close_time:
        raise InputError(f"trained_until is {readable(walk.trained_until or 0)}, which has not come yet.")
    if (earliest := walk.earliest_start()) > candles.last_close_time:
        raise InputError(
            f"Too little history: the candles of {history.symbol} begin at {readable(candles.time[0])}, so the first "
            f"model could trade at {readable(earliest)}. Set an earlier data.history_start, or shorten "
            "walk_forward.train."
        )


def _check_unchanged(ledger: Ledger, mode: Mode, configs: Sequence[Config]) -> None:
    if ledger.header.mode != mode:
        raise InputError(
            f"{ledger.store} holds a {ledger.header.mode} run, not a {mode} run. Choose another --out."
        )
    stored = {each.symbol: each for each in ledger.markets}
    given = {str(each.data.symbol): each for each in configs}
    if stored.keys() == given.keys():
        changed = [
            f"{key} was {before!r} and is now {after!r}"
            for symbol, config in given.items()
            for key, (before, after) in differences(stored_config(stored[symbol]), as_stored(config)).items()
            # A table's file may move, but the run cannot gain or lose a table.
            if key == "paper.venue"
            or not (key.startswith(_FREE) or (key.startswith("data.") and key in paths_of(config) and before))
        ]
    else:
        changed = [f"data.symbol was {', '.join(map(repr, stored))} and is now {', '.join(map(repr, given))}"]
    if changed:
        raise InputError(
            f"The run at {ledger.store} cannot resume with other settings: {'; '.join(dict.fromkeys(changed))}. "
            "Restore them, or start a new run with another --out."
        )
