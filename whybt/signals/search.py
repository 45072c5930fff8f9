"""The search for the alpha with the best validation return."""

from collections.abc import Callable, Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from whybt.arrays import Floats
from whybt.errors import InputError
from whybt.settings import Settings

Evaluate = Callable[[Sequence[float]], Floats]


class AlphaSearch(Settings):
    """How alpha is chosen: by the best trial return on the validation span. A tie goes to the larger."""

    alpha_max: float = Field(default=0.1, ge=1e-6, le=1000)
    """The strongest L1 penalty to try, in CausalNex's units."""

    alpha_min: float = Field(default=0.0001, ge=1e-6, le=1000)
    """The weakest one. If it equals alpha_max, there is no search."""

    search: Literal["grid", "tpe"] = "grid"
    """grid: log-spaced alphas. tpe: Optuna's TPE sampler, as in the paper. The best validation return wins."""

    trials: int = Field(default=50, ge=2, le=10_000)
    """How many alphas to try at each refit."""

    seed: int = Field(default=0, ge=0, lt=2**32)
    """The seed of the TPE sampler."""

    @model_validator(mode="after")
    def _range_is_ordered(self) -> Self:
        if self.alpha_min > self.alpha_max:
            raise InputError(f"alpha_min ({self.alpha_min:g}) is above alpha_max ({self.alpha_max:g}).")
        return self

    def best(self, evaluate: Evaluate) -> tuple[float, float]:
        """The best alpha and its return. `evaluate` gives a return for each of several alphas."""
        if self.search == "grid":
            alphas = np.geomspace(self.alpha_max, self.alpha_min, self.trials).tolist()
            tried = list(zip(evaluate(alphas).tolist(), alphas, strict=True))
        else:
            tried = self._sample(evaluate)
        best_return, alpha = max(tried)
        return alpha, best_return

    def _sample(self, evaluate: Evaluate) -> list[tuple[float, float]]:
        import optuna

        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        try:
            study = optuna.create_study(
                direction="maximize", sampler=optuna.samplers.TPESampler(seed=self.seed)
            )
            tried = []
            for _ in range(self.trials):
                trial = study.ask()
                alpha = trial.suggest_float("alpha", self.alpha_min, self.alpha_max, log=True)
                tried.append((float(evaluate([alpha])[0]), alpha))
                study.tell(trial, tried[-1][0])
        finally:
            optuna.logging.set_verbosity(verbosity)
        return tried
