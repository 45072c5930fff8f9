"""A choice of features, shipped ones and users' own, and the sources that compute them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from whybt.arrays import Floats
from whybt.errors import InputError
from whybt.market.candles import Candles
from whybt.plugins import checked_name, load, short_name
from whybt.signals.catalogue import FEATURES, Feature
from whybt.signals.indicators import INDICATORS
from whybt.signals.own_features import Formula, OwnFeature, feature
from whybt.signals.sources import Peek, Prices, Source

# A name in the catalogue, an import path, an entry point, or the function itself.
FeatureSpec = str | Formula


def feature_name(spec: FeatureSpec) -> str:
    return short_name(spec) if isinstance(spec, str) else _own(spec).described.name


class FeatureSet:
    """Making one imports the code that its features name."""

    def __init__(self, specs: Iterable[FeatureSpec]) -> None:
        self.described: dict[str, Feature] = {}
        self.sources: dict[str, Source] = {}
        for spec in specs:
            name = feature_name(spec)
            source = _shipped()[name] if isinstance(spec, str) and spec in FEATURES else _own(spec)
            if isinstance(source, OwnFeature) and (
                name in FEATURES or self.sources.get(name, source) != source
            ):
                raise InputError(f"Two different features are called {name}. Rename yours.")
            self.sources[name] = source
            self.described[name] = source.described if isinstance(source, OwnFeature) else FEATURES[name]
        self.names = tuple(self.described)

    @property
    def own(self) -> list[OwnFeature]:
        return [source for source in self.sources.values() if isinstance(source, OwnFeature)]

    def compute(self, candles: Candles) -> tuple[Floats, int]:
        """A row for each candle, and how many candles come before the first complete row."""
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


@cache
def _shipped() -> dict[str | None, Source]:
    sources: tuple[Source, ...] = (Prices(), *INDICATORS)
    return {name: source for source in sources for name in source.outputs}


def _own(spec: FeatureSpec) -> OwnFeature:
    found = load("feature", checked_name("feature", spec, FEATURES)) if isinstance(spec, str) else spec
    if not callable(found):
        raise InputError(f"The feature {spec!r} is not a function of a DataFrame of candles.")
    own = found if isinstance(found, OwnFeature) else feature()(found)
    return (
        replace(own, described=own.described._replace(name=short_name(spec)))
        if isinstance(spec, str)
        else own
    )
