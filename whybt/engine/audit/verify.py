"""Checks a ledger's hash chain, and then performs its run again record by record."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np

from whybt.brokers.wallet import Group
from whybt.engine.audit.guest import GuestAudit
from whybt.engine.audit.market import check_market
from whybt.engine.audit.mismatch import TOLERANCES, MismatchError, equal, require, same_record
from whybt.engine.audit.models import ModelAudit
from whybt.engine.audit.paper import PaperAudit, RehearsalAudit
from whybt.engine.audit.trading import Audit, ReplayAudit
from whybt.engine.history import Progress
from whybt.engine.journal import tally
from whybt.engine.paper.state import State
from whybt.engine.recall import Recall
from whybt.errors import InputError
from whybt.ledger.chain import GENESIS, link
from whybt.ledger.reader import Ledger
from whybt.ledger.records import (
    Candle,
    Event,
    Explanation,
    Header,
    Market,
    ModelState,
    Record,
    StoredModel,
    Tally,
)
from whybt.ledger.schema import PAYLOAD_VERSION, TABLES, from_stored
from whybt.market.costs import plain
from whybt.market.times import iso
from whybt.plugins import MissingExtraError

_AUDITS: dict[str, type[Audit]] = {
    "replay": ReplayAudit,
    "plugin": GuestAudit,
    "paper": PaperAudit,
    "rehearsal": RehearsalAudit,
}
_PROGRESS_STEP = 1024


@dataclass
class _Chain:
    """`records` are numbered. They lack the candles, which are only counted, and most explanations' content."""

    head: str = GENESIS
    length: int = 0
    kept_at: int | None = None
    records: list[tuple[int, Record]] = field(default_factory=list)
    candles: Counter[str] = field(default_factory=Counter)
    mismatches: list[dict[str, Any]] = field(default_factory=list)

    @property
    def ended(self) -> bool:
        last = self.records[-1][1] if self.records else None
        return isinstance(last, Event) and last.kind in ("stopped", "finished")


def verify(
    ledger: Ledger, recall: Callable[[Ledger], Recall], kept_head: str | None, refit: bool, progress: Progress
) -> dict[str, Any]:
    if kept_head is not None and not re.fullmatch("[0-9a-f]{64}", kept_head := kept_head.strip().lower()):
        raise InputError("A head digest has 64 hexadecimal digits, as whybt summary prints it.")
    chain, performance = _follow(ledger, kept_head, keep_records=True), _Performance(ledger, recall, refit)
    if (
        kept_head
        and chain.kept_at != chain.length
        and not (chain.kept_at and ledger.header.mode in ("paper", "rehearsal"))
    ):
        chain.mismatches.append(_mismatch(chain.length, None, MismatchError("head", chain.head, kept_head)))
    mismatches = chain.mismatches + performance.run(chain, progress)
    counts = Counter(TABLES[type(record)].name for _, record in chain.records)
    return {
        "passed": not mismatches,
        "run": str(ledger.store),
        "mode": ledger.header.mode,
        "synthetic": ledger.synthetic,
        "head": chain.head,
        "records": chain.length,
        "kept_head_covers": chain.kept_at,
        "ended": chain.ended,
        "refitted": performance.refitted,
        "counts": {
            "candles": chain.candles.total(),
            **{name: counts[name] for name in ("models", "decisions", "orders", "fills", "explanations")},
        },
        "complete": not performance.skipped,
        "not_recomputed": sorted(performance.skipped),
        "taken_as_stored": dict(performance.on_trust),
        "tolerances": TOLERANCES,
        "mismatches": mismatches,
    }


def checked_head(ledger: Ledger) -> str:
    """A changed ledger still holds its old head, and whatever showed both would vouch for the change."""
    chain = _follow(ledger, None, keep_records=False)
    for mismatch in chain.mismatches:
        raise InputError(
            f"The run at {ledger.store} was changed or damaged: its hash chain breaks at record "
            f"{mismatch['seq']}. whybt verify says how."
        )
    return chain.head


def _follow(ledger: Ledger, kept_head: str | None, *, keep_records: bool) -> _Chain:
    chain, last_times = _Chain(), dict[str, int]()
    for seq, version, digest, kind, values in ledger.links():
        chain.length, record = chain.length + 1, None
        try:
            expected = link(chain.head, TABLES[kind].name, version, values)
            chain.head, record = digest, from_stored(kind, values)
            if isinstance(record, Candle):
                chain.candles[record.symbol] += 1
                before, last_times[record.symbol] = last_times.get(record.symbol, -np.inf), record.time
                require("time", record.time, record.time > before, "later than the candle before it")
            elif keep_records:
                if isinstance(record, Explanation) and record.name != "counterfactual":
                    # It is most of a ledger, and is read again when its turn comes.
                    record = record._replace(content=None)
                chain.records.append((seq, record))
            if (seq, version, digest) != (chain.length, PAYLOAD_VERSION, expected):
                equal("seq", seq, chain.length)
                equal("version", version, PAYLOAD_VERSION)
                equal("digest", digest, expected)
        except (MismatchError, ArithmeticError, TypeError, ValueError) as error:
            chain.mismatches = chain.mismatches or [_mismatch(seq, record, error)]
        if digest == kept_head:
            chain.kept_at = chain.length
    return chain


class _Performance:
    def __init__(self, ledger: Ledger, recall: Callable[[Ledger], Recall], refit: bool) -> None:
        self._ledger, self._recall, self._refit = ledger, recall, refit
        self.skipped, self.on_trust, self._group = set[str](), Counter[str](), Group()
        self._symbols: dict[str, tuple[Audit, ModelAudit]] = {}
        self._tallied: dict[str, int] = {}
        self._explanations = ledger.in_order(Explanation)
        self._of_symbol = defaultdict[str | None, list[Record]](list)

    @property
    def refitted(self) -> int:
        return sum(models.refitted for _, models in self._symbols.values())

    def run(self, chain: _Chain, progress: Progress) -> list[dict[str, Any]]:
        """The first mismatch, if there is one."""
        seq, record = 1, None
        for _, each in chain.records:
            self._of_symbol[getattr(each, "symbol", None)].append(each)
        try:
            for done, (seq, record) in enumerate(chain.records):  # noqa: B007
                self._check(done, record, chain)
                if not done % _PROGRESS_STEP or isinstance(record, StoredModel):
                    progress("Verifying", done, len(chain.records))
            self._finish(record, chain)
        except MissingExtraError:
            raise
        except Exception as error:  # A forged record can break anything that reads it.
            if isinstance(error, MismatchError) and error.about:
                seq, record = next(each for each in chain.records if each[1] is error.about)
            return [_mismatch(seq, record, error)]
        finally:
            self._explanations.close()
        return []

    def _check(self, place: int, record: Record, chain: _Chain) -> None:
        opening = Header if place == 0 else Market if place <= len(self._ledger.markets) else None
        if opening or isinstance(record, Header | Market):
            require(
                "kind",
                type(record).__name__,
                opening and isinstance(record, opening),
                "one header, and then the markets",
            )
        if isinstance(record, Header):
            require("mode", record.mode, record.mode in _AUDITS, " or ".join(_AUDITS))
            # Neither can be recomputed, but both must be readable.
            iso(record.created_at)
            dict(json.loads(record.versions))
        elif isinstance(record, Market):
            self._open(record, chain)
        elif isinstance(record, Event) and record.kind in ("stopped", "finished"):
            self._check_ending(record, chain)
        else:
            require("symbol", record.symbol, record.symbol in (*self._symbols, None), "one of the run's")
            for symbol in [record.symbol] if record.symbol else self._symbols:
                self._check_of(symbol, record)

    def _open(self, market: Market, chain: _Chain) -> None:
        recall = self._recall(self._ledger.of(market.symbol))
        check_market(recall)
        models = ModelAudit(recall, self._of_symbol[market.symbol], self.skipped, refit=self._refit)
        state = State(market, self._group)
        audit = _AUDITS[self._ledger.header.mode](
            market, state, models, chain.candles[market.symbol], self.on_trust
        )
        self._symbols[market.symbol] = audit, models

    def _check_of(self, symbol: str, record: Record) -> None:
        audit, models = self._symbols[symbol]
        match record:
            case ModelState():
                models.check_state(record)
            case StoredModel():
                models.check_model(record)
            case Explanation():
                record = next(each for each in self._explanations if each[:3] == record[:3])
                assert isinstance(record, Explanation)
                models.check_explanation(record)
            case Tally():
                same_record(record, tally(self._ledger.of(symbol).market, models.candles[: record.candles]))
                self._tallied[symbol] = record.candles
        audit.check(record)

    def _check_ending(self, event: Event, chain: _Chain) -> None:
        is_last = event is chain.records[-1][1]
        require("kind", event.kind, is_last or event.kind == "stopped", "the last record")
        for symbol in self._symbols:
            require("tallies", "nothing", symbol in self._tallied, f"a tally of {symbol}")
            counted = self._tallied.pop(symbol)
            if is_last:
                equal("tallies.candles", counted, chain.candles[symbol])

    def _finish(self, last: Record | None, chain: _Chain) -> None:
        if self._ledger.header.mode in ("replay", "plugin"):
            require(
                "events",
                "nothing",
                isinstance(last, Event) and last.kind == "finished",
                "a last record that says it finished",
            )
        equal("candles.symbol", sorted(chain.candles), sorted(self._symbols))
        for audit, models in self._symbols.values():
            audit.finish()
            # A run that is still going may not have explained its newest trade yet.
            for decision in list(models.traded.values())[: None if chain.ended else -1]:
                models.check_explained(decision)


def _mismatch(seq: int, record: Record | None, error: Exception) -> dict[str, Any]:
    if not isinstance(error, MismatchError):
        error = MismatchError("content", f"{type(error).__name__}: {error}", "a record that can be read")
    time = next(
        (getattr(record, name) for name in ("decided_at", "filled_at", "time") if hasattr(record, name)), None
    )
    return {
        "seq": seq,
        "table": record and TABLES[type(record)].name,
        "symbol": _plain(getattr(record, "symbol", None)),
        "id": _plain(getattr(record, "id", None)),
        "time": iso(time) if isinstance(time, int) and abs(time) < 1e14 else None,
        "field": error.field,
        "stored": _plain(error.stored),
        "expected": _plain(error.expected),
    }


def _plain(value: object) -> object:
    """A JSON value of a readable length."""
    if value is None or isinstance(value, int) or (isinstance(value, float) and np.isfinite(value)):
        return value
    text = plain(value) if isinstance(value, Decimal) and abs(value.adjusted()) < 100 else str(value)
    return text if len(text) <= 200 else f"{text[:200]}..."
