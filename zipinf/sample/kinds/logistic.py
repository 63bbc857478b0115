"""The likelihood of logistic regression, for single events and for successes among trials."""

from dataclasses import dataclass

import numpy as np
import scipy

from zipinf.checks import Array
from zipinf.sample.kinds.base import Likelihood


@dataclass(frozen=True)
class Logistic(Likelihood):
    """With a = η + offset, a row's loss is trials × log(1 + exp(a)) - successes × a."""

    successes: Array
    trials: Array | float = 1.0
    offset: Array | None = None

    def _log_odds(self, eta: Array) -> Array:
        return eta if self.offset is None else eta + self.offset

    def start(self, weights: Array) -> Array:
        share = self.successes @ weights / np.sum(self.trials * weights)
        log_odds = scipy.special.logit(np.clip(share, 1e-12, 1 - 1e-12))
        if self.offset is not None:
            log_odds -= np.average(self.offset, weights=weights)
        return np.array([log_odds])

    def loss(self, eta: Array, weights: Array) -> float:
        a = self._log_odds(eta[0])
        softplus = np.log1p(np.exp(-np.abs(a))) + np.maximum(a, 0)
        return float((self.trials * softplus - self.successes * a) @ weights)

    def gradient(self, eta: Array, weights: Array) -> Array:
        """failures - trials / (1 + exp(a)), in place, as the fits spend most of their time here."""
        work = self._log_odds(eta)
        with np.errstate(over="ignore"):
            np.exp(work, out=work)
        work += 1
        np.divide(weights * self.trials, work, out=work)
        return np.subtract(weights * (self.trials - self.successes), work, out=work)

    def curvatures(self, eta: Array, weights: Array) -> Array:
        odds = np.exp(-np.abs(self._log_odds(eta)))
        return self.trials * weights * odds / (1 + odds) ** 2

    def predictions(self, eta: Array) -> Array:
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(-eta[..., 0, :]))
