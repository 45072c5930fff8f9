"""Turns settings into rows that can be run, and finds the terms that suit them all, before any fit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

from whybt.engine.config import Config, differences, load_config
from whybt.engine.history import History, trading_period
from whybt.engine.plan import Plan
from whybt.errors import InputError
from whybt.jsontext import compact_json
from whybt.market.times import Period, readable
from whybt.research.sweeps.fitting import table_of
from whybt.research.sweeps.own_code import Files
from whybt.research.sweeps.sharing import STRATEGY_ONLY, fit_keys
from whybt.research.sweeps.sources import Sources
from whybt.research.sweeps.space import Point, written
from whybt.research.sweeps.store import Measure, Terms, Trial
from whybt.research.sweeps.trials import period_settings, with_tables
from whybt.signals.provider import Provider
from whybt.signals.remembered import digest
from whybt.signals.walk_forward import WalkForward


@dataclass(frozen=True, eq=False)
class Row:
    """A valid trial, ready to run. Rows of one `family` share their fits, unless these depend on `costs`.

    `data` names the history, and is unlike any name of another sweep.
    """

    trial: Trial
    plan: Plan
    history: History
    data: str
    files: Files
    family: str
    costs: str

    def walk(self) -> WalkForward:
        return self.plan.walk_forward(table_of(self.plan, self.data, self.history))

    def period(self, within: Period | None = None) -> Period:
        """What it can trade. It raises if that is nothing, or not all of `within`."""
        walk, settings = (
            self.walk(),
            load_config(self.plan.config, period_settings(within) if within else {}).data,
        )
        found = trading_period(walk.candles, settings, walk.earliest_start(), walk.trained_until)
        if within and found != within:
            raise InputError(f"It can trade only from {readable(found.start)} to {readable(found.end)}.")
        return found


class Survey:
    def __init__(self, sources: Sources, provider: Provider | None) -> None:
        self.sources, self.provider, self._name = sources, provider, uuid4().hex

    def row(self, symbol: str, settings: Point) -> Row | Trial:
        """Settings that are not valid give a trial that says why. Rows get their numbers later."""
        base = self.sources.configs[symbol]
        try:
            config = load_config(base, settings)
            changes = _changes(base, config)
            plan = self._plan(config)
            plan = replace(plan, config=with_tables(plan.config, _tables_read(plan)))
            name, history = self.sources.history(symbol, plan.config, changes)
        except InputError as error:
            return Trial(
                0,
                digest([symbol, "as given", sorted(settings.items())]),
                symbol,
                settings,
                "",
                "invalid",
                str(error),
            )
        trial = Trial(0, digest([symbol, sorted(changes.items())]), symbol, settings, name, "pending")
        return self._row(trial, plan, history, changes)

    def again(self, trial: Trial, base: Config, history: History) -> Row:
        """The row of an earlier command, whose symbol and files this one may not have."""
        config, outside = load_config(base, trial.settings), history.candles.outside
        plan = self._plan(with_tables(config, outside.tables if outside else []))
        return self._row(trial, plan, history, _changes(base, config))

    def _plan(self, config: Config) -> Plan:
        # No trade is explained, so workers need no explainers.
        plugins = config.plugins.model_copy(update={"explainers": ()})
        return Plan.of(config.model_copy(update={"plugins": plugins}), self.provider)

    def _row(self, trial: Trial, plan: Plan, history: History, changes: dict[str, Any]) -> Row:
        family, costs = fit_keys(plan, changes)
        data = self._name + trial.history
        return Row(trial, plan, history, data, self.sources.files(plan.config), data + family, costs)

    def refuse_mistakes(self, rows: Sequence[Row | Trial]) -> None:
        """A value that is wrong in itself is a mistake. One that only clashes with others is recorded."""
        valid, invalid = (
            [each for each in rows if isinstance(each, Row)],
            [each for each in rows if isinstance(each, Trial)],
        )
        good = {pair for each in valid for pair in _pairs(each.trial)}
        for trial in invalid:
            for line in str(trial.error).splitlines():
                if any(_blames(line, key) for key, _ in _pairs(trial) - good):
                    raise InputError(line)
        for symbol, config in self.sources.configs.items():
            own = [each for each in valid if each.trial.symbol == symbol]
            if not own:
                first = next(each for each in invalid if each.symbol == symbol)
                raise InputError(f"{first.error}\nNo combination of the values is valid.")
            # Left out of every row, it would seem to be of no help.
            if unread := config.data.outside.keys() - {
                name for each in own for name in each.plan.config.data.outside
            }:
                raise InputError(
                    f"No row has a feature that reads the table {min(unread)}. Unset it, or add one."
                )


def common_terms(
    rows: Sequence[Row], varied: Sequence[str], measure: Measure | None
) -> tuple[Terms, Row | None]:
    """The period that all rows can trade, and the row that starts it if others could start earlier."""
    periods, errors = dict[Row, Period](), []
    for row in {each.family: each for each in rows}.values():
        try:
            periods[row] = row.period()
        except InputError as error:
            errors.append(error)
    if not periods:
        raise errors[0]
    latest = max(periods, key=lambda row: periods[row].start)
    period = Period(periods[latest].start, min(each.end for each in periods.values()))
    plain = Config().model_dump(include={"stops", "sizing", "guards"})
    overruled = any(each.plan.config.model_dump(include=set(plain)) != plain for each in rows)
    if (overruled := overruled or not STRATEGY_ONLY.isdisjoint(varied)) and measure == "trials":
        raise InputError("Monthly trials have no stops, sizing, guards or order limits. Leave --measure out.")
    terms = Terms(period, measure or ("account" if overruled else "trials"))
    return terms, latest if any(each.start < period.start for each in periods.values()) else None


def _changes(base: Config, config: Config) -> dict[str, Any]:
    return {key: ours for key, (_, ours) in differences(base, config).items()}


def _tables_read(plan: Plan) -> list[str]:
    """A backtest refuses a table that no feature reads. Own features may read any."""
    features = plan.panel.features
    read = {name.partition(".")[0] for name in features.names if "." in name}
    return [table for table in plan.config.data.outside if features.own or table in read]


def _pairs(trial: Trial) -> set[tuple[str, str]]:
    return {(key, compact_json(value)) for key, value in trial.settings.items()}


def _blames(complaint: str, key: str) -> bool:
    return bool(re.match(rf"{re.escape(key)}(:| is not| does not)|Cannot import", complaint))


def described(trial: Trial) -> str:
    return " ".join([trial.symbol, *(f"{key}={written(value)}" for key, value in trial.settings.items())])
