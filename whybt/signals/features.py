"""A choice of features, shipped ones and users' own, and the sources that compute them."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np

from whybt.arrays import Floats
from whybt.errors import InputError
from whybt.market.candles import Candles
from whybt.market.outside import CHANGE, ONCHAIN
from whybt.plugins import load, short_name
from whybt.signals.catalogue import EVERYTHING, FEATURES, SETS, Feature, checked_feature, shipped
from whybt.signals.catalogue.outside import is_outside
from whybt.signals.catalogue.stationary import RATIOS
from whybt.signals.own_features import Formula, OwnFeature, feature
from whybt.signals.sources import Peek, Source

# A feature or a set in the catalogue, TABLE.column, an import path, an entry point, or the function itself.
FeatureSpec = str | Formula

MAX_CELLS = 1_000_000_000


def feature_names(specs: Iterable[FeatureSpec]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(map(_names, specs))))


def _names(spec: FeatureSpec) -> tuple[str, ...]:
    if not isinstance(spec, str):
        return (_own(spec).described.name,)
    return SETS.get(spec) or (short_name(spec) if ":" in spec else spec,)


class FeatureSet:
    """Making one imports the code that its features name."""

    def __init__(self, specs: Iterable[FeatureSpec]) -> None:
        self.described: dict[str, Feature] = {}
        self.sources: dict[str, Source] = {}
        self._specs = list(specs)
        for spec in self._specs:
            for name in _names(spec):
                if not (found := shipped(name) if isinstance(spec, str) and ":" not in spec else None):
                    own = _own(spec)
                    if name in FEATURES or name in RATIOS or self.sources.get(name, own) != own:
                        raise InputError(f"Two different features are called {name}. Rename yours.")
                    found = own.described, own
                self.described[name], self.sources[name] = found
        self.names = tuple(self.described)

    def check_outside(self, candles: Candles) -> None:
        """A column that is asked for by name must be there, and of a set of on-chain metrics, one at least.

        A table must be read by some feature, or the run would seem to show that it does not help.
        """
        present = candles.outside.features if candles.outside else []
        for spec in (each for each in self._specs if isinstance(each, str) and each != EVERYTHING):
            wanted = [name for name in _names(spec) if is_outside(name)]
            if wanted and set(wanted).isdisjoint(present):
                table = wanted[0].partition(".")[0]
                if not (columns := [name for name in present if name.startswith(f"{table}.")]):
                    setting = "data.onchain" if table == ONCHAIN else f"data.tables.{table}.file"
                    raise InputError(
                        f"The feature {spec} needs the table {table}. Set {setting} to its file."
                    )
                if spec in SETS:
                    raise InputError(
                        f"The file of the table {table} has none of the metrics of {spec}. "
                        "Leave that set out, or use another file."
                    )
                raise InputError(
                    f"The file of the table {table} has no values for the feature {spec}. It has {_some(columns)}."
                )
        # Own features may read any column.
        for table in candles.outside.tables if candles.outside and not self.own else ():
            if set(columns := [name for name in present if name.startswith(f"{table}.")]).isdisjoint(
                self.names
            ):
                sets = ' The sets "all" and "blockchain" hold the metrics that whybt features lists.' * (
                    table == ONCHAIN
                )
                raise InputError(
                    f"No feature reads the table {table}. "
                    f"Unset it, or add to model.features any of {_some(columns)}.{sets}"
                )

    @property
    def own(self) -> list[OwnFeature]:
        return [source for source in self.sources.values() if isinstance(source, OwnFeature)]

    def compute(self, candles: Candles) -> tuple[Floats, int]:
        """A row for each candle, and how many candles come before the first complete row."""
        if len(candles) * len(self.names) > MAX_CELLS:
            raise InputError(
                f"{len(self.names)} features of {len(candles):,} candles are over the limit of {MAX_CELLS:,} values. "
                "Use fewer features, a later data.history_start or a longer timeframe."
            )
        rows, warm_up = np.empty((len(candles), len(self.names))), 0
        for source, places in self.plan(self.names):
            columns = source.columns(candles)
            warm_up = max(warm_up, source.warm_up(columns))
            for output, column in places:
                rows[:, column] = columns[output]
        return rows, warm_up

    def plan(self, names: Sequence[str]) -> list[tuple[Source, list[tuple[int, int]]]]:
        """Each source that `names` need, with pairs of its output and that output's place in `names`."""
        steps: dict[int, tuple[Source, list[tuple[int, int]]]] = {}
        for column, name in enumerate(names):
            source = self.sources[name]
            steps.setdefault(id(source), (source, []))[1].append((source.outputs.index(name), column))
        return list(steps.values())


class FeatureStream:
    """Features of a next candle, without computing the history again. They equal `FeatureSet.compute`."""

    def __init__(self, features: FeatureSet) -> None:
        self._plan = cache(features.plan)
        self._peeks: dict[int, Peek] = {id(source): source.peeker() for source in features.sources.values()}

    def peek(self, history: Candles, alternatives: Candles, names: tuple[str, ...]) -> Floats:
        """The row that each of `alternatives` would have if it came next."""
        rows = np.empty((len(alternatives), len(names)))
        for source, places in self._plan(names):
            columns = self._peeks[id(source)](history, alternatives)
            for output, column in places:
                rows[:, column] = columns[output]
        return rows


def _some(columns: list[str]) -> str:
    return textwrap.shorten(
        ", ".join(name for name in columns if not name.endswith(CHANGE)) or columns[0], 900
    )


def _own(spec: FeatureSpec) -> OwnFeature:
    found = load("feature", checked_feature(spec)) if isinstance(spec, str) else spec
    if not callable(found):
        raise InputError(f"The feature {spec!r} is not a function of a DataFrame of candles.")
    own = found if isinstance(found, OwnFeature) else feature()(found)
    return (
        replace(own, described=own.described._replace(name=short_name(spec)))
        if isinstance(spec, str)
        else own
    )
