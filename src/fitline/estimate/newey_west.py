"""Newey and West's covariance, for errors that follow one another in an unknown way."""

import math
from dataclasses import replace

import numpy as np

from fitline.errors import ModelError
from fitline.estimate.estimate import Estimate
from fitline.estimate.reml import RestrictedLikelihood, neighbours
from fitline.estimate.rows import FittedRows
from fitline.estimate.satterthwaite import Satterthwaite
from fitline.estimate.whitened import Whitened
from fitline.numerics import Array
from fitline.numerics.moments import dense_gram
from fitline.numerics.summaries import add_each
from fitline.numerics.windows import Windows
from fitline.sources.block import as_array

_SHORT_SERIES = 2000  # rows, up to which the correction uses all of Z
_RUN = 1000  # a longer series is represented by runs of this many rows,
_SAMPLE_ROWS = 10_000  # which add up to about this many
_FREQUENCIES = 2048
_MOST_TERMS_IN_FULL = 30  # the covariance of every pair of entries takes terms⁴ numbers


def newey_west(estimate: Estimate, rows: FittedRows, given: int | None) -> tuple[Estimate, Array]:
    """The textbook's meat if the lags are given, and otherwise one corrected for its bias."""
    n = estimate.n
    lags = math.floor(4 * (n / 100) ** (2 / 9) + 1e-12) if given is None else int(given)
    if lags >= n:
        raise ModelError("too_many_lags", lags=lags, rows=n)

    def measure(scores: Array) -> Array:
        """Bartlett's weights are what squaring the moving sums gives."""
        running = np.cumsum(np.pad(scores, ((0, 0), (1, 0))), axis=1)
        return dense_gram(running[:, lags + 1 :] - running[:, : -lags - 1]) / (lags + 1)

    def summarise(block: Whitened) -> tuple[object, ...]:
        scores = block.z * (block.residuals(estimate.solution.theta) / estimate.sigma)
        windows = Windows.of(scores, lags, measure)
        if given is not None:
            return (windows,)
        return windows, neighbours(estimate, block, with_gaps=False), [_runs(block, n)]

    windows, *for_correction = rows.fold_whitened(summarise, add_each)
    estimate = estimate.detailing(lags=lags)
    if given is not None:
        return estimate, windows.padded() * n / estimate.df_residual
    pairs, runs = for_correction
    rho = RestrictedLikelihood(estimate, pairs).maximum().value
    rho = float(np.clip(rho, 1 / n - 1, 1 - 1 / n))  # at 1, the mean's variance has no bound
    return _corrected(estimate, windows.padded(), np.hstack(runs), rho, lags)


def _runs(block: Whitened, n: int) -> Array:
    """Chosen by row number, so that every engine picks the same rows."""
    every = math.ceil(n / _SAMPLE_ROWS)
    return block.z[:, as_array(block.positions) // _RUN % every == 0]


def _corrected(
    estimate: Estimate, meat: Array, z: Array, rho: float, lags: int
) -> tuple[Estimate, Array]:
    """Scale the meat so that it is unbiased if the errors are AR(1), and find its df."""
    short = estimate.n <= _SHORT_SERIES
    true, expected = _short_moments(z, rho, lags) if short else _long_moments(z, rho, lags)
    scaling = _power(true, 0.5) @ _power(expected, -0.5)

    # The meat is a sum over windows, each carrying a share of ZᵀZ = I. Overlap and the errors'
    # memory make neighbouring windows vary together, which multiplies the sum's variance.
    variances, axes = np.linalg.eigh(true)
    root = axes * np.sqrt(variances) * _overlap(variances, lags) ** 0.25 @ axes.T
    evenly = np.eye(len(z))[None] * math.sqrt(2 / estimate.n)
    moments = Satterthwaite(true, root @ (_spread(z, lags) if short else evenly) @ root)

    level = np.eye(len(z))[0] if estimate.constant is None else estimate.constant
    df_of_mean = moments.df(level[None])
    estimate = replace(
        estimate.detailing(rho=rho),
        satterthwaite=moments,
        df_tests=min(float(df_of_mean[0]), estimate.df_residual),
    )
    return estimate, scaling @ meat @ scaling.T


def _short_moments(z: Array, rho: float, lags: int) -> tuple[Array, Array]:
    """Theta's true covariance C = ZᵀVZ, and the meat's exact expectation.

    With B = VZ − ZC/2, the residuals' covariance is V − ZBᵀ − BZᵀ, of which a band is needed.
    """
    spread_out = _times_correlation(z, rho)
    true = z @ spread_out.T
    b = spread_out - true @ z / 2
    band = []
    for lag in range(lags + 1):
        early, late = slice(z.shape[1] - lag), slice(lag, None)
        band.append(rho**lag - (z[:, early] * b[:, late] + b[:, early] * z[:, late]).sum(axis=0))
    return true, _expected_meat(z, band)


def _long_moments(z: Array, rho: float, lags: int) -> tuple[Array, Array]:
    """The same from a sample of Z, in the limit where the residuals are the errors."""
    true = z @ _times_correlation(z, rho).T
    expected = _expected_meat(z, [rho**lag for lag in range(lags + 1)])
    # Back to the whole series, where ZᵀZ = I. A direction that the sample misses is left alone.
    missed = np.eye(len(z)) * 1e-6 * (np.vdot(z, z) or 1)
    whitening = _power(dense_gram(z) + missed, -0.5)
    return whitening @ (true + missed) @ whitening, whitening @ (expected + missed) @ whitening


def _times_correlation(z: Array, rho: float) -> Array:
    """VZ, where V holds rho^|i−j|. Each round doubles how far the two running sums reach."""
    forward, backward, reach = z.copy(), z.copy(), 1
    while reach < z.shape[1] and abs(rho) ** reach > 1e-17:
        forward[:, reach:] += rho**reach * forward[:, :-reach]
        backward[:, :-reach] += rho**reach * backward[:, reach:]
        reach *= 2
    product: Array = forward + backward - z
    return product


def _expected_meat(z: Array, band: list[Array] | list[float]) -> Array:
    """`band[lag]` is the covariance of residuals that lie so far apart."""
    expected: Array = (z * band[0]) @ z.T
    for lag in range(1, len(band)):
        products = (z[:, :-lag] * band[lag]) @ z[:, lag:].T
        expected += (1 - lag / len(band)) * (products + products.T)
    return expected


def _spread(z: Array, lags: int) -> Array:
    """Of the sum of mmᵀ over windows, were each m normal and independent of the others.

    The covariance of m is Q, the window's share of ZᵀZ, so the entries ab and cd of mmᵀ have
    the covariance Q_ac Q_bd + Q_ad Q_bc.
    """
    width, rank = lags + 1, len(z)
    step = min(1 + z.shape[1] // 100, width)  # neighbours are alike, so one can stand for several
    padded = np.pad(z, ((0, 0), (lags, lags)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, width, axis=1)[:, ::step]
    shares: Array = np.einsum("iwt,jwt->wij", windows, windows) * (math.sqrt(step) / width)
    if rank > _MOST_TERMS_IN_FULL:  # the same df for each t, but too many for a joint test
        return math.sqrt(2) * shares
    products = np.tensordot(shares, shares, axes=(0, 0))
    covariance = np.einsum("acbd->abcd", products) + np.einsum("adbc->abcd", products)
    values, vectors = np.linalg.eigh(covariance.reshape(rank * rank, -1))
    kept = values > 1e-12 * values[-1]
    spread: Array = (vectors[:, kept] * np.sqrt(values[kept])).T.reshape(-1, rank, rank)
    return spread


def _overlap(variances: Array, lags: int) -> Array:
    """The sum of squared autocorrelations of the moving sums, from their spectrum.

    Scores with the long-run variance (1 + r) / (1 − r) are taken to be AR(1) with coefficient r.
    """
    r = ((variances - 1) / (variances + 1))[:, None]
    angles = (np.arange(_FREQUENCIES) + 0.5) * (np.pi / _FREQUENCIES)
    fejer = (np.sin((lags + 1) * angles / 2) / np.sin(angles / 2)) ** 2
    spectrum = fejer / (1 - 2 * r * np.cos(angles) + r * r)
    overlap: Array = np.square(spectrum).mean(axis=1) / spectrum.mean(axis=1) ** 2
    return overlap


def _power(matrix: Array, exponent: float) -> Array:
    """Of a symmetric matrix, without the directions that are only rounding."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > 1e-12 * values[-1]
    power: Array = vectors[:, kept] * values[kept] ** exponent @ vectors[:, kept].T
    return power
