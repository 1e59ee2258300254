"""Turn a table's rows into records of text and numbers, accounting for every row."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from semtut import limits
from semtut.reading.columns import Layout, check_width, choose_columns, is_blank
from semtut.reading.source import Account, Source
from semtut.reading.tables import is_path, read_table


@dataclass
class Records:
    """A column of cells for each role. That of ``"negatives"`` has a list in each row."""

    columns: dict[str, list[Any]]

    def texts(self, role: str) -> list[str]:
        if _are_plain(cells := self.columns[role]):
            return cells
        return [as_text(cell, row) for row, cell in enumerate(cells, start=1)]

    def lists(self, role: str) -> list[list[str]]:
        """For each row, the texts that are not blank, out of one text or a list of them."""
        if _are_plain(cells := self.columns[role]) and all(map(str.strip, cells)):
            return [[cell] for cell in cells]
        return [_flatten(cell, row) for row, cell in enumerate(cells, start=1)]

    def scores(self) -> list[float | None]:
        return [_as_score(cell, row) for row, cell in enumerate(self.columns["score"], start=1)]


def read_records(source: Source, layouts: Sequence[Layout], account: Account) -> Records:
    table = read_table(source, account, one_per_line=layouts[-1] == ("text",))
    if all(is_blank(cell) for row in table.rows for cell in row):
        raise ValueError("The data has no rows.")
    places = choose_columns(table, layouts, source, account)
    check_width(table)
    rows = table.rows
    if is_path(source.data):  # in memory, a blank row keeps its place beside ready-made vectors
        rows = [row for row in rows if row and not (is_blank(row[0]) and all(map(is_blank, row)))]
        account.skip("blank", len(table.rows) - len(rows))
        if table.may_have_header and table.names is not None:
            count, rows = len(rows), [row for row in rows if row != table.names]
            account.skip("repeating the header", count - len(rows))
    columns = {
        role: [row[at[0]] if at[0] < len(row) else None for row in rows]
        for role, at in places.items()
    }
    if table.is_plain_text:
        _trim(columns, account)
    if "negatives" in places:
        columns["negatives"] = [
            [row[at] for at in places["negatives"] if at < len(row)] for row in rows
        ]
    return Records(columns)


def _are_plain(cells: list[Any]) -> bool:
    """Whether every cell is already a text, as in most files, so that none needs a closer look."""
    return set(map(type, cells)) == {str} and max(map(len, cells)) <= limits.TEXT_CHARACTERS


def _trim(columns: dict[str, list[Any]], account: Account) -> None:
    """In plain text, the spaces around a cell are layout and not content."""
    trimmed = 0
    for role, cells in columns.items():
        columns[role] = [cell and cell.strip() for cell in cells]
        trimmed += sum(map(operator.ne, cells, columns[role]))
    if trimmed:
        account.remarks.append(f"Trimmed the spaces around {trimmed:,} cells.")


def as_text(cell: Any, row: int) -> str:
    if isinstance(cell, str):
        if len(cell) > limits.TEXT_CHARACTERS:
            limits.check_limit(f"The length of row {row:,}", len(cell), limits.TEXT_CHARACTERS)
        return cell
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, Integral) and not isinstance(cell, bool):
        return str(cell)
    if isinstance(cell, Mapping) and "text" in cell:  # a passage with its own id and title
        return " ".join(filter(None, (as_text(cell.get(name), row) for name in ("title", "text"))))
    raise ValueError(f"Row {row:,} has {cell!r:.60} ({type(cell).__name__}) where text should be.")


def _flatten(cell: Any, row: int) -> list[str]:
    if isinstance(cell, list | tuple | np.ndarray):
        return [text for part in cell for text in _flatten(part, row)]
    text = as_text(cell, row)
    return [text] if text.strip() else []


def _as_score(cell: Any, row: int) -> float | None:
    if is_blank(cell):
        return None
    spelling = str(cell).strip().lower().replace(",", ".")
    try:
        score = float({"true": "1", "false": "0"}.get(spelling, spelling))
    except ValueError:
        score = math.inf
    if math.isinf(score):
        raise ValueError(f"Row {row:,} has {cell!r:.60} where a score should be.")
    return None if math.isnan(score) else score
