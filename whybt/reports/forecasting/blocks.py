"""What the two pages share."""

from collections.abc import Mapping, Sequence
from typing import Any

from whybt.reports.pages import Block, Section, Table

Results = Mapping[str, Any]

_QUICK = "QUICK MODE: tiny networks and few samples, to test the machinery. These figures mean nothing."
_FORMATS = {
    **dict.fromkeys(("statistic", "paper_statistic", "paper_p_value", "r2", "paper_r2", "qlike"), ".4f"),
    **dict.fromkeys(("mse", "mae", "paper_mse", "paper_mae", "mse_deviation", "with_vae", "other"), ".3g"),
    **dict.fromkeys(
        ("smape", "mase", "persistence_smape", "persistence_mase", "mse_over_persistence"), ".2f"
    ),
    **{
        prefix + name: ".3f"
        for prefix in ("", "plain_", "paper_")
        for name in ("validity", "solved", "step_auc", "step_share", "proximity", "compactness")
    },
    **dict.fromkeys(
        ("of_BaseNN", "of_BaseShift", "median_of_BaseNN", "median_of_BaseShift", "of_plain", "direction"),
        ".3f",
    ),
}


def table(name: str, rows: Sequence[Mapping[str, Any]]) -> Block:
    return Table(name, rows, _FORMATS)


def setting_section(results: Results, text: str) -> Section:
    return Section("Setting", [*[_QUICK] * bool(results["size"]["changes"]), text])
