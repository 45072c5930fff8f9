"""Begins a paper run's ledger, or checks that an existing one may be resumed."""

from collections.abc import Callable

from whybt.engine.config import Config, differences
from whybt.engine.history import History
from whybt.engine.journal import opening_records, stored_config
from whybt.engine.paper.links import Links, preflight
from whybt.engine.replay import walk_forward
from whybt.errors import InputError
from whybt.ledger.location import Store
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Candle, Mode
from whybt.ledger.writer import LedgerWriter
from whybt.market.times import readable

# Settings that change no decision already made, and no balance.
_FREE_SECTIONS, _FREE_SETTINGS = (
    ("paper",),
    ("data.file", "data.url", "data.date_order", "data.drop_impossible"),
)


def open_run(
    writer: LedgerWriter,
    store: Store,
    mode: Mode,
    config: Config,
    links: Links,
    load_history: Callable[[], History],
    until: int | None,
) -> Ledger:
    """`config` must name its symbol, timeframe and history_start."""
    if not writer.is_empty():
        ledger = Ledger(store)
        _check_unchanged(ledger, mode, config)
        writer.continue_chain()
        writer.let_others_read()
        return ledger

    history = load_history()
    if failed := [check for check in preflight(config, links) if not check.passed]:
        raise InputError(
            "The run cannot start. " + " ".join(f"{each.name.title()}: {each.detail}." for each in failed)
        )
    candles, start = history.candles, history.candles.last_close_time
    if (earliest := walk_forward(config, candles).earliest_start()) > start:
        raise InputError(
            f"Too little history: the candles begin at {readable(candles.time[0])}, so the first model could "
            f"trade at {readable(earliest)}. Set an earlier data.history_start, or shorten walk_forward.train."
        )
    writer.let_others_read()
    writer.create_tables()
    for record in opening_records(mode, config, history, start, until):
        writer.append(record)
    # The newest candle is left for the run to decide on.
    for row in candles[:-1].rows():
        writer.append(Candle(history.symbol, *row))
    writer.commit()
    return Ledger(store)


def _check_unchanged(ledger: Ledger, mode: Mode, config: Config) -> None:
    if ledger.header.mode != mode:
        raise InputError(
            f"{ledger.store} holds a {ledger.header.mode} run, not a {mode} run. Choose another --out."
        )
    changed = [
        f"{key} was {before!r} and is now {after!r}"
        for key, (before, after) in differences(stored_config(ledger), config).items()
        if key == "paper.venue" or not (key.startswith(_FREE_SECTIONS) or key in _FREE_SETTINGS)
    ]
    if changed:
        raise InputError(
            f"The run at {ledger.store} cannot resume with other settings: {'; '.join(changed)}. "
            "Restore them, or start a new run with another --out."
        )
