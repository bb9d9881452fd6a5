"""Data to measure on. The generators return X and y."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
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


def mixed(n):
    """A frame of 8 numbers and 12 categories, whose labels depend on curves and on pairs of columns."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(n, 8)).round(2)
    codes = rng.integers(0, [2, 3, 4, 5] * 3, size=(n, 12))
    frame = pd.DataFrame(numbers, columns=[f"amount_{j}" for j in range(8)])
    for j in range(12):
        frame[f"plan_{j}"] = np.array(["basic", "silver", "gold", "family", "student"])[codes[:, j]]
    curves = np.sin(2 * numbers).sum(axis=1)
    pairs = (numbers[:, :4] * numbers[:, 4:]).sum(axis=1) + numbers[:, 0] * (codes[:, 1] - 1)
    return frame, np.where(curves + pairs + codes[:, 0] + rng.logistic(size=n) > 0.5, "yes", "no")


def messages(n):
    """Texts of 15 words, drawn from 20,000 by Zipf's law."""
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, 20_001)
    words = rng.choice(20_000, size=(n, 15), p=shares / shares.sum())
    texts = [" ".join(f"word{word}" for word in row).capitalize() + "!" for row in words]
    return pd.DataFrame({"message": texts}), np.where(rng.normal(size=20_000)[words].sum(axis=1) > 2, "spam", "ham")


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
