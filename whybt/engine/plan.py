"""A config of one symbol, with the code that it names loaded: all that a run needs besides candles."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import repeat
from numbers import Integral

from whybt.arrays import Floats
from whybt.engine.config import Config, load_config, names_modules
from whybt.errors import InputError
from whybt.explainers.moment import Explainer
from whybt.market.candles import Candles
from whybt.market.times import YEAR
from whybt.plugins import load, search_in, short_name
from whybt.settings import Settings
from whybt.signals.fitted import Fitted
from whybt.signals.lookahead import refuse_leaks
from whybt.signals.panel import Models, Panel
from whybt.signals.provider import Provider, Unit
from whybt.signals.settings import NotearsSettings, ObjectSettings
from whybt.signals.table import FeatureTable
from whybt.signals.thresholds import Thresholds
from whybt.signals.walk_forward import Memory, WalkForward
from whybt.strategies.guards import Guards
from whybt.strategies.policy import Policy, Signal
from whybt.strategies.stops import Stops
from whybt.strategies.trials import run_trials


@dataclass(frozen=True)
class Plan:
    """`explainers` are the user's own."""

    config: Config
    panel: Panel
    explainers: Mapping[str, Explainer]

    @classmethod
    def of(
        cls,
        config: Config,
        provider: Provider | None = None,
        explainers: Mapping[str, Explainer] | None = None,
    ) -> Plan:
        """This imports the code that `config` names. A `provider` replaces its [model] section."""
        if names_modules(config.model_dump()):
            search_in(config.plugins.folder)
        if provider is not None:
            config = _described(config, provider)
        named = {short_name(name): load("explainer", name) for name in config.plugins.explainers}
        own = named | dict(explainers or {})
        if wrong := [name for name, each in own.items() if not callable(each)]:
            raise InputError(f"The explainer {wrong[0]} is not a function of a whybt.Moment.")
        config.explain.explainers(own)
        return cls(config, _panel(config, provider or config.model.build()), own)

    @cached_property
    def thresholds(self) -> Thresholds:
        return self.config.rule.thresholds(self.panel.signal.unit)

    def table(self, candles: Candles) -> FeatureTable:
        self.panel.features.check_outside(candles)
        table = FeatureTable.of(self.panel.features, candles)
        refuse_leaks(table)
        return table

    def walk_forward(self, table: FeatureTable, memory: Memory | None = None) -> WalkForward:
        """A `memory` must be of the same market, and of settings that give the same models and trials."""
        config = self.config
        return WalkForward(table, self.panel, config.walk_forward, self.score_trials, config.filter, memory)

    def score_trials(self, candles: Candles, rows: slice, scores: Floats, unit: Unit) -> Floats:
        """Costs and the rule reach a fit, and the choice of an edge, only through this."""
        return run_trials(
            candles, rows, scores, self.config.account, self.config.rule.thresholds(unit)
        ).returns


def signals_of(
    config: Config, table: FeatureTable, rows: slice, model_id: int, models: Models
) -> list[Signal]:
    """The signal of `models` on each of `rows`."""

    def scored(model: Fitted) -> Floats:
        return model.score(table.inputs(model.layout, rows))

    scores, filter_open = scored(models.signal).tolist(), models.gate(config.filter).is_open
    yearly = math.sqrt(YEAR / table.candles.timeframe)
    volatilities = (scored(models.volatility) * yearly).tolist() if models.volatility else repeat(None)
    return list(map(Signal, repeat(model_id), scores, repeat(filter_open), volatilities))


def policy_of(config: Config, thresholds: Thresholds) -> Policy:
    return Policy(
        thresholds, Guards(config.guards, config.account.cash), Stops(config.stops, thresholds), config.sizing
    )


def _described(config: Config, provider: Provider) -> Config:
    if not isinstance(provider, Provider):
        raise InputError(
            f"{provider!r} is not a whybt.Provider. Wrap an estimator in whybt.SklearnProvider, "
            "or a module in whybt.TorchProvider."
        )
    if config.model != Config().model and not isinstance(config.model, ObjectSettings):
        raise InputError("provider= replaces the [model] section, so that section must be left as it is.")
    description = f"{type(provider).__name__} on {', '.join(provider.layout.features) or 'no features'}"
    # Hashed, because a provider's attributes may hold a secret.
    description += f", settings {sha256(repr(_settings_of(provider)).encode()).hexdigest()[:12]}"
    return load_config(config, {"model.provider": "object", "model.description": description})


def _settings_of(part: object) -> object:
    """The plain values that tell one provider from another, so that a paper run is not resumed with a different one."""
    if isinstance(part, str | int | float | None):
        return part
    if isinstance(part, list | tuple):
        return list(map(_settings_of, part))
    if isinstance(part, Mapping):
        return [(str(key), _settings_of(each)) for key, each in part.items()]
    if hasattr(part, "__sklearn_tags__") and not isinstance(part, type):
        return type(part).__name__, _settings_of(part.get_params(deep=False))  # type: ignore[attr-defined]
    if isinstance(part, Provider | Settings):
        return type(part).__name__, _settings_of(vars(part))
    return getattr(part, "__qualname__", type(part).__name__)


def _panel(config: Config, signal: Provider) -> Panel:
    for name, least in (("horizon", 1), ("lookback", 1), ("min_rows", 0), ("delay", 0), ("trained_until", 0)):
        value = getattr(signal, name)
        if not (isinstance(value, Integral) and int(value) >= least) and not (
            value is None and name in ("lookback", "trained_until")
        ):
            kind = (
                "a time in milliseconds since 1970"
                if name == "trained_until"
                else f"a whole number, {least} or more"
            )
            raise InputError(f"{type(signal).__name__}.{name} must be {kind}, and is {value!r}.")
    if signal.unit not in ("log-odds", "return", "margin"):
        raise InputError(
            f"A score that is a {signal.unit} gives no direction to trade. [sizing] can use a volatility."
        )
    config.rule.check_use(signal.unit)
    own_graph = config.filter.graph or (None if signal.causal else NotearsSettings())
    graph = own_graph.build() if own_graph and config.filter.edges else None
    panel = Panel(signal, graph, config.sizing.volatility_provider())
    if own_graph and graph and not graph.causal:
        raise InputError(
            f"filter.graph: the models of {own_graph.provider} have no edges. "
            "Use notears_linear, notears_mlp or dynotears."
        )
    config.filter.check_sources(panel.causal.edge_names, "filter.graph" if graph else "model")
    if config.filter.bootstrap and type(panel.causal).refit is Provider.refit:
        raise InputError(
            f"filter.min_stability needs {type(panel.causal).__name__}.refit. Write it, or unset that."
        )
    # Loads users' features now, so that a wrong name costs no download.
    _ = panel.features
    return panel
