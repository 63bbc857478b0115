"""Functions of symmetric matrices, or of stacks of them."""

import numpy as np

from zipinf.checks import Array


def inverse_root(matrices: Array, floor: float = 1e-12) -> Array:
    """The symmetric inverse square root, leaving out eigenvalues below the floor."""
    values, vectors = np.linalg.eigh(matrices)
    return vectors / np.sqrt(np.where(values > floor, values, np.inf))[..., None, :] @ vectors.mT


def positive_part(matrices: Array) -> Array:
    """Symmetric matrices with their negative eigenvalues set to 0."""
    values, vectors = np.linalg.eigh(matrices)
    return vectors * np.maximum(values, 0)[..., None, :] @ vectors.mT
