"""Which column holds what, by the words in its name or else by its position."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from whybt.arrays import Floats
from whybt.errors import InputError
from whybt.market.files.symbols import CURRENCIES
from whybt.market.files.table import Notes, Table, matches

# Each role's names, the best first.
_PRICES = {
    "open": ("open", "o", "opening"),
    "high": ("high", "h", "highest", "max"),
    "low": ("low", "l", "lowest", "min"),
    "close": ("close", "c", "closing", "closelast", "last", "price"),
}
_OPEN_TIMES = (
    *("opentime", "timeopen", "opentimestamp", "starttime", "timestart", "timeperiodstart", "start"),
    *("unix", "unixtime", "unixtimestamp", "epoch", "timestamp", "datetime", "date", "time", "ts", "t"),
)
_TIME_WORDS = {*_OPEN_TIMES, "day", "week", "month", "period", "published", "released"}
_LIKE_A_DATE = r"\d{4}-\d\d|\w[-/. ]\w+[-/., ]+\d\d|^\s*\d{8,}\s*$"
_VOLUMES = {"volume", "vol", "v", "volumefrom", "volumeto", "tickvol", "basevolume", "quotevolume"}
_FILLERS = {"price", "utc", "gmt", "ms", "candle", "kline", "bar"}
# Words that make a column something else, as in "Adj Close", "Open interest" and "Taker buy volume".
_DERIVED = re.compile(
    r"time|ts|date|adj\w*|prev\w*|next|interest|change|pct|return|lag|52|[se]?ma|avg|average|taker|buy|sell"
)


@dataclass(frozen=True)
class Roles:
    """Positions of columns. `volumes` holds the candidates, the likeliest first."""

    time: int
    clock: int | None
    prices: list[int]
    volumes: list[int]
    named_by_close: bool = False


def is_header(cells: list[str]) -> bool:
    return len({found[0] for role in _PRICES if (found := _price_columns(cells, role))}) >= 3


def value_columns(names: list[str]) -> set[int]:
    return {column for columns in _named_columns(names).values() for column in columns}


class Heading(NamedTuple):
    """How a kind of table's header is told from a title, and which of its columns surely hold numbers."""

    is_header: Callable[[list[str]], bool]
    value_columns: Callable[[list[str]], set[int]]


def _names_a_time(cells: list[str]) -> bool:
    """Among other names. A title such as "Export date, 2024-01-31" has a cell without a letter, or long ones."""
    words = [_words(cell) for cell in cells if cell.strip()]
    if len(words) < 2 or any("".join(each).isdigit() for each in words):
        return False
    return any(len(each) < 4 and not _TIME_WORDS.isdisjoint(each) for each in words)


CANDLES = Heading(is_header, value_columns)
ANY_TABLE = Heading(_names_a_time, lambda _: set())


def find_roles(table: Table) -> Roles:
    if table.names is None:
        return _by_position(table, has_clock=len(table.columns) > 1 and _holds_clock(table, 1))
    names = table.names
    found = _named_columns(names)
    if missing := [role for role, columns in found.items() if not columns]:
        shown = textwrap.shorten(", ".join(map(repr, names)), 200)
        raise InputError(
            f"{table.header_place}: there is no column for {', '.join(missing)} among "
            f"{shown}. Candles need time, open, high, low, close and volume "
            "(zeros if it is unknown). Rename the columns, or export whole candles."
        )
    for role in _PRICES:
        if len(found[role]) > 1:
            raise InputError(
                f"{table.header_place}: several columns could be the {role}: "
                f"{', '.join(repr(names[column]) for column in found[role])}. "
                "Keep the columns of one symbol and one kind of price."
            )
    _check_one_symbol(table, names)

    prices = [found[role][0] for role in _PRICES]
    return replace(find_time(table, names, value_columns(names)), prices=prices, volumes=found["volume"])


def find_time(table: Table, names: list[str], taken: set[int]) -> Roles:
    """The column of times, and any of times of day, among those that are not `taken`."""
    clocks = [column for column in range(len(table.columns)) if _holds_clock(table, column)]
    time = _time_column(table, names, {*clocks, *taken})
    # Beside an epoch time, a clock only repeats it, perhaps in another zone.
    is_epoch = re.search("unix|epoch|stamp|^ts?$", _key(names[time]))
    clock = next((c for c in clocks if c != time and _is_clock_name(names[c]) and not is_epoch), None)
    return Roles(time, clock, [], [], _is_close_name(names[time]))


def choose_volume(table: Table, volumes: dict[int, Floats], prices: list[Floats], notes: Notes) -> Floats:
    """The base asset's volume, or the next best where that is all zero."""
    chosen = next(iter(volumes))
    if len(volumes) > 1:
        _, high, low, close = prices
        usable = [column for column, values in volumes.items() if (values > 0).any()]
        if table.names is None:  # The seventh column is volume only where the sixth is an average price.
            usable = usable[1:] if ((volumes[chosen] >= low) & (volumes[chosen] <= high)).all() else []
        # Sites mislabel their two volumes, but the quote asset's is always the base's times the price.
        is_quote = {
            a: any(
                _near(volumes[a], volumes[b] * close) and not _near(volumes[a], volumes[b])
                for b in usable
                if b != a
            )
            for a in usable
        }
        chosen = min(usable, key=is_quote.__getitem__, default=chosen)
    if table.names is None:
        notes.say(
            f"There is no header. Read time, open, high, low, close, and volume from {table.label(chosen)}."
        )
    elif len(volumes) > 1 or _volume_rank(table.names[chosen]) > 1:
        notes.say(f"Took volume from {table.label(chosen)}.")
    return volumes[chosen]


def _near(these: Floats, those: Floats) -> bool:
    return bool(np.count_nonzero(abs(these - those) < 0.2 * these) > np.count_nonzero(these > 0) / 2)


def _by_position(table: Table, has_clock: bool) -> Roles:
    first, width = 1 + has_clock, len(table.columns)
    if width < first + 5:
        raise InputError(
            f"{table.header_place}: there is no header, and rows have {width} fields. "
            "Without a header they must be time, open, high, low, close, volume."
        )
    volumes = [first + 4]
    if width > first + 5 and _sample_matches(table, first + 5, r"^\s*\d[\d.]*(e[-+]?\d+)?\s*$"):
        volumes.append(first + 5)
    return Roles(0, 1 if has_clock else None, list(range(first, first + 4)), volumes)


def _time_column(table: Table, names: list[str], taken: set[int]) -> int:
    """By its name; or else one that holds dates, as an index does; or else the first."""
    free = {column: _key(name) for column, name in enumerate(names) if column not in taken}
    named = [column for wanted in _OPEN_TIMES for column, key in free.items() if key == wanted]
    dated = [column for column in free if _sample_matches(table, column, _LIKE_A_DATE)]
    dated.sort(key=lambda column: (column > 0, not _is_close_name(names[column])))
    if named or dated:
        return (named or dated)[0]
    if 0 in free or _holds_clock(table, 0):
        return 0
    raise InputError(f"{table.header_place}: there is no column of dates. Add one, named time.")


def _is_close_name(name: str) -> bool:
    return bool(re.search("clos|^end|end$", _key(name))) and not re.search("open|start", _key(name))


def _is_clock_name(name: str) -> bool:
    return not {"time", "hour"}.isdisjoint(_words(name)) and not _is_close_name(name)


def _holds_clock(table: Table, column: int) -> bool:
    """Whether a column holds times of day. Ones without a colon (093000) need a name to say so."""
    named = table.names and _key(table.names[column]) in ("time", "hour") and column > 0
    return _sample_matches(table, column, r"^\s*(\d\d?:\d\d|\d{1,6}\s*$)" if named else r"^\s*\d\d?:\d\d")


def _sample_matches(table: Table, column: int, pattern: str) -> bool:
    return bool(matches(table.columns[column].slice(0, 20).cast(pa.string()), pattern).mean() > 0.5)


def _check_one_symbol(table: Table, names: list[str]) -> None:
    for column, name in enumerate(names):
        if _key(name) in ("symbol", "ticker", "pair"):
            cells = table.columns[column].cast(pa.string())
            symbols = [
                cell for cell in cells.unique().to_pylist() if cell and _key(cell) not in ("", _key(name))
            ]
            if others := [symbol for symbol in symbols if _key(symbol) != _key(symbols[0])]:
                cause = f"is a second symbol, after {symbols[0]!r}. Keep one symbol in a file."
                raise table.refusal(column, matches(cells, f"^{re.escape(others[0])}$"), cause)


def _named_columns(names: list[str]) -> dict[str, list[int]]:
    return {role: _price_columns(names, role) for role in _PRICES} | {"volume": _volume_columns(names)}


def _price_columns(names: list[str], role: str) -> list[int]:
    keys = [_key(name) for name in names]
    exact = ([column for column, key in enumerate(keys) if key == alias] for alias in _PRICES[role])
    qualified = [column for column, name in enumerate(names) if role in _plain_words(name)]
    best, *fallbacks = exact
    return best or qualified or next(filter(None, fallbacks), [])


def _volume_columns(names: list[str]) -> list[int]:
    ranks = {column: _volume_rank(name) for column, name in enumerate(names) if _VOLUMES & _plain_words(name)}
    if min(ranks.values(), default=0) < 2:  # Beside a plain volume, "vol_20" is the user's own feature.
        ranks = {column: rank for column, rank in ranks.items() if rank != 2}
    return sorted(ranks, key=ranks.__getitem__)


def _volume_rank(name: str) -> int:
    """0: the base asset's; 1: plain; 2: otherwise qualified; 3: ticks; 4: the quote asset's."""
    key = _key(name)
    if re.search("base|from|real", key):
        return 0
    if "tick" in key:
        return 3
    if re.search("quote|to$", key) or CURRENCIES & {word.upper() for word in _words(name)}:
        return 4
    return 1 if key in _VOLUMES else 2


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _plain_words(name: str) -> set[str]:
    """The words of a name, or none if it names a derived value or is a sentence."""
    words = _words(name)
    return set() if len(words) > 5 or any(map(_DERIVED.fullmatch, words)) else set(words)


def _key(name: str) -> str:
    """A name without case, punctuation and filler: "<Open Price>" and "open" are equal."""
    words = _words(name)
    return "".join([word for word in words if word not in _FILLERS] or words)
