"""The [paper] section: where a paper run trades, and how it treats a faulty exchange."""

import ipaddress
import os
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from whybt.errors import InputError
from whybt.market.settings import host_url
from whybt.settings import Settings

if TYPE_CHECKING:
    from whybt.market.exchange import Keys

# The only hosts, loopback aside, that are ever sent a key or an order. Neither holds real money.
_HOSTS = {"testnet": "https://testnet.binance.vision", "demo": "https://demo-api.binance.com"}


class PaperSettings(Settings):
    """Paper trading. Apart from the venue, these may change when a run is resumed."""

    venue: Literal["simulated", "testnet", "demo"] = "simulated"
    """simulated: live prices and simulated fills, with no keys. testnet, demo: orders go to Binance's."""

    trading_url: str | None = None
    """Send a testnet or demo run's orders to this loopback address instead."""

    max_candle_age: float = Field(default=1.0, gt=0)
    """Buy only on a candle that closed at most this many timeframes, plus a minute, ago."""

    max_price_gap: float = Field(default=0.2, gt=0)
    """Buy only if the venue's price is within this fraction of the deciding close."""

    timeout: float = Field(default=10.0, gt=0, le=20)
    """Seconds to wait for each reply."""

    deadline: float = Field(default=600.0, ge=60, le=86_400)
    """Seconds before an order of unknown outcome halts the run, or a missing old order counts as a reset."""

    @field_validator("trading_url")
    @classmethod
    def _is_loopback(cls, url: str | None) -> str | None:
        if url is None:
            return None
        url = host_url(url)
        with suppress(ValueError):
            host = urlsplit(url).hostname or ""
            if host == "localhost" or ipaddress.ip_address(host).is_loopback:
                return url
        raise InputError("it must be a loopback address, so that no order can reach a real-money host.")

    @model_validator(mode="after")
    def _url_has_a_use(self) -> Self:
        if self.trading_url and self.venue == "simulated":
            raise InputError("the simulated venue sends no orders. Unset trading_url, or choose a venue.")
        return self

    def url(self) -> str:
        # Checked again, because a caller can build settings that were never validated.
        return self._is_loopback(self.trading_url) or _HOSTS[self.venue]

    def keys(self) -> Keys:
        from whybt.market.exchange import Keys

        names = [f"WHYBT_{self.venue.upper()}_{part}" for part in ("KEY", "SECRET")]
        key, secret = (os.environ.get(name, "").strip() for name in names)
        if not key or not secret:
            raise InputError(
                f"The {self.venue} venue needs keys. Set {' and '.join(names)} in the environment."
            )
        if not (key.isascii() and key.isalnum()):
            raise InputError(f"{names[0]} is not an API key, which has only letters and digits.")
        return Keys(key, secret)
