"""Multinomial logistic regression with soft targets and logit offsets, and temperature scaling.

scikit-learn's `LogisticRegression` accepts neither soft targets nor offsets.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.sparse import csr_array
from scipy.special import log_softmax

from providers.base import Array

BIAS_INVERSE_REGULARIZATION = 10.0
LBFGS_OPTIONS = {"maxiter": 80, "ftol": 1e-5, "maxcor": 6}
FOLD_COUNT = 4
TEMPERATURE_PRIOR_STRENGTH = 4.0
"""The penalty on the squared log-ratio between the fitted inverse temperature and its prior value."""
MAX_TEMPERATURE_LOG_RATIO = 2


@dataclass(frozen=True)
class RegressionProblem:
    """The data of an L2-regularized multinomial logistic regression.

    Its coefficients form one array of shape (1 + dense features + sparse features, meanings), with the bias in row 0.
    """

    dense_features: Array
    """(examples, dense features)"""
    sparse_features: csr_array
    """(examples, sparse features)"""
    targets: Array
    """(examples, meanings): the probability of each meaning."""
    sample_weights: Array
    """(examples,)"""
    logit_offsets: Array
    """(examples, meanings): fixed logits, to which those from the coefficients are added."""

    def select_rows(self, rows: Array) -> Self:
        """Return the problem for only the examples at the indices `rows`."""
        return type(self)(
            dense_features=self.dense_features[rows],
            sparse_features=self.sparse_features[rows],
            targets=self.targets[rows],
            sample_weights=self.sample_weights[rows],
            logit_offsets=self.logit_offsets[rows],
        )

    def split_coefficients(self, coefficients: Array) -> list[Array]:
        """Split `coefficients` into the bias row, the dense features' rows and the sparse features' rows."""
        dense_end = 1 + self.dense_features.shape[1]
        return np.split(coefficients.astype(np.float32), [1, dense_end])

    def compute_logits(self, coefficients: Array) -> Array:
        """Return the logits that `coefficients` give, in an array of shape (examples, meanings)."""
        bias, dense_coefficients, sparse_coefficients = self.split_coefficients(coefficients)
        dense_logits = self.dense_features @ dense_coefficients
        sparse_logits = self.sparse_features @ sparse_coefficients
        return bias + dense_logits + sparse_logits + self.logit_offsets

    def fit_coefficients(self, inverse_regularization: float) -> Array:
        """Return the coefficients that minimize the weighted cross-entropy plus an L2 penalty, found by L-BFGS.

        `inverse_regularization` is the inverse of the penalty's strength, like scikit-learn's `C`.
        """
        coefficient_count = 1 + self.dense_features.shape[1] + self.sparse_features.shape[1]
        shape = (coefficient_count, self.targets.shape[1])
        penalties = np.full((coefficient_count, 1), 1 / inverse_regularization)
        penalties[0] = 1 / BIAS_INVERSE_REGULARIZATION
        transposed_sparse_features = self.sparse_features.T

        def compute_loss_and_gradient(flat_coefficients: Array) -> tuple[float, Array]:
            coefficients = flat_coefficients.reshape(shape)
            log_probabilities = log_softmax(self.compute_logits(coefficients), axis=1)
            log_likelihood = self.sample_weights @ (self.targets * log_probabilities).sum(axis=1)
            penalty = (penalties * coefficients**2).sum() / 2

            residuals = np.exp(log_probabilities) - self.targets  # (examples, meanings)
            residuals = (residuals * self.sample_weights[:, None]).astype(np.float32)
            bias_gradient = residuals.sum(axis=0)
            dense_gradient = (residuals.T @ self.dense_features).T
            sparse_gradient = transposed_sparse_features @ residuals
            gradient = np.vstack([bias_gradient, dense_gradient, sparse_gradient]) + penalties * coefficients
            return penalty - log_likelihood, gradient.ravel()

        initial_guess = np.zeros(shape).ravel()
        result = minimize(compute_loss_and_gradient, initial_guess, jac=True, method="L-BFGS-B", options=LBFGS_OPTIONS)
        return result.x.reshape(shape)

    def compute_out_of_fold_logits(self, inverse_regularization: float, rows: Array) -> Array:
        """Return the logits of the examples at `rows`, by stratified cross-validation over those examples.

        The examples outside `rows` are in the training part of every fold.
        """
        logits = np.zeros(self.targets.shape)
        all_rows = np.arange(len(logits))
        meaning_columns = self.targets[rows].argmax(axis=1)
        rows_by_meaning = rows[np.argsort(meaning_columns, kind="stable")]
        for fold in range(FOLD_COUNT):
            held_out_rows = rows_by_meaning[fold::FOLD_COUNT]
            if len(held_out_rows):
                training_rows = np.setdiff1d(all_rows, held_out_rows)
                coefficients = self.select_rows(training_rows).fit_coefficients(inverse_regularization)
                logits[held_out_rows] = self.select_rows(held_out_rows).compute_logits(coefficients)
        return logits[rows]


def fit_inverse_temperature(logits: Array, targets: Array, prior_value: float) -> float:
    """Return the factor on `logits` that calibrates them against `targets` (temperature scaling).

    Both arrays have the shape (examples, meanings). The result is a maximum a posteriori estimate, so with few examples
    it stays near `prior_value`.
    """

    def compute_loss(log_ratio: float) -> float:
        log_probabilities = log_softmax(logits * prior_value * np.exp(log_ratio), axis=1)
        return TEMPERATURE_PRIOR_STRENGTH * log_ratio**2 - (targets * log_probabilities).sum()

    bounds = (-MAX_TEMPERATURE_LOG_RATIO, MAX_TEMPERATURE_LOG_RATIO)
    best_log_ratio = minimize_scalar(compute_loss, bounds=bounds, method="bounded").x
    return float(prior_value * np.exp(best_log_ratio))
