"""The outcome of a verification, as text."""

from typing import Any

from whybt.reports.terminal import SYNTHETIC, moment, table


def verdict_text(found: dict[str, Any]) -> str:
    if not found["passed"]:
        head = [f"Head digest: {found['head']}"] if "head" in found else []
        return "\n".join(["FAILED.", *map(_mismatch, found["mismatches"]), *head])
    counts = {**found["counts"], "models fitted again": found["refitted"] or None}
    verdict = "Verified" if found["complete"] else "Verified in part"
    lines = [
        *[SYNTHETIC] * found["synthetic"],
        f"{verdict}: a {found['mode']} run, whose {found['records']:,} records agree.",
        *table([(name, f"{count:,}") for name, count in counts.items() if count is not None], "<>"),
        *found["not_recomputed"],
        *["The run has no last record: it is still going, was killed, or has lost its end."]
        * (not found["ended"]),
        *(f"Taken as stored, {what}: {count:,}." for what, count in found["taken_as_stored"].items()),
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
