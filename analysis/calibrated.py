"""The default spec: a fractional logit on the baseline's logit, so that parity is slope 1."""

import numpy as np
from scipy.special import expit, logit

from .curve import HUBER, Curve, binomial_glm, design, pair, step_direction
from .inference import Estimate, Vector, mean_test, t_test

_FEWEST_POINTS = 5
_CLIP = (0.0005, 0.9995)


def fit(x: Vector, y: Vector, n: Vector, center: float, robust: bool) -> Curve:
    """Each occupation is one point, whatever its `n`."""
    mean_gap = mean_test(100 * (y - x))
    origin = float(logit(np.clip(center, *_CLIP)))
    z = logit(np.clip(x, *_CLIP)) - origin
    _, repeats = np.unique(z, return_counts=True)
    # Without two occupations away from the commonest baseline share, one point would set the slope.
    if min((y >= 0.01).sum(), (y <= 0.99).sum()) < _FEWEST_POINTS or len(z) - repeats.max() < 2:
        return Curve("sparse", mean_gap)
    if step := step_direction(z, y):
        return Curve("separated", mean_gap, step=step)

    weights = _leverage_weights(z) if robust else np.ones_like(z)
    result = binomial_glm(y, z, weights)
    alpha, beta = pair(result.params)
    errors = _hc3_errors(design(z), y, result.fittedvalues, weights)
    if not result.converged or not np.isfinite(errors).all():
        return Curve("not_converged", mean_gap)
    *logits, p = t_test(alpha - origin, errors[0], len(z) - 2)
    value, low, high = (100 * (expit(origin + np.array(logits)) - center)).tolist()
    slope = t_test(beta - 1, errors[1], len(z) - 2)
    return Curve("ok", Estimate(value, low, high, p), slope, (alpha, beta), errors)


def _leverage_weights(z: Vector) -> Vector:
    reach = HUBER * 1.4826 * np.median(np.abs(z))
    weights: Vector = reach / np.maximum(np.abs(z), reach) if reach else np.ones_like(z)
    return weights


def _hc3_errors(points: Vector, y: Vector, mu: Vector, weights: Vector) -> tuple[float, float]:
    """Written out because statsmodels' "HC3" for a GLM leaves out the leverage."""
    information = weights * mu * (1 - mu)
    bread = np.linalg.pinv(points.T @ (information[:, None] * points))
    leverage = information * np.einsum("ij,jk,ik->i", points, bread, points)
    with np.errstate(all="ignore"):
        scores = (weights * (y - mu) / (1 - leverage))[:, None] * points
        return pair(np.sqrt(np.square(scores @ bread).sum(axis=0)))
