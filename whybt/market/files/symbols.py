"""The trading pair in a file's name."""

import re
from itertools import pairwise

# Where one name ends another (FDUSD, USD), the longer comes first.
CURRENCIES = ("FDUSD", "USDT", "USDC", "USD", "DAI", "EUR", "GBP", "JPY", "KRW", "TRY", "BRL", "AUD", "CAD")
_QUOTE = "|".join((*CURRENCIES, "BUSD", "TUSD", "BTC", "XBT", "ETH", "BNB"))
_BASE = r"\d*[A-Z][A-Z0-9]{1,9}?"
# Lower-case words are mostly not tickers (prices_usd.csv), so only these count.
_WELL_KNOWN = {"BTC", "XBT", "ETH", "BNB", "SOL", "XRP", "ADA", "LTC", "DOGE", "DOT", "LINK", "TRX", "USDT"}
_NOT_ASSETS = {"DATA", "PRICE", "PRICES", "CANDLES", "OHLC", "OHLCV", "DAILY", "HOURLY", "IN", "COIN"}
_KRAKEN_NAMES = {"XBT": "BTC", "XDG": "DOGE"}


def symbol_in(name: str) -> str | None:
    """BASE/QUOTE if `name` plainly holds exactly one pair, such as ETHUSDT_4h.csv or BTC-USD.csv."""
    words = re.findall(r"[A-Za-z0-9]+", name)
    pairs = {_joined_pair(word) for word in words} | {_pair(*two) for two in pairwise(words)}
    pairs.discard(None)
    return pairs.pop() if len(pairs) == 1 else None


def _joined_pair(word: str) -> str | None:
    splits = {word[:at].upper(): _pair(word[:at], word[at:]) for at in range(2, len(word) - 2)}
    pairs = {base: pair for base, pair in splits.items() if pair}
    if len(pairs) > 1:  # DOTUSD is DOT/USD or DO/TUSD.
        pairs = {base: pair for base, pair in pairs.items() if base in _WELL_KNOWN}
    return pairs.popitem()[1] if len(pairs) == 1 else None


def _pair(base: str, quote: str) -> str | None:
    is_asset = base.upper() in _WELL_KNOWN or (re.fullmatch(_BASE, base) and base not in _NOT_ASSETS)
    if not is_asset or not re.fullmatch(_QUOTE, quote.upper()):
        return None
    return "/".join(_KRAKEN_NAMES.get(asset, asset) for asset in (base.upper(), quote.upper()))
