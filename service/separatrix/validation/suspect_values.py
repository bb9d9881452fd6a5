"""Finds numbers so far from the rest of their column that they are probably typing errors or missing-value codes."""

import re

import numpy as np

from separatrix.common.errors import quoted
from separatrix.common.schema import Floats, Integers, Notice
from separatrix.features.feature_map import FeatureMap
from separatrix.features.ranges import FEWEST_VALUES
from separatrix.features.readers import Date, Number, Quantity

_CODE = re.compile(r"-[1789]|-?(9+[6789]|777+|888+)(\.9+)?|-?3276[78]|65535|-?214748364[78]")
_MOST_AT_ONE_END = 3
_MOST_NAMED = 10
_REAL_DAYS = (-354_285, 2_567_655)  # Programs write a date before the year 1000 or after 9000 for "none".
_STRAY_GAP = 8  # An outlier's gap from the other values is over this many times their reach from their median.


def suspect_warnings(feature_map: FeatureMap, cells: Floats) -> list[Notice]:
    """Warn about outliers in each column's sampled cells, and among its extremes over all rows."""
    found = []
    for reader, column in zip(feature_map.readers, cells.T, strict=True):
        if isinstance(reader, Number | Quantity) and (extent := feature_map.ranges.get(reader.column)):
            values = column[~np.isnan(column)]
            unsampled = [end for end in (extent.low, extent.high) if end not in values]
            if suspects := _suspects(np.append(values, unsampled)):
                found.append(f"{quoted(reader.column)} has {' and '.join(map(_written, suspects))}")
        elif isinstance(reader, Date) and (extent := feature_map.ranges.get(reader.column)):
            ends = (end for end in (extent.low, extent.high) if not _REAL_DAYS[0] <= end < _REAL_DAYS[1])
            found += (f"{quoted(reader.column)} has {reader.describe(end)}" for end in ends)
    if not found:
        return []
    message = (
        f"Some numbers lie far from the rest of their column: {'; '.join(found[:_MOST_NAMED])}"
        f"{'; …' if len(found) > _MOST_NAMED else '.'} "
        'If one is a slip or a code for "unknown", name it in missing_values, and it is read as an empty cell.'
    )
    return [Notice(code="suspect_values", message=message)]


def _suspects(values: Floats) -> list[float]:
    """Return the suspect values. Zero is never suspect, since many columns are zero wherever they do not apply."""
    distinct, counts = np.unique(values, return_counts=True)
    lowest = _set_apart(distinct[::-1], counts[::-1])
    if not lowest and _is_negative_code(distinct, counts):
        lowest = distinct[:1].tolist()
    return sorted(value for value in [*lowest, *_set_apart(distinct, counts)] if value)


def _set_apart(distinct: Floats, counts: Integers) -> list[float]:
    """Return the last few of `distinct`, which ascends or descends, if a wide gap separates them from the rest."""
    for kept in range(max(2, len(distinct) - _MOST_AT_ONE_END), len(distinct)):
        lower, middle, upper = (_quantile(distinct[:kept], share) for share in (0.25, 0.5, 0.75))
        last, first_apart = distinct[kept - 1 : kept + 1].tolist()
        reach = abs(last - middle)
        quartile = min(abs(upper - middle), abs(middle - lower))
        gap = abs(first_apart - last)
        if not quartile or gap <= reach or counts[:kept].sum() - counts[:kept].max() < FEWEST_VALUES:
            continue
        if gap <= abs(last - distinct[kept - 2]):
            continue  # It is the next step of a scale, as -1 is after 1 and 0.
        if kept < len(distinct) - 1 and counts[kept:].sum() > counts.sum() / 5:
            continue  # Several common values are the steps of a scale, such as the powers of ten.
        # Wide gaps are natural in a heavy tail, which reaches many times further than the quartiles do.
        needed = reach * max(_STRAY_GAP, reach / quartile)
        if counts[kept] > 1 and _CODE.fullmatch(_written(first_apart)):
            needed /= _STRAY_GAP
        if gap > needed:
            return list(map(float, distinct[kept:]))
    return []


def _is_negative_code(distinct: Floats, counts: Integers) -> bool:
    """Return whether a code such as -1 recurs as the only negative value, and is not the next step of a scale."""
    if len(distinct) < 10 or not distinct[0] < 0 <= distinct[1] or counts[0] < 3:
        return False
    is_next_step = distinct[:3].tolist() == [-1, 0, 1] and counts[0] <= 2 * counts[1]
    return bool(_CODE.fullmatch(_written(distinct[0]))) and not is_next_step


def _quantile(ordered: Floats, share: float) -> float:
    """Return a quantile of values that are already sorted. np.quantile would sort them again."""
    at, fraction = divmod(share * (len(ordered) - 1), 1)
    return float(ordered[int(at)] * (1 - fraction) + ordered[int(at) + 1] * fraction)


def _written(value: float) -> str:
    return str(float(value)).removesuffix(".0")
