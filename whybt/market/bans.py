"""Until when a host has asked us to wait. Binance bans an address, so all processes here share that."""

from contextlib import suppress
from urllib.parse import quote

from whybt.paths import cache_folder


class Ban:
    """If the cache cannot be written, only this process knows of it."""

    def __init__(self, host: str) -> None:
        self._path, self._until = cache_folder() / "bans" / quote(host, safe=""), 0

    @property
    def until(self) -> int:
        with suppress(OSError, ValueError):
            self._until = max(self._until, int(self._path.read_text()))
        return self._until

    def extend(self, until: int) -> None:
        self._until = max(self.until, until)
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_text(str(self._until))
