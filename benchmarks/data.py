"""Data to measure on. The generators return X and y."""

import os
from pathlib import Path

import numpy as np
from scipy import sparse


def labelled(X, classes=2, wrong=0.05):
    """Labels from random hyperplanes, with a share of them changed."""
    rng = np.random.default_rng(1)
    y = (X @ rng.normal(size=(X.shape[1], classes))).argmax(axis=1)
    return X, np.where(rng.random(len(y)) < wrong, (y + rng.integers(1, classes, len(y))) % classes, y)


def gaussian(n, d, classes=2, wrong=0.05):
    return labelled(np.random.default_rng(0).normal(size=(n, d)), classes, wrong)


def scattered(n, d, per_row):
    """One value in each of `per_row` bands of columns."""
    rng, band = np.random.default_rng(0), d // per_row
    columns = (rng.integers(band, size=(n, per_row)) + band * np.arange(per_row)).astype(np.int32).ravel()
    starts = np.arange(0, n * per_row + 1, per_row, dtype=np.int32)
    return labelled(sparse.csr_array((rng.uniform(0.1, 1, n * per_row).round(3), columns, starts), shape=(n, d)))


def real(name):
    """The path of a public file, if it is in the folder that DATA names."""
    path = Path(os.environ.get("DATA", "")) / name
    return path if path.exists() else None


def sonar():
    """UCI's sonar.all-data if it is in the folder that DATA names. Else 208 × 60 rows as narrowly separable."""
    if path := real("sonar.all-data"):
        cells = np.loadtxt(path, delimiter=",", dtype=str)
        return cells[:, :-1].astype(float), (cells[:, -1] == "R").astype(int)
    rng = np.random.default_rng(0)
    spread = np.geomspace(0.2, 0.001, 60)
    Z, rotation = rng.normal(size=(208, 60)), np.linalg.qr(rng.normal(size=(60, 60)))[0]
    y = (Z @ rng.normal(size=60) > 0).astype(int)
    order = np.argsort(y, kind="stable")
    return (0.3 + (Z * spread) @ rotation).round(4)[order], y[order]
