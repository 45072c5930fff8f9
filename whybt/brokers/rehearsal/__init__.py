"""A stand-in for Binance's spot API on loopback, which serves given candles and can inject faults."""
