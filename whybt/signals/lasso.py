"""An exact active-set solver for small L1-penalised quadratics, also when they are singular."""

import numpy as np

from whybt.arrays import Floats

# A weight enters only if its gradient beats its penalty by more than rounding error can.
_ENTRY_MARGIN = 1e-12
# Added to the diagonal, relative to its mean. On a singular block the step then runs far along the null
# direction and stops where a weight reaches zero, which is the move that the active-set method needs there.
_DAMPING = 1e-13


def damped(hessian: Floats) -> Floats:
    """`hessian` made safely invertible, as `solve_lasso` needs it."""
    size = len(hessian)
    damping = max(_DAMPING * float(hessian.trace()) / size, 1e-30)
    return hessian + np.eye(size) * damping


def solve_lasso(hessian: Floats, gradient: Floats, start: Floats, penalty: Floats) -> Floats:
    """Minimise gradient'd + d'(hessian)d / 2 + sum(penalty * |w|) over w = start + d.

    A zero penalty leaves a weight free, and an infinite one keeps a zero weight out. Weights outside the
    solution's support are exactly zero.
    """
    weights, signs = start.copy(), np.sign(start)
    penalised = penalty > 0
    active = (signs != 0) | ~penalised
    for _ in range(100 * len(start) + 1):
        support = active.nonzero()[0]
        columns = hessian.take(support, axis=1)
        current, sign = weights[support], signs[support]
        step = np.linalg.solve(columns.take(support, axis=0), -gradient[support] - penalty[support] * sign)
        moved = current + step
        crossing = ((moved * sign < 0) & penalised[support]).nonzero()[0]
        if len(crossing):
            shares = -current[crossing] / step[crossing]
            first = shares.argmin()
            step *= shares[first]
            weights[support] = current + step
            leaving = support[crossing[first]]
            weights[leaving], active[leaving] = 0.0, False
            gradient = gradient + columns @ step
            continue
        weights[support] = moved
        gradient = gradient + columns @ step
        excess = np.abs(gradient) - penalty
        excess[support] = 0.0
        entering = excess.argmax()
        if excess[entering] <= _ENTRY_MARGIN:
            return weights
        active[entering], signs[entering] = True, -np.sign(gradient[entering])
    raise ArithmeticError("The active-set solver did not settle.")
