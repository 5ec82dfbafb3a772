"""Statistics over the seeds of a learner. None assumes a distribution."""

import numpy as np
import scipy  # which loads its parts on first use
from numpy.typing import NDArray


def good_from(good: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The first place on the last axis from which all are good. Its length, if the last is bad."""
    at_the_end = np.logical_and.accumulate(good[..., ::-1], axis=-1).sum(axis=-1)
    return np.asarray(good.shape[-1] - at_the_end)


def sign_test(wins: int, trials: int) -> float:
    """The one-sided p-value: the chance that a fair coin wins at least so often."""
    return float(scipy.special.bdtrc(wins - 1, trials, 0.5))


def median_rank(count: int, miss: float) -> int:
    """The k for which the k-th least and k-th greatest of `count` values enclose the true median,
    but for a chance of `miss`. It is 0 if there are too few values."""
    return int(scipy.stats.binom.ppf(miss / 2, count, 0.5))
