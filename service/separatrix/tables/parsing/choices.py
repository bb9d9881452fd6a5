"""Cells that hold several choices, as a form writes the boxes that were ticked: Chat;Email or 1,3."""

import re
from collections import Counter
from collections.abc import Sequence

_SEPARATORS = ";|,\n"
PAIR_OR_DECIMAL = r"^[0-9]+(?:,[0-9]+)?$"
_ONLY_DECIMAL = re.compile(r"(?m)^(?:-[0-9]+,|(?:0|[1-9][0-9]*),0)[0-9]*$")
_MOST_CHOICES = 300


def split_choices(text: str, separator: str) -> list[str]:
    """Split a cell, which may be a list as a program prints one. A semicolon always separates, as it joins JSON lists.

    >>> split_choices("a, b;c,", ","), split_choices("['a', 'b c']", ",")
    (['a', 'b', 'c'], ['a', 'b c'])
    """
    is_list = text[:1] + text[-1:] in ("[]", "{}")
    items = (text[1:-1] if is_list else text).replace(";", separator).split(separator)
    return [choice for item in items if (choice := item.strip().strip("'\"" if is_list else ""))]


def separator_of(texts: Sequence[str]) -> str:
    """Return the first separator that a fair share of the cells have, since a choice may itself have a comma."""
    counts = list(map("".join(texts).count, _SEPARATORS))
    return next(each for each, count in zip(_SEPARATORS, counts, strict=True) if 5 * count >= max(counts))


def are_choices(texts: Sequence[str]) -> bool:
    """Return whether the cells combine a few recurring items, which have no set place as in `Paris, France`."""
    separator = separator_of(texts)
    if separator not in "".join(texts) or (separator == "," and _ONLY_DECIMAL.search("\n".join(texts[:200]))):
        return False
    cells = {text: items for text in set(texts) if (items := split_choices(text, separator))}
    several = [items for items in cells.values() if len(items) > 1]
    if not several or 50 * sum(len(set(items)) < len(items) for items in several) > len(several):
        return False
    rows = Counter(item for text in texts for item in cells.get(text, ()))
    common = {item for item, count in rows.items() if count > 1}
    later = {item for items in several for item in items[1:]}
    free = later & {items[0] for items in cells.values()}
    if all(re.fullmatch(r"\W*[0-9]+(?:,[0-9]+|(?:,[0-9]{2,3})+(?:\.[0-9]+)?)?\W*", text) for text in cells):
        # Decimals would soon show a 2,2, a 3,1 or an ending that is never a whole number, and so would thousands.
        is_ordered = all(items == sorted(items, key=lambda item: (len(item), item)) for items in several)
        if len(several) < (5 if is_ordered else 12) or len(later) < 3 or len(later - free) > is_ordered:
            return False
    recur = 5 * sum(rows[item] for item in common) >= 4 * rows.total() and len(common) < min(len(cells), _MOST_CHOICES)
    return recur and 3 * len(free & common) >= len(common)
