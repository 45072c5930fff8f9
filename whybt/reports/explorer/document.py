"""All that the page shows, as named parts. A file holds every part, and a server makes each when asked."""

import json
import zlib
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any

import numpy as np

from whybt.engine.audit.verify import checked_head
from whybt.engine.history import Progress, no_progress
from whybt.engine.paper.status import status
from whybt.engine.recall import Recall
from whybt.errors import InputError
from whybt.jsontext import compact_json
from whybt.ledger.location import LEDGER_FILE
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Event, StoredModel
from whybt.market.clock import now
from whybt.market.times import iso, timeframe_name
from whybt.reports.explorer.drivers import drivers
from whybt.reports.explorer.overview import overview
from whybt.reports.explorer.trading import BATCH, Trading
from whybt.reports.terminal import SYNTHETIC
from whybt.research.importance.values import spaced
from whybt.research.results import Results

# Edges among features are not stored, and each model's take a fit. A file has those of this many a symbol.
MOST_GRAPHS = 120
_MOST_EVENTS = 500


class Document:
    """A run as it was at `head`. `recalls_of` gives one for each symbol, once the chain has proved sound."""

    def __init__(self, ledger: Ledger, recalls_of: Callable[[], Sequence[Recall]]) -> None:
        self.ledger, self.head = ledger, checked_head(ledger)
        self._progress: Progress = no_progress
        recalls = recalls_of()
        self._symbols, self._packed = list(map(Trading, recalls)), dict[str, bytes]()
        self._makers: dict[str, Callable[[], object]] = {"run": self._run}
        if len(recalls) > 1:
            self._makers["overview/all"] = partial(self._overview, None)
        self._graphs: dict[str, Callable[[], object]] = {}
        self._in_file: list[str] = []
        for place, trading in enumerate(self._symbols):
            self._makers[f"overview/{place}"] = partial(self._overview, place)
            self._makers[f"market/{place}"] = trading.market
            self._makers[f"drivers/{place}"] = partial(self._drivers, place)
            for number in range(-(-len(trading.trades) // BATCH)):
                self._makers[f"trades/{place}/{number}"] = partial(trading.batch, number)
            causal = [model for model in trading.models.values() if json.loads(model.edges)]
            self._graphs |= {
                f"graph/{place}/{each.id}": partial(_graph, trading.recall, each) for each in causal
            }
            self._in_file += [
                f"graph/{place}/{causal[at].id}" for at in spaced(np.arange(len(causal)), MOST_GRAPHS)
            ]

    @property
    def name(self) -> str:
        """Without the folders above it, since reports are shared."""
        store = self.ledger.store
        if not store.path:
            return store.url.database or "postgres"
        return store.path.resolve().parent.name if store.path.name == LEDGER_FILE else store.path.name

    def include(self, name: str, content: object) -> None:
        self._makers[name] = lambda: content

    def part(self, name: str) -> bytes | None:
        """Deflated JSON, or None if there is no such part."""
        if name not in self._packed and (make := self._makers.get(name) or self._graphs.get(name)):
            self._packed[name] = zlib.compress(compact_json(make()).encode())
        return self._packed.get(name)

    def parts(self, progress: Progress = no_progress) -> dict[str, bytes]:
        names, self._progress = [*self._makers, *self._in_file], progress
        for done, name in enumerate(names, start=1):
            self.part(name)
            self._progress("Writing the report", done, len(names))
        return {name: self._packed[name] for name in names}

    def _run(self) -> dict[str, Any]:
        ledger, events = self.ledger, self.ledger.read(Event)
        return {
            "name": self.name,
            "mode": ledger.header.mode,
            "synthetic": SYNTHETIC if ledger.synthetic else None,
            "head": self.head,
            "robustness": "robustness" in self._makers,
            "created": iso(ledger.header.created_at),
            "written": iso(now()),
            "written_by": version("whybt"),
            "versions": json.loads(ledger.header.versions),
            "status": paper_status(ledger),
            "event_count": len(events),
            "events": [each._asdict() for each in events[-_MOST_EVENTS:]],
            "symbols": [
                {
                    "symbol": market.symbol,
                    "timeframe": timeframe_name(market.timeframe),
                    "source": market.source,
                    "settings": json.loads(market.settings),
                    "trades": [trade["id"] for trade in trading.trades],
                }
                for market, trading in zip(ledger.markets, self._symbols, strict=True)
            ],
        }

    @cached_property
    def _results(self) -> Results | str:
        """Or why there are none yet."""
        try:
            return Results(self.ledger)
        except InputError as error:
            return str(error)

    def _overview(self, place: int | None) -> dict[str, Any]:
        if isinstance(results := self._results, str):
            return {"missing": results}
        source = results if place is None else results.symbols[place]
        symbols = self._symbols if place is None else [self._symbols[place]]
        return overview(
            source.summary(),
            (source.account, source.buy_and_hold),
            [trade for each in symbols for trade in each.trades],
            [trip for each in symbols for trip in each.trips],
            own_strategy=symbols[0].own_strategy,
        )

    def _drivers(self, place: int) -> dict[str, Any]:
        months = [] if isinstance(self._results, str) else self._results.symbols[place].months
        return drivers(self._symbols[place], months, self._progress)


def paper_status(ledger: Ledger) -> dict[str, Any] | None:
    return status(ledger) if ledger.header.mode in ("paper", "rehearsal") else None


def _graph(recall: Recall, model: StoredModel) -> dict[str, Any]:
    try:
        return {"edges": recall.graph(model)}
    except InputError as error:
        return {"edges": [], "note": str(error)}
