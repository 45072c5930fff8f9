"""The trading pair in a file's name."""

import re
from itertools import pairwise

CURRENCIES = {"USDT", "USDC", "BUSD", "TUSD", "FDUSD", "DAI", "USD", "EUR", "GBP", "JPY", "KRW", "TRY", "BRL"}
_QUOTES = CURRENCIES | {"BTC", "XBT", "ETH", "BNB"}
_WELL_KNOWN = {"BTC", "XBT", "ETH", "BNB", "SOL", "XRP", "ADA", "LTC", "DOGE", "DOT", "LINK", "TRX", "USDT"}
_NOT_ASSETS = {"DATA", "PRICE", "PRICES", "CANDLES", "OHLC", "OHLCV", "DAILY", "HOURLY", "IN", "COIN"}
_KRAKEN_NAMES = {"XBT": "BTC", "XDG": "DOGE"}


def symbol_in(name: str) -> str | None:
    """BASE/QUOTE if `name` plainly holds exactly one pair, such as ETHUSDT_4h.csv or BTC-USD.csv."""
    words = re.findall(r"[A-Za-z0-9]+", name)
    pairs = {_joined_pair(word) for word in words}
    # KRAKEN_BTC names an exchange and a coin, not a pair.
    pairs |= {_pair(a, b) for a, b in pairwise(words) if a.upper() in _WELL_KNOWN or b.upper() in CURRENCIES}
    pairs.discard(None)
    return pairs.pop() if len(pairs) == 1 else None


def _joined_pair(word: str) -> str | None:
    pairs = {word[:at].upper(): pair for at in range(len(word)) if (pair := _pair(word[:at], word[at:]))}
    if len(pairs) > 1:  # DOTUSD is DOT/USD or DO/TUSD.
        pairs = {base: pair for base, pair in pairs.items() if base in _WELL_KNOWN}
    return pairs.popitem()[1] if len(pairs) == 1 else None


def _pair(base: str, quote: str) -> str | None:
    # Lower-case words are mostly not tickers (prices_usd.csv), so only the well-known ones count.
    is_ticker = re.fullmatch(r"\d*[A-Z][A-Z0-9]{1,9}", base) and base not in _NOT_ASSETS
    base, quote = base.upper(), quote.upper()
    if (is_ticker or base in _WELL_KNOWN) and quote in _QUOTES and base != quote:
        return "/".join(_KRAKEN_NAMES.get(asset, asset) for asset in (base, quote))
    return None
