"""Optuna's TPE over a space. Its trials depend only on the seed and on the results, so a resume replays them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from whybt.research.sweeps.space import Axis, Interval, Point, Space

# Asked for together, whatever the number of workers, which would otherwise change the trials.
BATCH = 8
# TPE weighs all earlier trials for each new one, so its time grows with the square of their number.
MOST_TRIALS = 2000

# Gives each point's score, or None if it has none.
Evaluate = Callable[[Sequence[Point]], Sequence[float | None]]


class Search(NamedTuple):
    trials: int
    seed: int

    def run(self, space: Space, evaluate: Evaluate) -> None:
        import optuna

        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        try:
            sampler = optuna.samplers.TPESampler(seed=self.seed, constant_liar=True)
            study = optuna.create_study(direction="maximize", sampler=sampler)
            for first in range(0, self.trials, BATCH):
                asked = [study.ask() for _ in range(min(BATCH, self.trials - first))]
                points = [{key: _suggested(each, key, space[key]) for key in sorted(space)} for each in asked]
                scores = evaluate([{key: point[key] for key in space} for point in points])
                for trial, score in zip(asked, scores, strict=True):
                    # TPE ignores trials that failed, and would ask for their like again and again.
                    study.tell(trial, float("-inf") if score is None else score)
        finally:
            optuna.logging.set_verbosity(verbosity)


def _suggested(trial: Any, key: str, axis: Axis) -> Any:
    if isinstance(axis, Interval):
        if isinstance(axis.low, int):
            return trial.suggest_int(key, axis.low, axis.high, log=axis.log)
        return axis.rounded(trial.suggest_float(key, axis.low, axis.high, log=axis.log))
    # Neighbouring numbers are alike, which the sampler can use.
    if all(type(each) in (int, float) for each in axis):
        return sorted(axis)[trial.suggest_int(key, 0, len(axis) - 1)]
    return axis[trial.suggest_categorical(key, list(range(len(axis))))]
