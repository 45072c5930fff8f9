"""The search for the alpha with the best validation return."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from whybt.arrays import Floats
from whybt.settings import Settings

Evaluate = Callable[[Sequence[float]], Floats]


class AlphaSearch(Settings):
    """How alpha is chosen: by the best trial return on the validation span. A tie goes to the larger."""

    method: Literal["grid", "tpe"] = "grid"
    """grid: log-spaced alphas. tpe: Optuna's TPE sampler, as in the paper."""

    trials: int = Field(default=50, ge=2, le=10_000)
    """How many alphas to try at each refit."""

    seed: int = Field(default=0, ge=0, lt=2**32)
    """The seed of the TPE sampler."""

    def best(self, largest: float, smallest: float, evaluate: Evaluate) -> tuple[float, float]:
        """The best alpha and its return. `evaluate` gives a return for each of several alphas."""
        if self.method == "grid":
            alphas = np.geomspace(largest, smallest, self.trials).tolist()
            tried = list(zip(evaluate(alphas).tolist(), alphas, strict=True))
        else:
            tried = self._sample(largest, smallest, evaluate)
        best_return, alpha = max(tried)
        return alpha, best_return

    def _sample(self, largest: float, smallest: float, evaluate: Evaluate) -> list[tuple[float, float]]:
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
                alpha = trial.suggest_float("alpha", smallest, largest, log=True)
                tried.append((float(evaluate([alpha])[0]), alpha))
                study.tell(trial, tried[-1][0])
        finally:
            optuna.logging.set_verbosity(verbosity)
        return tried
