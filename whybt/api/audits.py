"""Verification, from Python."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from whybt.engine.audit.verify import verify as run_verification
from whybt.engine.recall import Recall
from whybt.ledger.location import RunLocation, Store
from whybt.ledger.reader import DamagedError, Ledger
from whybt.reports.progress import progress_bars

if TYPE_CHECKING:
    from whybt.signals.provider import Provider


def verify(
    run: RunLocation,
    *,
    head: str | None = None,
    refit: bool = False,
    trust_code: bool = False,
    provider: Provider | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """Check a run's hash chain, and recompute its scores, actions, explanations and balances.

    Parameters
    ----------
    head
        A digest that was kept elsewhere. Only that exposes a rewrite of the whole chain.
    refit
        Also train each model again.
    trust_code, provider
        As for `Run`. Without them, whatever needs the run's own code is listed under `not_recomputed`.

    Returns the document that `whybt verify --json` prints, with `passed` and any `mismatches`.
    """
    recall = partial(Recall, trust_code=trust_code, provider=provider)
    try:
        with progress_bars(enabled=progress) as report:
            return run_verification(Ledger(Store.at(run)), recall, head, refit, report)
    except DamagedError as error:
        found = {
            "seq": 1,
            "field": "kind",
            "stored": str(error),
            "expected": "a header, a market, and numbered records",
        }
        return {"passed": False, "mismatches": [dict.fromkeys(("table", "symbol", "id", "time")) | found]}
