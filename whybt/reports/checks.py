"""The outcomes of the preflight and the look-ahead checks, as text."""

from collections.abc import Sequence
from typing import Any

from whybt.reports.terminal import counted, table


def preflight_text(checks: Sequence[dict[str, Any]]) -> str:
    return "\n".join(
        table([("ok" if c["passed"] else "FAILED", c["name"], c["detail"]) for c in checks], "<<<")
    )


def check_text(found: dict[str, Any]) -> str:
    market = "a synthetic market" if found["synthetic"] else found["symbol"]
    provider = f" and the provider {found['provider']}" if found["provider"] else ""
    lines = [
        f"Tested {counted(len(found['features']), 'feature')}{provider} on {found['candles']:,} candles of {market}."
    ]
    lines += [f"{each['kind'].replace('_', '-').upper()}  {each['text']}" for each in found["faults"]]
    if found["notes"]:
        names = ", ".join(each["subject"] for each in found["notes"])
        lines.append(
            f"These depend on data.history_start, for a while or by design, and a run keeps that fixed: {names}."
        )
    return "\n".join([*lines, "Passed." if found["passed"] else "Failed."])
