"""What the reproduction of a paper returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from whybt.reports.pages import Section, Table, sections_text


@dataclass(frozen=True, repr=False)
class Reproduced:
    """Print it for the tables. `results` has every figure as JSON values."""

    results: dict[str, Any]
    sections: Sequence[Section]
    report: Path

    def __repr__(self) -> str:
        return f"{sections_text(self.sections)}\n\nThe whole report is {self.report}."

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        blocks = (block for section in self.sections for block in section.blocks)
        return {block.name: pd.DataFrame(block.rows) for block in blocks if isinstance(block, Table)}
