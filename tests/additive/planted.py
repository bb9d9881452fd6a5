"""Tables whose true effects are known."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from separatrix import Classifier
from separatrix.model.effects import effects_of

SHOP_EFFECTS = np.random.default_rng(0).normal(0, 0.8, 60)

# Each truth maps a term's columns to its effect on the log odds.
TRUTHS = {
    "lines": {("a",): lambda a: 1.5 * a, ("b",): lambda b: -0.6 * b},
    "steps": {("a",): lambda a: 2.0 * (a > 0.5), ("b",): lambda b: b},
    "waves": {("a",): lambda a: 1.5 * np.sin(2 * a), ("b",): lambda b: 1.5 * np.abs(b)},
    "pairs": {("a",): lambda a: 1.5 * a, ("b", "c"): lambda b, c: 1.5 * b * c, ("d",): lambda d: np.sin(2 * d)},
    "correlated": {("a",): lambda a: 1.2 * a, ("b",): lambda b: np.sin(2 * b)},
    "categories": {("a",): lambda a: a, ("shop",): lambda shop: SHOP_EFFECTS[[int(name[1:]) for name in shop]]},
    "three classes": {("a",): lambda a: 1.2 * a, ("b",): lambda b: 1.2 * np.cos(2 * b)},
    "noise": {},
}


@dataclass
class Planted:
    kind: str
    frame: pl.DataFrame
    model: Classifier

    @classmethod
    @cache
    def train(cls, kind, n, seed):
        """Beside the true terms there are numbers of noise, and a category of noise with a value per nine rows."""
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n, 7))
        if kind == "correlated":
            X[:, :4] = 0.7**0.5 * rng.normal(size=(n, 1)) + 0.3**0.5 * X[:, :4]
        frame = pl.DataFrame(X.round(3), list("abcdefg")).with_columns(
            shop=pl.Series([f"s{at}" for at in rng.integers(60, size=n)]),
            tag=pl.Series([f"t{at}" for at in rng.integers(n // 9, size=n)]),
        )
        score = np.zeros(n) + sum(effect(*frame[list(names)].to_numpy().T) for names, effect in TRUTHS[kind].items())
        score -= score.mean()
        scores = np.column_stack([score, -score, 0 * score] if kind == "three classes" else [0 * score, score])
        return cls(kind, frame, Classifier().fit(frame, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)))

    @property
    def terms(self):
        """The model's terms, by their columns. With three classes they are those of the first."""
        return {tuple(term.columns): term for term in effects_of(self.model.model_, 0).terms}

    def on_rows(self, names):
        return TRUTHS[self.kind][names](*self.frame[list(names)].to_numpy().T)

    def importance(self, names):
        return np.abs(self.on_rows(names) - self.on_rows(names).mean()).mean()

    def covered(self):
        """For each point of each true term that the model has, whether its interval covers the truth."""
        found = []
        for names, effect in TRUTHS[self.kind].items():
            if term := self.terms.get(names):
                cells = np.array([point.value for point in term.points]).reshape(len(term.points), -1)
                truths = effect(*cells.T) - self.on_rows(names).mean()
                found.append(
                    [point.lower <= truth <= point.upper for point, truth in zip(term.points, truths, strict=True)]
                )
        return found
