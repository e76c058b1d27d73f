"""References too plain to be wrong. They share no code with the package."""

import numpy as np
from scipy.spatial.distance import cdist


def distance_table(rows, queries, metric="euclidean", p=2.0):
    rows, queries = np.asarray(rows, float), np.asarray(queries, float)
    if metric == "cosine":
        lengths = np.sqrt(np.outer((queries**2).sum(1), (rows**2).sum(1)))
        return np.clip(1 - (queries @ rows.T) / np.where(lengths > 0, lengths, np.inf), 0, 2)
    if metric == "inner_product":
        return -queries @ rows.T
    if metric == "minkowski":
        return (np.abs(queries[:, None] - rows) ** p).sum(axis=2) ** (1 / p)
    return cdist(queries, rows, {"manhattan": "cityblock"}.get(metric, metric))


def table_in_lanes(rows, queries, metric):
    """The documented order of summation, digit for digit."""
    lanes = [0.0] * 8
    for column in range(rows.shape[1]):
        gaps = np.abs(queries[:, column, None] - rows[:, column])
        lanes[column % 8] += gaps * gaps if metric == "euclidean" else gaps
    return np.sqrt(sum(lanes)) if metric == "euclidean" else sum(lanes)


def nearest(rows, queries, k, metric="euclidean", p=2.0):
    table = distance_table(rows, queries, metric, p)
    order = np.argsort(table, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(table, order, axis=1), order


def shares(distances, k):
    """Each row's share of a place in one query's vote: rows tied for the last place split it."""
    last = np.sort(distances)[k - 1]
    nearer, tied = distances < last, distances == last
    return nearer + tied * (k - nearer.sum()) / tied.sum()
