"""A comparison of two runs, as text."""

from typing import Any

from whybt.reports.terminal import SYNTHETIC, counted, moment, number, table


def diff_text(found: dict[str, Any]) -> str:
    if "symbols" in found:
        return "\n\n".join(f"{symbol}\n{diff_text(each)}" for symbol, each in found["symbols"].items())
    decisions, models = counted(found["decisions"], "decision"), counted(found["models"], "model")
    span = f"{decisions} from {moment(found['first'])} to {moment(found['last'])} UTC"
    if parting := found["first_difference"]:
        lines = [
            f"The runs differ on {found['differing']:,} of {span}.",
            f"First at {moment(parting['decided_at'])}, on the candle of {moment(parting['candle'])}:",
            *table(list(map(_decision_row, ("first", "second"), parting["decisions"], strict=True)), "<<"),
            f"Cause: {parting['cause']}.",
        ]
    else:
        lines = [
            f"The runs have the same score and action on all {span}, across {models}.",
            f"Largest difference of scores: {found['largest_score_difference']:.3g}.",
        ]
    lines += [f"Setting {key}: {one!r} against {other!r}." for key, (one, other) in found["settings"].items()]
    if any(outside := found["outside_common_span"]):
        lines.append("Not compared, as only one run covers them: {:,} and {:,} decisions.".format(*outside))
    return "\n".join([SYNTHETIC] * found["synthetic"] + lines)


def _decision_row(name: str, decision: dict[str, Any] | None) -> tuple[str, str]:
    if not decision:
        return name, "no decision"
    return name, f"{decision['action']} ({decision['reason']}), score {number(decision['score'], '+.9f')}"
