"""Sizes beyond which semtut refuses at once, sooner than run out of memory slowly."""

ROWS = 50_000_000
COLUMNS = 65_536
CELLS = 500_000_000  # in the columns that are used
TEXT_CHARACTERS = 10_000_000
LINE_BYTES = 2**27
FILE_BYTES = 8 * 2**30  # after decompression
TABLE_NUMBERS = 2**32
BATCH = 65_536  # the most texts whose pairs can be numbered in 32 bits


def check_limit(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"{what} is {size:,}, and the limit is {limit:,}.")
