"""Checks on the texts that users pass in."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

Pair = tuple[str, ...]  # a query, its relevant document, then any hard negatives


def as_texts(texts: Iterable[str], name: str = "texts") -> list[str]:
    """Return ``texts`` as a list of strings, or say what is wrong with them.

    >>> as_texts(["a cat", None])
    Traceback (most recent call last):
    TypeError: texts[1] is None (NoneType), not a string.
    """
    texts = _as_list(texts, f"{name} must be a list of strings")
    for row, text in enumerate(texts) if set(map(type, texts)) - {str} else ():
        if not isinstance(text, str):
            raise TypeError(f"{name}[{row}] is {text!r:.60} ({type(text).__name__}), not a string.")
    return texts


def as_pairs(pairs: Iterable[Sequence[Any]]) -> list[Pair]:
    """Flatten rows of a query, a document and any hard negatives, given one by one or as a list.

    >>> as_pairs([("q", "d"), ("q", "d", "n"), ("q", "d", ["n", "m"])])
    [('q', 'd'), ('q', 'd', 'n'), ('q', 'd', 'n', 'm')]
    """
    checked = []
    for row, pair in enumerate(_as_list(pairs, "pairs must be a list of (query, document) tuples")):
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) < 2:
            raise TypeError(f"pairs[{row}] is {pair!r:.60}, not a (query, document) tuple.")
        if len(pair) == 3 and isinstance(pair[2], list | tuple):
            pair = (*pair[:2], *pair[2])
        if not all(isinstance(text, str) for text in pair):
            as_texts(pair, f"pairs[{row}]")
        checked.append(tuple(pair))
    return checked


def _as_list(items: Iterable[Any], expected: str) -> list[Any]:
    """A string, a path, a dictionary and a table can all be iterated over, but never usefully."""
    if isinstance(items, str | bytes | PathLike | Mapping) or hasattr(items, "columns"):
        raise TypeError(f"{expected}, not one {type(items).__name__}.")
    return list(items)
