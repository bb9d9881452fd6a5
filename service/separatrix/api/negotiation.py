"""The request headers that say what kind of answer is wanted: Accept (RFC 9110) and Prefer (RFC 7240)."""

import re
from collections.abc import Sequence
from functools import lru_cache

from fastapi import Request

_QUALITY = re.compile(r";\s*q\s*=\s*([01](?:\.\d*)?)")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"')


def _joined(request: Request, name: bytes) -> bytes:
    """Join the values of a repeated header with commas, which HTTP treats as equivalent."""
    return b",".join([value for given, value in request.scope["headers"] if given == name])


def accepted_type(request: Request, offers: tuple[str, ...]) -> str:
    """Return the offer that the Accept header ranks highest, or the first offer if it accepts none."""
    return _best(_joined(request, b"accept"), offers)


@lru_cache(256)
def _best(accept: bytes, offers: Sequence[str]) -> str:
    """
    >>> [_best(accept, ("a/b", "c/d")) for accept in (b"a/b, c/d;q=0", b"*/*, c/d", b"c/*;q=0.5, */*;q=0.1", b"")]
    ['a/b', 'c/d', 'c/d', 'a/b']
    """
    qualities = {}
    for member in accept.decode("latin-1").lower().split(","):
        quality = _QUALITY.search(member)
        qualities[member.partition(";")[0].strip()] = float(quality[1]) if quality else 1.0

    def rank(offer: str) -> tuple[float, int]:
        """Return an offer's quality, from the most specific matching range, and that specificity to break ties."""
        ranges = [offer, f"{offer.partition('/')[0]}/*", "*/*"]
        for vagueness, media_range in enumerate(ranges):
            if media_range in qualities:
                return qualities[media_range], -vagueness
        return 0.0, 0

    best = max(offers, key=rank)
    return best if rank(best)[0] else offers[0]


def prefers(request: Request, preference: str) -> bool:
    """Return whether the Prefer header includes `preference`, such as `respond-async` or `return=minimal`."""
    text = _QUOTED.sub(lambda match: match[1].replace(",", ""), _joined(request, b"prefer").decode("latin-1").lower())
    return preference in ("".join(member.partition(";")[0].split()) for member in text.split(","))
