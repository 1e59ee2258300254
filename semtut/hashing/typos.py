"""Misspell words on purpose, to train for typos and to measure what they cost."""

import random
import re
from collections.abc import Sequence
from string import ascii_lowercase

KINDS = ("delete", "insert", "replace", "swap")
TRAINING_KINDS = ("delete", "insert", "swap")  # "replace" is kept back, to test on an unseen kind
SHORTEST = 5
_LONG_WORD = re.compile(rf"[^\W\d_]{{{SHORTEST},}}")


def can_misspell(word: str) -> bool:
    return len(word) >= SHORTEST and word.isalpha()


def misspell(word: str, rng: random.Random, kinds: Sequence[str] = TRAINING_KINDS) -> str:
    """Make one mistake inside a word of five letters or more. Its first and last letter stay.

    >>> misspell("elephant", random.Random(0), ["swap"])
    'elepahnt'
    """
    if not can_misspell(word):
        return word
    kind = rng.choice(kinds)
    at = rng.randrange(1, len(word) - (2 if kind == "swap" else 1))
    before = word[:at]
    letter = word[at]
    after = word[at + 1 :]
    if kind == "delete":
        return before + after
    if kind == "swap":
        return before + after[0] + letter + after[1:]
    wrong = rng.choice(ascii_lowercase if word.isascii() else word)
    if kind == "insert":
        return before + wrong + letter + after
    if kind == "replace":
        return before + wrong + after
    raise ValueError(f"Unknown kind of typo {kind!r}: choose from {KINDS}.")


def add_typos(texts: Sequence[str], kind: str = "delete", seed: int = 0) -> list[str]:
    """Misspell every word of five letters or more.

    >>> add_typos(["a large grey animal"])
    ['a lage grey anial']
    """
    rng = random.Random(seed)
    return [_LONG_WORD.sub(lambda word: misspell(word[0], rng, [kind]), text) for text in texts]
