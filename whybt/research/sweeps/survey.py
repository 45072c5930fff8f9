"""Turns settings into rows that can be run, and finds the terms that suit them all, before any fit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import uuid4

from whybt.engine.config import Config, load_config
from whybt.engine.history import History, trading_period
from whybt.engine.plan import Plan
from whybt.errors import InputError
from whybt.jsontext import compact_json
from whybt.market.times import Period, readable
from whybt.plugins import trusting
from whybt.research.sweeps.fitting import table_of
from whybt.research.sweeps.own_code import Files, model_texts
from whybt.research.sweeps.sharing import STRATEGY_ONLY, fit_keys, settings_in
from whybt.research.sweeps.sources import Sources
from whybt.research.sweeps.space import Point, written
from whybt.research.sweeps.store import Measure, Terms, Trial
from whybt.research.sweeps.trials import dates_of, tables_in, with_tables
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
        walk = self.walk()
        settings = self.plan.config.data.model_copy(update=dates_of(within) if within else {})
        found = trading_period(walk.candles, settings, walk.earliest_start(), walk.trained_until)
        if within and found != within:
            raise InputError(f"It can trade only from {readable(found.start)} to {readable(found.end)}.")
        return found


class Survey:
    def __init__(self, sources: Sources) -> None:
        self.sources, self._name = sources, uuid4().hex
        self._bases = {symbol: _settings(config) for symbol, config in sources.configs.items()}

    def row(self, symbol: str, varied: Point) -> Row | Trial:
        """Settings that are not valid give a trial that says why. Rows get their numbers later."""
        try:
            plan = self._plan(load_config(self.sources.configs[symbol], varied))
        except InputError as error:
            identity = digest([symbol, "as given", sorted(varied.items())])
            return Trial(0, identity, symbol, varied, "", "invalid", str(error))
        settings = _settings(plan.config)
        changes = sorted(settings.items() - self._bases[symbol].items())
        plan = replace(plan, config=with_tables(plan.config, _tables_read(plan)))
        name, history = self.sources.history(symbol, plan.config, changes)
        trial = Trial(0, digest([symbol, changes]), symbol, varied, name, "pending")
        return self._row(trial, plan, history, settings)

    def again(self, trial: Trial, base: Config, history: History, named: set[str]) -> Row | None:
        """The row of an earlier command, whose symbol and files this one may not have.

        A folder can come from anyone, so the row's code is imported only if this command has `named` it too.
        """
        try:
            config = load_config(
                base.model_copy(update={"plugins": self.sources.base.plugins}), trial.settings
            )
            with trusting(model_texts(config) <= named):
                plan = self._plan(with_tables(config, tables_in(history)))
        except InputError:
            return None
        return self._row(trial, plan, history, _settings(config))

    def _plan(self, config: Config) -> Plan:
        # No trade is explained, so workers need no explainers.
        plugins = config.plugins.model_copy(update={"explainers": ()})
        return Plan.of(config.model_copy(update={"plugins": plugins}), self.sources.provider)

    def _row(self, trial: Trial, plan: Plan, history: History, settings: dict[str, str]) -> Row:
        family, costs = fit_keys(plan, settings)
        data = self._name + trial.history
        return Row(trial, plan, history, data, self.sources.files(plan.config), data + family, costs)

    def refuse_mistakes(self, valid: Sequence[Row], invalid: Sequence[Trial]) -> None:
        """A value that is wrong in itself is a mistake. One that only clashes with others is recorded."""
        good = {pair for each in valid for pair in _pairs(each.trial)}
        for trial in invalid:
            for line in str(trial.error).splitlines():
                if any(_blames(line, key) for key, _ in _pairs(trial) - good):
                    raise InputError(line)
        for symbol, config in self.sources.configs.items():
            if not (own := [each for each in valid if each.trial.symbol == symbol]):
                first = next(each for each in invalid if each.symbol == symbol)
                raise InputError(f"{first.error}\nNo combination of the values is valid.")
            read = {name for each in own for name in each.plan.config.data.outside}
            # Left out of every row, it would seem to be of no help.
            if unread := config.data.outside.keys() - read:
                raise InputError(
                    f"No row has a feature that reads the table {min(unread)}. Unset it, or add one."
                )


def one_of_each_family(rows: Sequence[Row]) -> list[Row]:
    return list({each.family: each for each in rows}.values())


def common_terms(
    rows: Sequence[Row], varied: Sequence[str], measure: Measure | None
) -> tuple[Terms, Row | None]:
    """The period that all rows can trade, and the row that starts it if others could start earlier."""
    periods, errors = dict[Row, Period](), []
    for row in one_of_each_family(rows):
        try:
            periods[row] = row.period()
        except InputError as error:
            errors.append(error)
    if not periods:
        raise errors[0]
    latest = max(periods, key=lambda row: periods[row].start)
    period = Period(periods[latest].start, min(each.end for each in periods.values()))
    terms = Terms(period, _measure(rows, varied, measure))
    return terms, latest if any(each.start < period.start for each in periods.values()) else None


def _measure(rows: Sequence[Row], varied: Sequence[str], asked: Measure | None) -> Measure:
    plain = Config()
    in_use = any(
        getattr(row.plan.config, section) != getattr(plain, section)
        for row in rows
        for section in ("stops", "sizing", "guards")
    )
    if not in_use and STRATEGY_ONLY.isdisjoint(varied):
        return asked or "trials"
    if asked == "trials":
        raise InputError("Monthly trials have no stops, sizing, guards or order limits. Leave --measure out.")
    return "account"


def _settings(config: Config) -> dict[str, str]:
    return dict(settings_in(config.model_dump(exclude={"explain", "paper", "plugins"})))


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
