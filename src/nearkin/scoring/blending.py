"""Choosing a few of many held-out predictions whose mean has the least squared error."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

PICKS = 12


def error_products(errors: NDArray[np.float32], lots: NDArray[np.intp]) -> Floats:
    """From errors[row, output, candidate], sum each pair of candidates' products in each lot."""
    candidates = errors.shape[2]
    tables = [errors[lots == lot].reshape(-1, candidates) for lot in range(lots.max() + 1)]
    return np.array([table.T @ table for table in tables], np.float64)


def choose_shares(products: Floats, picks: int = PICKS) -> Floats:
    """Return shares[problem, candidate] by greedy selection with repeats (Caruana et al. 2004)."""
    problems = np.arange(len(products))
    counts = np.zeros(products.shape[:2])
    costs = np.diagonal(products, axis1=1, axis2=2).copy()
    for _ in range(picks):
        best = costs.argmin(axis=1)
        counts[problems, best] += 1
        costs += 2 * products[problems, best]
    return counts / picks
