"""What the two regression specs have in common."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

from .inference import Estimate, Vector

HUBER = 1.345


@dataclass(frozen=True)
class Curve:
    status: str
    shift: Estimate
    slope: Estimate = Estimate()  # noqa: RUF009 (immutable)
    coefficients: tuple[float, float] | tuple[None, None] = (None, None)
    errors: tuple[float, float] | tuple[None, None] = (None, None)
    step: int = 0  # +1 or -1 where the shares are a perfect step up or down


def pair(values: Vector) -> tuple[float, float]:
    return float(values[0]), float(values[1])


def design(z: Vector) -> Vector:
    return np.column_stack([np.ones_like(z), z])


def step_direction(x: Vector, y: Vector) -> int:
    """Whether one threshold in x parts the zeros from the ones, so that no finite fit exists."""
    for direction in (1, -1):
        if (direction * x[y < 1]).max(initial=-np.inf) <= (direction * x[y > 0]).min(initial=np.inf):
            return direction
    return 0


def binomial_glm(y: Vector, z: Vector, weights: Vector, scale: str | None = None) -> Any:
    with warnings.catch_warnings():
        # statsmodels takes any exact fit for separation, which callers have already ruled out.
        warnings.simplefilter("ignore")
        return GLM(y, design(z), Binomial(), var_weights=weights, hasconst=True).fit(scale=scale, tol=1e-10)
