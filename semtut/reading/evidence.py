"""What a column's cells look like. This can stop a job to ask, and never gives a column a role."""

import re
from collections.abc import Callable

import numpy as np

from semtut.reading.tables import Cell, Table, as_number

_ID_NAME = re.compile(r"(^|[\W_])[a-z]?ids?\d*$|[a-z]I[Dd]$|^(?i:id|idx|_*index.*|unnamed: 0)$")
_LABEL_NAME = re.compile(
    r"label|grade|relevan|judg|rating|correct|verdict|match|duplicate|^sim|selected", re.IGNORECASE
)
_NEGATIVES_NAME = re.compile(r"neg(at|$|[\W_\d])|wrong|distractor", re.IGNORECASE)
_LABEL_WORDS = re.compile(
    r"(not? |non-|ir|in|mis)?(a )?(relevant|correct|match|duplicate|similar|exact)|wrong|good|bad"
    r"|pos(itive)?|neg(ative)?|entailment|contradiction|yes|no|true|false|[ynft]|nein|oui",
    re.IGNORECASE,
)


def is_mostly(test: Callable[[Cell], bool], cells: list[Cell]) -> bool:
    return 2 * sum(map(test, cells)) > len(cells)


def is_number(cell: object) -> bool:
    return as_number(cell) is not None


def is_like_an_id(cell: object) -> bool:
    text = str(cell).strip()
    return len(text) < 100 and text.isascii() and " " not in text and any(map(str.isdigit, text))


def is_label_word(cell: object) -> bool:
    return isinstance(cell, str) and _LABEL_WORDS.fullmatch(cell.strip()) is not None


def are_like_labels(cells: list[Cell]) -> bool:
    """Whether these are strings that spell numbers, or a few short ones that repeat."""
    if not cells or not all(isinstance(cell, str) for cell in cells):
        return False
    if is_mostly(is_number, cells):
        return True
    distinct = set(cells)
    are_short = all(len(cell) <= 20 and cell.count(" ") <= 2 for cell in distinct)
    are_repeated = len(cells) >= 2 * len(distinct)
    return are_short and len(distinct) <= 7 and (are_repeated or any(map(is_label_word, distinct)))


def may_judge_the_pairs(table: Table, at: int, roles: dict[str, list[int]]) -> bool:
    """Whether an unused column looks, by its name or by its cells, like labels or negatives."""
    name = table.names[at] if table.names else ""
    cells = table.sample(at)
    if not cells or _ID_NAME.search(name) or (at == 0 and not name):  # as pandas writes its index
        return False
    if isinstance(cells[0], list | tuple | np.ndarray):  # a value for each document in a list
        cells = [item for cell in cells if isinstance(cell, type(cells[0])) for item in cell]
        if is_mostly(is_number, cells):
            return "negatives" not in roles
    if _NEGATIVES_NAME.search(name):
        return not is_mostly(is_number, cells)
    if _LABEL_NAME.search(name):
        return True
    if "score" in roles:
        return set(map(as_number, cells)) == {0, 1}
    if is_mostly(is_number, cells):
        return _are_like_grades(table, at)
    if not are_like_labels(cells):
        return False
    if any(map(is_label_word, cells)):
        return True
    queries = list(map(str, table.column(roles["query"][0])))
    with_values = set(zip(queries, map(str, table.column(at)), strict=True))
    return len(with_values) >= 1.5 * len(set(queries))  # its values part each query's documents


def _are_like_grades(table: Table, at: int) -> bool:
    """Small numbers, or numbers of which many are zero, that are neither constant nor a count."""
    numbers = [number for number in map(as_number, table.sample(at)) if number is not None]
    is_rising = numbers == sorted(set(numbers))
    if is_rising and len(numbers) > 3 and numbers[-1] >= table.size / 2:
        return False
    if set(numbers) == {1}:  # the sample may have missed a rare zero, and has left out blanks
        return any(as_number(cell) != 1 for cell in set(map(str, table.column(at))))
    if len(set(numbers)) == 1:
        return numbers[0] <= 0
    return max(numbers) <= 10 or 20 * sum(number <= 0 for number in numbers) >= len(numbers)
