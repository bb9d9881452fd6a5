"""Compile every loop, or load it from the disk cache, before a request has to wait for it."""

from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from operator import call

import numpy as np
from scipy import sparse

from separatrix.additive.axes import Words
from separatrix.additive.cells import Cells
from separatrix.additive.design import Design
from separatrix.additive.effects import EffectTables
from separatrix.additive.terms import Term
from separatrix.common.writing import Fields, written
from separatrix.datasets.totals import totals_of
from separatrix.features.cell_warnings import check_cells
from separatrix.features.json_matrix import json_matrix
from separatrix.features.readers import Text
from separatrix.features.readers.base import side_by_side
from separatrix.learning.compiled.warming import WARMING_STEPS
from separatrix.learning.hyperplanes import Hyperplanes, decide
from separatrix.learning.parallel import CORES
from separatrix.learning.problem import Problem
from separatrix.model.drift.loops import warm_loops
from separatrix.tables.formats.delimited_lines import warm_splitting
from separatrix.tables.formats.libsvm_lines import warm_scanning
from separatrix.tables.parsing.distinct import warm_numbering

_MOST_PROCESSES = 4  # Each takes a few hundred megabytes.


def warm_prediction() -> None:
    """Compile the loops for prediction. Small predictions run on the event loop, which compiling would block."""
    reader = Text(column="text", values=["word"])
    design = Design({"text": reader}, np.zeros(1), [Term.of(Words(column="text", idf=[1.0]))])
    tables = EffectTables.of(design, np.zeros((1, 2)), np.zeros(1))
    for values in np.zeros(1), np.frombuffer(bytes(8)):  # An array over a request's body is read-only.
        check_cells(values.reshape(1, 1), np.zeros(1), np.zeros(1))
        tables.effects(tables.features(Cells(values.reshape(1, 1), [reader.bags(["word"])])), np.zeros(1, int))
    for X in np.zeros((1, 1)), sparse.csr_array((1, 1)):
        decide(Hyperplanes(np.zeros((1, 2))).scores(X), np.ones(1, np.int32))
    json_matrix(b'{"x": [[0]]}', 1)
    written([Fields.of([b""])], [b"", b""])
    warm_loops()


@cache
def warm_training() -> None:
    for step in [*WARMING_STEPS, warm_splitting, warm_numbering]:
        step()
    side_by_side(iter([np.zeros(1)]), 1, 1)
    warm_scanning()
    for X in np.eye(2), sparse.csr_array(np.eye(2)):
        totals_of(np.zeros(2), 2.0, Problem.of(X, [0, 1]))


def fill_disk_cache() -> None:
    """Compile every loop in several processes, since numba compiles on one thread at a time."""
    with ProcessPoolExecutor(min(CORES, _MOST_PROCESSES), get_context("spawn")) as pool:
        list(pool.map(call, [*WARMING_STEPS, warm_prediction]))
    # This pass compiles what is left, including any entry that one process overwrote in another's index.
    warm_prediction()
    warm_training()
