"""The one reader: anything that a user passes becomes a table of cells."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import chardet
import numpy as np

from semtut import limits
from semtut.reading import shipped
from semtut.reading.delimited import split_rows
from semtut.reading.source import Account, Source

# Left to choose from every code page, detection often takes a short Western file for another.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"]
_ENCODINGS += ["cp1252", "cp1251", "gb18030", "cp932"]
_LINES = (".txt", ".text", "")
_NOT_SPACE = re.compile(r"\S")


@dataclass
class Table:
    """Rows of cells. ``names`` is ``None`` if the columns have none, or none has been found yet."""

    rows: list[Any]
    names: list[str] | None = None
    may_have_header: bool = False
    is_plain_text: bool = False


def is_path(data: Any) -> bool:
    return isinstance(data, str | PathLike)


def read_table(source: Source, account: Account, one_per_line: bool = False) -> Table:
    """With ``one_per_line``, each line of a plain text file is one cell, whatever is in it."""
    data = source.data
    if isinstance(data, str) and data.startswith(shipped.PREFIX):
        table = _from_items(shipped.rows(data))
    elif is_path(data):
        path = Path(data).expanduser()
        try:
            table = _from_file(path, source, account, one_per_line)
        except (ValueError, EOFError, LookupError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"Cannot read {path}: {error}") from error
    elif isinstance(data, Mapping | bytes):
        raise TypeError(
            f"Expected rows, a table or a path, not one {type(data).__name__}. "
            "If this is a data set with several splits, pass one of them."
        )
    elif hasattr(data, "column_names") and hasattr(data, "with_format"):  # a Hugging Face data set
        table = _from_items(data.with_format(None))
    elif hasattr(data, "notna"):  # a pandas frame or series
        frame = data.to_frame(0) if data.ndim == 1 else data
        cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        named = any(isinstance(name, str) for name in frame.columns)
        table = Table(cells, [str(name) for name in frame.columns] if named else None)
    else:
        table = _from_items(data)
    limits.check_limit("The number of rows", len(table.rows), limits.ROWS)
    account.read += len(table.rows)
    return table


def _from_items(items: Any) -> Table:
    if hasattr(items, "__len__"):
        limits.check_limit("The number of rows", len(items), limits.ROWS)
    items = list(items)
    kinds = set(map(type, items))
    if kinds == {str}:
        return Table(list(zip(items)))
    if not any(issubclass(kind, Mapping) for kind in kinds):
        return Table([x if isinstance(x, tuple | list | np.ndarray) else (x,) for x in items])
    for number, item in enumerate(items, start=1) if kinds != {dict} else ():
        if item is not None and not isinstance(item, Mapping):
            raise ValueError(f"Row {number:,} is {item!r:.60}, but other rows have named fields.")
    names = list(dict.fromkeys(name for item in items for name in item or ()))
    return Table([list(map((item or {}).get, names)) for item in items], list(map(str, names)))


def _from_file(path: Path, source: Source, account: Account, one_per_line: bool) -> Table:
    if not path.is_file():
        problem = "is a folder, and a file is needed" if path.is_dir() else "does not exist"
        raise FileNotFoundError(f"{str(path)!r:.200} {problem}.")
    is_gzip = path.suffix.lower() == ".gz"
    kind = (path.with_suffix("") if is_gzip else path).suffix.lower()
    content = _read_bytes(path, is_gzip)
    if kind == ".parquet":
        import pyarrow.parquet  # slow to import, and seldom needed

        stored = pyarrow.parquet.read_table(io.BytesIO(content))
        columns = (column.to_pylist() for column in stored.columns)
        return Table(list(zip(*columns, strict=True)), stored.column_names)
    text = _decode(content, source.encoding, account)
    if kind in (".jsonl", ".ndjson", ".json"):
        return _from_items(_json_rows(text))
    if one_per_line and kind in _LINES and source.columns is None and source.delimiter is None:
        lines = io.StringIO(text, newline=None)
        return Table([(line.removesuffix("\n"),) for line in lines], is_plain_text=True)
    return Table(
        split_rows(text, source.delimiter, kind != ".csv"), may_have_header=True, is_plain_text=True
    )


def _read_bytes(path: Path, is_gzip: bool) -> bytes:
    limits.check_limit("Its size in bytes", path.stat().st_size, limits.FILE_BYTES)
    content = io.BytesIO()
    with gzip.open(path) if is_gzip else path.open("rb") as file:
        while block := file.read(2**24):
            limits.check_limit("Its size in bytes", content.tell() + len(block), limits.FILE_BYTES)
            content.write(block)
    return content.getvalue()


def _decode(content: bytes, encoding: str | None, account: Account) -> str:
    if encoding is None:
        found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
        if (encoding := found["encoding"]) is None:
            raise ValueError("it is not text.")
        if not encoding.lower().startswith(("utf", "ascii")):
            account.remarks.append(f"Read as {encoding}; if that is wrong, set the encoding.")
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise ValueError(f"{error}. Set its encoding (--encoding).") from error


def _json_rows(text: str) -> list[Any]:
    """One JSON value after another, on a line each or not; or a single array of rows."""
    decoder, rows, end = json.JSONDecoder(), [], 0
    while start := _NOT_SPACE.search(text, end):
        row, end = decoder.raw_decode(text, start.start())
        rows.append(row)
    return rows[0] if len(rows) == 1 and isinstance(rows[0], list) else rows
