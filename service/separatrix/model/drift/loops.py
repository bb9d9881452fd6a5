"""The compiled loops that count a batch's cells into bins, and compare the counts with those of training.

A *gauge* is one histogram. Its bins come first, then one for unknown categories, and last one for empty cells.
"""

import math

import numpy as np

from separatrix.common.schema import Floats, Integers
from separatrix.jit import compiled, inline

MOST_EDGES = 16
RARE_GROUPS = 8
BINS = 32
EMPTY = BINS - 1
UNSEEN = EMPTY - 1
RARE = UNSEEN - RARE_GROUPS  # The groups of rare categories start here.


@compiled
def count_cells(
    values: Floats, rows: Integers, plan: Integers, edges: Floats, lookup: Integers, counts: Floats
) -> None:
    """Count these rows. Each line of `plan` has a gauge, its column, its last edge, and where its `lookup` starts.

    A gauge's counts are followed by the sums of how far its values lie below its first edge, and above its last.
    """
    for i in rows:
        for p in range(len(plan)):
            g = np.uint64(plan[p, 0])  # An unsigned index needs no test for counting from the end.
            cell = values[np.uint64(i), np.uint64(plan[p, 1])]
            if np.isnan(cell):
                at = EMPTY
            elif plan[p, 3] >= 0:
                at = lookup[plan[p, 3] + 1 + int(cell)]
            else:
                at = 0
                for e in range(MOST_EDGES):
                    at += cell >= edges[g, e]
                if at == 0:
                    counts[g, BINS] += edges[g, 0] - cell
                elif at > plan[p, 2]:
                    counts[g, BINS + 1] += cell - edges[g, plan[p, 2]]
            counts[g, np.uint64(at)] += 1


@compiled
def gather(ends: Integers, indices: Integers, data: Floats, rows: Integers, places: Integers, dense: Floats) -> None:
    """Copy these rows of a CSR matrix to `dense`, with each column at its place. A place of −1 leaves it out."""
    for at, i in enumerate(rows):
        for stored in range(ends[i], ends[i + 1]):
            place = places[indices[stored]]
            if place >= 0:
                dense[at, place] = data[stored]


@compiled
def count_words(
    ends: Integers, words: Integers, rows: Integers, gauges: Integers, known: Floats, counts: Floats
) -> None:
    """Add each row's count of the words in `gauges` to `known`, and count the rows of each word that has a gauge."""
    for at, i in enumerate(rows):
        found = 0
        for stored in range(ends[i], ends[i + 1]):
            if words[stored] < len(gauges):
                found += 1
                g = gauges[words[stored]]
                if g >= 0:
                    counts[g, 1] += 1
        known[at] += found


@compiled
def compare(
    counts: Floats,
    n: float,
    m: float,
    shares: Floats,
    costs: Floats,
    facts: Floats,
    wants_all: bool,
    spare: Floats,
    moves: Floats,
) -> bool:
    """Find how far each gauge's change moves a score, and return whether any change is beyond chance.

    The batch is worth `n` rows, and the training `shares` are worth `m`. Each line of `facts` has the G statistic that
    chance stays below, whether the bins are in order, and the cost of a unit below the first edge and above the last.
    A line of `moves` gets the mean cost of turning the shares into the batch's, and whether that is beyond chance.
    A gauge whose change is within chance is passed over, unless the caller `wants_all`.
    """
    is_any = False
    for g in range(len(shares)):
        total = 0.0
        for b in range(BINS):
            total += counts[g, b]
        statistic = 0.0
        for b in range(BINS):
            p = spare[0, b] = shares[g, b]
            q = spare[1, b] = counts[g, b] / total
            if p != q:
                pooled = (m * p + n * q) / (m + n)
                statistic += m * _divergence(p, pooled) + n * _divergence(q, pooled)
        is_changed = 2 * statistic > facts[g, 0]
        if not (is_changed or wants_all):
            continue
        move = _in_order(spare, costs[g]) if facts[g, 1] else 0.0
        move += _in_proportion(spare, costs[g])
        for side in range(2):
            if facts[g, 2 + side]:
                move += facts[g, 2 + side] * counts[g, BINS + side] / total
        moves[g, 0] = move
        moves[g, 1] = is_changed
        is_any |= is_changed
    return is_any


@inline
def _divergence(share: float, pooled: float) -> float:
    return share * math.log(share / pooled) if share > 0 else 0.0


@inline
def _in_order(shares: Floats, costs: Floats) -> float:
    """Move each quantile of the written cells to the same quantile of the batch, and take them out of `shares`."""
    before = 1 - shares[0, EMPTY]
    after = 1 - shares[1, EMPTY]
    both = min(before, after)
    if both < 1e-12:
        return 0.0
    cost = 0.0
    b = -1
    wanted = 0.0
    for a in range(MOST_EDGES + 1):
        left = shares[0, a] * both / before
        while left > 1e-12 and (wanted > 0 or b < MOST_EDGES):
            if wanted <= 0:
                b += 1
                wanted = shares[1, b] * both / after
            moved = min(left, wanted)
            cost += moved * costs[a, b]
            left -= moved
            wanted -= moved
    for a in range(MOST_EDGES + 1):
        shares[0, a] *= 1 - both / before
        shares[1, a] *= 1 - both / after
    return cost


@inline
def _in_proportion(shares: Floats, costs: Floats) -> float:
    """Move what each bin has lost to the bins that have gained, in proportion to their gains."""
    cost = 0.0
    moved = 0.0
    for a in range(BINS):
        lost = shares[0, a] - shares[1, a]
        if lost > 1e-12:
            moved += lost
            for b in range(BINS):
                cost += lost * max(shares[1, b] - shares[0, b], 0.0) * costs[a, b]
    return cost / moved if moved else 0.0


def warm_loops() -> None:
    """Call each loop with nothing to do, and with the types that a request gives it."""
    none = np.empty(0, np.int64)
    table = np.empty((0, 0))
    for values in np.zeros(1), np.frombuffer(bytes(8)):  # An array over a request's body is read-only.
        count_cells(values.reshape(1, 1), none, none.reshape(0, 4), table, none, table)
    for indices in none, none.astype(np.int32):
        gather(indices, indices, np.empty(0), none, none.astype(np.int16), table)
    count_words(none, none.astype(np.int32), none, none, np.empty(0), table)
    compare(table, 1.0, 1.0, table, np.empty((0, 0, 0)), table, False, table, table)
