"""The outcome of a verification, as text."""

from typing import Any

from whybt.reports.terminal import SYNTHETIC, moment


def verdict_text(found: dict[str, Any]) -> str:
    if not found["passed"]:
        head = [f"Head digest: {found['head']}"] if "head" in found else []
        return "\n".join(["FAILED.", *map(_mismatch, found["mismatches"]), *head])
    counts, skipped = found["counts"], found["not_recomputed"]
    models = "models, fitted again" if found["refitted"] else "models"
    lines = [
        *[SYNTHETIC] * found["synthetic"],
        f"Verified{' in part' * bool(skipped)}: the chain of {found['records']:,} records is whole, with no mismatch.",
        f"Checked {counts['decisions']:,} decisions, {counts['fills']:,} fill{'s' * (counts['fills'] != 1)}, "
        f"{counts['explanations']:,} explanations and {counts['models']:,} {models}, "
        f"on {counts['candles']:,} stored candles.",
        *skipped,
        *(f"Taken as stored: {count:,} {what}." for what, count in found["taken_as_stored"].items()),
        f"Head digest: {found['head']}",
    ]
    if covered := found["kept_head_covers"]:
        later = f" The {found['records'] - covered:,} records after it came later." * (
            covered < found["records"]
        )
        return "\n".join(
            [*lines, f"The digest that you gave is in the chain, so nothing up to it was rewritten.{later}"]
        )
    return "\n".join(
        [
            *lines,
            "Whoever can write the ledger can rebuild its chain. Only a digest kept elsewhere (--head) exposes that.",
        ]
    )


def _mismatch(found: dict[str, Any]) -> str:
    names = [
        found["table"],
        found["symbol"],
        found["id"] and f"id {found['id']}",
        found["time"] and f"{moment(found['time'])} UTC",
    ]
    about = f" ({', '.join(str(each) for each in names if each)})" * any(names)
    return (
        f"Record {found['seq']}{about}"
        + ", field {field}:\n  stored:   {stored}\n  expected: {expected}".format(**found)
    )
