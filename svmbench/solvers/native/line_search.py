"""The root of a sum of clipped linear terms: an exact line search, and an exact projection."""

import numpy as np

from svmbench.formulation import Array
from svmbench.solvers.native.jit.compiling import compiled

_MOST_STEPS = 100


@compiled
def clipped_root(
    levels: Array, rates: Array, signs: Array, caps: Array, constant: float, slope: float, t: float
) -> float:
    """The t at which constant + slope·t = Σ signᵢ·(clip(levelᵢ − t·rateᵢ·signᵢ) − clip(levelᵢ)).

    Each clip is to [0, capᵢ]. With slope and rates ≥ 0 the difference of the sides rises with t and
    is piecewise linear, so Newton's method from the guess ``t``, kept within a bracket, ends
    on the root itself. ``constant`` must be negative, which makes the root positive.
    """
    below, above = 0.0, np.inf
    for _ in range(_MOST_STEPS):
        value, derivative = constant + slope * t, slope
        for i in range(levels.size):
            speed = rates[i] * signs[i]
            moved = levels[i] - t * speed
            shift = min(max(moved, 0.0), caps[i]) - min(max(levels[i], 0.0), caps[i])
            value -= signs[i] * shift
            derivative += speed * signs[i] if (moved > 0) & (moved < caps[i]) else 0.0
        if abs(value) <= -1e-12 * constant:
            break
        below, above = (t, above) if value < 0 else (below, t)
        following = t - value / derivative
        if not below < following < above:
            following = 4 * t if above == np.inf else (below + above) / 2
        if abs(following - t) <= 1e-15 * t:
            break
        t = following
    return t
