"""95% intervals from a seeded cluster bootstrap.

Resampling ten passes only ever gives ten passes, so the textbook bootstrap reports 1 to 1, and it runs
narrow on small or skewed samples. Means therefore use the Bayesian bootstrap (Rubin 1981), which gives
each cluster an exponential weight, with two additions:

- every replicate holds one extra cluster, at the lowest or the highest value seen. On pass/fail data this
  is the mid-p binomial interval;
- n clusters miss a kind that makes up 1 - 0.05^(1/n) of the population one time in twenty (the "rule of
  three"), so the interval leaves room for that share lying at either end of the scale.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Scale = tuple[float | Floats, float | Floats]

ALPHA = 0.05
REPLICATES = 1000
CLUSTERS_AT_ONCE = 2048


class Interval(NamedTuple):
    """An estimate and its 95% interval. NaN where there is nothing to estimate from."""

    value: float
    low: float
    high: float


UNKNOWN = Interval(np.nan, np.nan, np.nan)


def mean_interval(
    values: ArrayLike,
    *,
    seed: int,
    clusters: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    scale: Scale | None = (0.0, 1.0),
) -> Interval:
    """The mean of the values that are not NaN, whatever their order. `scale` is None if they have no bounds.

    Rows that share a label in `clusters` are resampled together.
    """
    means, sizes = cluster_means(values, clusters, weights)
    order = np.lexsort((sizes, means))
    return mean_intervals(means[order, None], seed=seed, weights=sizes[order], scale=scale)[0]


def mean_intervals(
    columns: Floats, *, seed: int, weights: Floats | None = None, scale: Scale | None = (0.0, 1.0)
) -> list[Interval]:
    """`mean_interval` for each column of a matrix with one row per cluster, on shared replicates."""
    if not len(columns):
        return [UNKNOWN] * columns.shape[1]
    sizes = ~np.isnan(columns) * (1.0 if weights is None else weights[:, None])
    totals = np.nan_to_num(columns) * sizes
    extremes = np.fmin.reduce(columns), np.fmax.reduce(columns)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = totals.sum(axis=0) / sizes.sum(axis=0)
        low, high = percentiles(replicate_means(totals, sizes, extremes, seed))
        if scale is not None:
            unseen = 1 - ALPHA ** ((sizes**2).sum(axis=0) / sizes.sum(axis=0) ** 2)  # Kish's effective n
            low = np.minimum(low, means + unseen * (scale[0] - means))
            high = np.maximum(high, means + unseen * (scale[1] - means))
    return [Interval(*map(float, row)) for row in zip(means, low, high, strict=True)]


def corrected_mean(judged: Floats, errors: Floats, labelled: Floats, *, seed: int) -> Interval:
    """Prediction-powered inference (Angelopoulos et al. 2023): the judge's mean plus its mean error.

    Per item: `judged` is the judge's score, `labelled` the share of its requirements that have a label,
    and `errors` the mean of label minus verdict over those. Both terms share each replicate's item weights,
    since the labelled items are among the judged ones.
    """
    if not labelled.any():
        return UNKNOWN
    sizes = np.column_stack([np.ones_like(judged), labelled])
    totals = np.column_stack([judged, np.nan_to_num(errors)]) * sizes
    # The extra cluster is one more labelled item, of average size, on which the judge errs either way.
    error = labelled[labelled > 0].mean() * labelled.sum() / (labelled**2).sum()
    extremes = np.array([judged.mean(), -error]), np.array([judged.mean(), error])
    value = (totals.sum(axis=0) / sizes.sum(axis=0)).sum()
    low, high = percentiles(replicate_means(totals, sizes, extremes, seed).sum(axis=1))
    return Interval(*np.clip([value, low, high], 0, 1).tolist())


def summarize(value: float, replicates: Floats) -> Interval:
    """A value with the middle 95% of the replicates on which the statistic is defined."""
    defined = replicates[np.isfinite(replicates)]
    if np.isnan(value) or not len(defined):
        return Interval(float(value), np.nan, np.nan)
    low, high = percentiles(defined)
    return Interval(float(value), float(min(low, value)), float(max(high, value)))


def percentiles(replicates: Floats) -> Floats:
    return np.quantile(replicates, [ALPHA / 2, 1 - ALPHA / 2], axis=0)


def cluster_means(
    values: ArrayLike, clusters: ArrayLike | None, weights: ArrayLike | None = None
) -> tuple[Floats, Floats]:
    """Each cluster's mean and total weight, over the values that are not NaN."""
    rows = np.asarray(values, dtype=float)
    sizes = np.ones_like(rows) if weights is None else np.asarray(weights, dtype=float)
    known = ~np.isnan(rows) & (sizes > 0)
    rows, sizes = rows[known], sizes[known]
    if clusters is None:
        return rows, sizes
    _, cluster = np.unique(np.asarray(clusters)[known], return_inverse=True)
    totals = np.bincount(cluster, sizes).astype(float)
    return np.bincount(cluster, rows * sizes) / totals, totals


def replicate_sums(columns: Floats, random: np.random.Generator) -> Floats:
    """Each column's sum under each replicate's exponential row weights, in bounded memory."""
    sums = np.zeros((REPLICATES, columns.shape[1]))
    for start in range(0, len(columns), CLUSTERS_AT_ONCE):
        block = columns[start : start + CLUSTERS_AT_ONCE]
        sums += random.standard_exponential((REPLICATES, len(block))) @ block
    return sums


def replicate_means(totals: Floats, sizes: Floats, extremes: tuple[Floats, Floats], seed: int) -> Floats:
    random = np.random.default_rng(seed)
    total, size = np.hsplit(replicate_sums(np.hstack([totals, sizes]), random), 2)
    typical_size = (sizes**2).sum(axis=0) / sizes.sum(axis=0)
    extra_size = random.standard_exponential((REPLICATES, 1)) * typical_size
    extra_value = np.where(np.arange(REPLICATES)[:, None] % 2, *extremes)
    means: Floats = (total + extra_size * extra_value) / (size + extra_size)
    return means
