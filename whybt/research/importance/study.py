"""CryptoMLE's analyses of one run, as plain frames."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property
from itertools import combinations, pairwise
from typing import Literal

import numpy as np
import pandas as pd

from whybt.arrays import Floats, Ints
from whybt.errors import InputError, suggest
from whybt.market.times import Period, parse_period, readable
from whybt.research.importance.overlap import DEPTH, PERSISTENCE, rank_biased_overlap
from whybt.research.importance.rankings import largest, leaders
from whybt.research.importance.values import SCORE, ShapValues

LEVELS = ("feature", "group", "subcategory", "category")
PAPERS_LEVELS = ("feature", "subcategory", "category")
DRIFT = 0.5

Basis = Literal["decisions", "training"]
When = str | date | None


class ShapStudy:
    """What a run's models leaned on.

    In every method, `output` is "score" or one of a model's classes, and `by` is "feature", "group", "subcategory"
    or "category". The values of a group's features are summed before their size is taken, so features that cancel
    count for little. Sizes are in the unit of the output. A feature that a model does not read has the value 0.
    """

    def __init__(self, name: str, source: ShapValues, *, synthetic: bool = False) -> None:
        read = {each for tenure in source.tenures for each in tenure.fitted.layout.features}
        if not read:
            raise InputError("This run has no decision by a model with features, so it has no SHAP values.")
        self.name, self.source, self.synthetic = name, source, synthetic
        described = [each for each in source.table.features.described.values() if each.name in read]
        self.features = (
            pd.DataFrame(described).rename(columns={"name": "feature"}).set_index("feature", drop=False)
        )
        self._places = {each.name: place for place, each in enumerate(described)}
        self._members = {level: pd.factorize(self.features[level]) for level in LEVELS}

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        return tuple(self.source.of_training(0).values) if self.source.in_bulk else (SCORE,)

    @cached_property
    def models(self) -> pd.DataFrame:
        """Each model's first decision, and the window that it was fitted on."""
        tenures = self.source.tenures
        windows = {
            "trained_from": [t.window.start for t in tenures],
            "trained_until": [t.window.end for t in tenures],
        }
        first = self._times(np.array([tenure.rows[0] for tenure in tenures])).rename("decides_from")
        return pd.DataFrame({key: _stamps(np.array(times)) for key, times in windows.items()}, index=first)

    def values(self, output: str = SCORE, by: str = "feature") -> pd.DataFrame:
        """Each decision's SHAP values. Of a model that is slow to explain, evenly spaced decisions are taken."""
        self._check(output, by)
        times, values = self._decided
        codes, names = self._members[by]
        summed = values[output] if by == "feature" else values[output] @ np.eye(len(names))[codes]
        return pd.DataFrame(summed, index=times, columns=names.rename(by))

    def importance(
        self, output: str = SCORE, by: str = "feature", *, start: When = None, end: When = None
    ) -> pd.DataFrame:
        """The mean size of the decisions' SHAP values and its share of their sum, largest first."""
        values = self.values(output, by)
        first, last = (parse_period(when) if when else None for when in (start, end))
        times = self._milliseconds
        inside = (times >= (first.start if first else times[0])) & (
            times < (last.end if last else times[-1] + 1)
        )
        if not inside.any():
            raise InputError(f"There is no decision in that range. {self._covers}")
        sizes = values[inside].abs().mean().sort_values(ascending=False, kind="stable")
        found = pd.DataFrame({"mean_size": sizes, "share": sizes / (sizes.sum() or 1)})
        about = {"feature": ["subcategory", "category", "description"], "subcategory": ["category"]}.get(
            by, []
        )
        return found.join(self.features.drop_duplicates(by).set_index(by)[about])

    def series(
        self,
        output: str = SCORE,
        by: str = "feature",
        *,
        top: int = DEPTH,
        days: int | None = None,
        of: Basis = "decisions",
    ) -> pd.DataFrame:
        """The SHAP series of the `top` most important.

        Of "decisions": the rolling mean size over `days`, by default as many as a training window has. Of
        "training": the mean size that each model gives its own training rows, as in the paper's dashboard.
        """
        if of not in ("decisions", "training") or top < 1 or (days is not None and not 1 <= days <= 99_999):
            raise InputError(
                'A series is of "decisions" or of "training", top is 1 or more, and days is 1 to 99,999.'
            )
        if of == "training":
            sizes = self.model_importance(output, by)
            return sizes[leaders(sizes.mean(), top)]
        sizes, window = self.values(output, by).abs(), self.source.tenures[-1].window
        span = pd.Timedelta(days=days) if days else pd.Timedelta(milliseconds=window.end - window.start)
        return sizes[leaders(sizes.mean(), top)].rolling(span).mean()

    def model_importance(self, output: str = SCORE, by: str = "feature") -> pd.DataFrame:
        """For each model, the mean size of the SHAP values of its training rows."""
        self._check(output, by)
        sizes = self._trained[by][:, self.outputs.index(output)]
        return pd.DataFrame(sizes, index=self.models.index, columns=self._members[by][1].rename(by))

    def beeswarm(self, at: str | date, output: str = SCORE, *, top: int = DEPTH) -> pd.DataFrame:
        """The `top` features of the model that decided `at` a time: a row for each one and each training row.

        These explain the rows that the model was fitted on, not its trades.
        """
        self._check(output, "feature")
        found, table = self.source.of_training(self._model_at(parse_period(at))), self.source.table
        values = pd.DataFrame(found.values[output], self._times(found.rows), found.features)
        names = leaders(values.abs().mean(), top)
        swarm = values[names].melt(var_name="feature", value_name="shap", ignore_index=False).reset_index()
        columns = [table.features.names.index(name) for name in names]
        return swarm.assign(input=table.values[found.rows][:, columns].T.ravel())

    def ranking(self, output: str = SCORE, by: str = "feature", period: Period | None = None) -> list[str]:
        """The ten most important, or all that have any importance if those are fewer."""
        values, times = self.values(output, by), self._milliseconds
        return leaders(
            (values[(times >= period.start) & (times < period.end)] if period else values).abs().mean()
        )

    def top(self, count: int = 3) -> pd.DataFrame:
        """The most important features of each output, with their subcategories."""
        ranked = [
            self.importance(output).query("share > 0").head(max(count, 0)).reset_index()
            for output in self.outputs
        ]
        found = pd.concat(ranked, keys=self.outputs, names=["output", "rank"]).reset_index()
        return found.assign(rank=found["rank"] + 1)[["output", "rank", "feature", "subcategory", "share"]]

    def periods(self, count: int = 3) -> dict[str, Period]:
        """P1, P2 and so on, each with an equal number of decisions."""
        times = self._milliseconds
        if not 1 <= count <= len(times):
            raise InputError(f"This run's {len(times):,} decisions cannot be split into {count} periods.")
        parts = enumerate(np.array_split(times, count), start=1)
        return {f"P{number}": Period(int(part[0]), int(part[-1]) + 1) for number, part in parts}

    def overlap(self, periods: int = 3, persistence: float = PERSISTENCE) -> pd.DataFrame:
        """Rank-biased overlap between the classes within each period, and between the periods within each output."""
        spans, rows = self.periods(periods), []
        for by in PAPERS_LEVELS:
            ranked = {(o, p): self.ranking(o, by, span) for o in self.outputs for p, span in spans.items()}
            for (first, before), (second, after) in combinations(ranked, 2):
                if first == second:
                    pair = "periods", first, before, after
                elif before == after and first != SCORE:
                    pair = "classes", before, first, second
                else:
                    continue
                rows.append(
                    (
                        by,
                        *pair,
                        rank_biased_overlap(ranked[first, before], ranked[second, after], persistence),
                    )
                )
        return pd.DataFrame(rows, columns=["by", "between", "within", "first", "second", "overlap"])

    def drift(
        self,
        output: str = SCORE,
        by: str = "feature",
        *,
        threshold: float = DRIFT,
        persistence: float = PERSISTENCE,
    ) -> pd.DataFrame:
        """For each model but the first, its ranking's overlap with the last one's. Below `threshold` it has drifted."""
        if not 0 <= threshold <= 1:
            raise InputError(f"The threshold is an overlap from 0 to 1, and {threshold} is not.")
        sizes = self.model_importance(output, by)
        names = sizes.columns.to_numpy()
        rankings = [names[largest(row)].tolist() for row in sizes.to_numpy()]
        rows = [
            (overlap, overlap < threshold, ", ".join(now[:3]), ", ".join(last[:3]))
            for last, now in pairwise(rankings)
            for overlap in [rank_biased_overlap(last, now, persistence)]
        ]
        return pd.DataFrame(
            rows, index=sizes.index[1:], columns=["overlap", "drifted", "leaders", "leaders_before"]
        )

    @cached_property
    def _decided(self) -> tuple[pd.DatetimeIndex, dict[str, Floats]]:
        parts = self.source.of_decisions()
        rows = np.concatenate([part.rows for part in parts])
        values = {output: np.zeros((len(rows), len(self._places))) for output in self.outputs}
        for part in parts:
            cells = np.ix_(rows.searchsorted(part.rows), self._columns(part.features))
            for output, each in part.values.items():
                values[output][cells] = each
        return self._times(rows), values

    @cached_property
    def _trained(self) -> dict[str, Floats]:
        """For each level, sizes of the shape (models, outputs, members)."""
        count = len(self.source.tenures)
        sizes = {
            by: np.zeros((count, len(self.outputs), len(names))) for by, (_, names) in self._members.items()
        }
        for model in range(count):
            found = self.source.of_training(model)
            values, columns = np.array(list(found.values.values())), self._columns(found.features)
            sizes["feature"][model][:, columns] = np.abs(values).mean(axis=1)
            for by in LEVELS[1:]:
                codes, names = self._members[by]
                sizes[by][model] = np.abs(values @ np.eye(len(names))[codes[columns]]).mean(axis=1)
            self.source.progress("Explaining training rows", model + 1, count)
        return sizes

    @cached_property
    def _milliseconds(self) -> Ints:
        return np.asarray(self._decided[0].as_unit("ms").astype("int64"))

    @property
    def _covers(self) -> str:
        closes, tenures = self.source.table.candles.close_time, self.source.tenures
        first, last = closes[tenures[0].rows[0]], closes[tenures[-1].rows[-1]]
        return f"This run decided from {readable(first)} to {readable(last)} UTC."

    def _model_at(self, when: Period) -> int:
        """The model of the first decision in a month or a day; for an instant, of the last one made by then."""
        candles, tenures = self.source.table.candles, self.source.tenures
        lasts = candles.close_time[[tenure.rows[-1] for tenure in tenures]]
        if when.end <= candles.close_time[tenures[0].rows[0]] or when.start >= lasts[-1] + candles.timeframe:
            raise InputError(f"No model decided at {readable(when.start)}. {self._covers}")
        model = min(int(lasts.searchsorted(when.start)), len(tenures) - 1)
        return model - int(candles.close_time[tenures[model].rows[0]] >= when.end)

    def _columns(self, features: Sequence[str]) -> Ints:
        return np.array([self._places[name] for name in features], int)

    def _times(self, rows: Ints) -> pd.DatetimeIndex:
        return _stamps(self.source.table.candles.close_time[rows]).rename("decided_at")

    def _check(self, output: str, by: str) -> None:
        if output not in self.outputs:
            raise InputError(f"This run's model has no output {output!r}. {suggest(output, self.outputs)}")
        if by not in LEVELS:
            raise InputError(f"SHAP values cannot be summed by {by!r}. {suggest(by, LEVELS)}")


def _stamps(times: Ints) -> pd.DatetimeIndex:
    return pd.to_datetime(times, unit="ms", utc=True)
