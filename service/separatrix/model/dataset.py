"""A dataset as one recipe encodes it, in memory."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatrix.errors import TooLarge
from separatrix.features.preprocessor import Examples, Preprocessor
from separatrix.learning.algorithms import SUMMABLE
from separatrix.learning.problem import Problem, Report, ignore_progress
from separatrix.learning.scaling import Role
from separatrix.schema import Integers, Notice
from separatrix.tables.parsing.cells import text_of

USE_PARTS = f"{', '.join(SUMMABLE[:-1])} and {SUMMABLE[-1]} can train on a dataset part by part"


@dataclass(frozen=True, eq=False)
class Prepared:
    preprocessor: Preprocessor
    examples: Examples

    @cached_property
    def problem(self) -> Problem:
        preprocessor, examples = self.preprocessor, self.examples
        return Problem(
            examples.X,
            examples.classes,
            preprocessor.positive_classes,
            labels_of(preprocessor),
            examples.weights,
            roles_of(preprocessor),
        )

    @property
    def warnings(self) -> list[Notice]:
        return self.examples.warnings

    @property
    def nbytes(self) -> int:
        return self.problem.nbytes + 400 * self.problem.d + 4096

    def whole(self, report: Report = ignore_progress) -> "Prepared":
        return self

    def at(self, positions: Integers) -> Examples:
        return self.examples.at(positions)

    def rows_at(self, positions: Integers) -> Integers:
        """Which rows of the dataset these examples are."""
        return self.examples.rows[positions]

    def positions_near(self, rows: Integers) -> Integers:
        """The first example at or after each of these rows of the dataset."""
        return np.searchsorted(self.examples.rows, rows)

    def objection(self, need: str, room: float) -> TooLarge | None:
        """Why one process with so much room cannot train on all of it, if it cannot."""
        return lack_of_room(need, self.problem.nbytes, room)


def labels_of(preprocessor: Preprocessor) -> list[str]:
    return list(map(text_of, preprocessor.classes))


def roles_of(preprocessor: Preprocessor) -> Integers:
    role = Role.SCALE if preprocessor.feature_map.came_sparse else Role.CENTRE_AND_SCALE
    return np.where(preprocessor.feature_map.is_measure, role, Role.LEAVE)


def lack_of_room(need: str, nbytes: int, room: float) -> TooLarge | None:
    # The rows are there twice while they are joined or standardised, and the libraries take their share.
    if (needed := 2 * nbytes + 300e6) <= room:
        return None
    return TooLarge(
        "too_large",
        f"{need} needs all rows on one worker, which takes about {needed / 1e6:,.0f} MB, and a worker has "
        f"{room / 1e6:,.0f} MB. {USE_PARTS}.",
    )
