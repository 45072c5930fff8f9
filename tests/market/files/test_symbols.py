import pytest

from whybt.market.files.symbols import symbol_in


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("ETHUSDT_4h.csv", "ETH/USDT"),
        ("BTC_USDT-1d.feather", "BTC/USDT"),
        ("BTC_USDT_USDT-1h-futures.feather", "BTC/USDT"),
        ("yahoo_BTC-USD.csv", "BTC/USD"),
        ("KRAKEN_BTC_EUR.csv", "BTC/EUR"),
        ("kraken_XBTUSD_1440.csv", "BTC/USD"),
        ("btcusdt.csv", "BTC/USDT"),
        ("1INCHUSDT-1m-2024-01.zip", "1INCH/USDT"),
        ("DOTUSD.csv", "DOT/USD"),
        ("ETHBUSD.csv", "ETH/BUSD"),
        ("ETH-BTC.csv", "ETH/BTC"),
        ("coin_Bitcoin.csv", None),
        ("prices_usd.csv", None),
        ("BINANCE_BTC.csv", None),
        ("BTCUSDT_vs_ETHUSDT.csv", None),
    ],
)
def test_symbol_in(name, symbol):
    assert symbol_in(name) == symbol
