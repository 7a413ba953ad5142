"""How large a table may be."""

from survcore.errors import InputError

MOST_BYTES = 2_000_000_000
MOST_ROWS = 5_000_000
MOST_COLUMNS = 100_000
MOST_CELLS = 150_000_000


def check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"The file is too large: the limit is {MOST_BYTES / 1e9:g} GB, also once unpacked. "
            "Export fewer rows or columns."
        )


def check_shape(rows: int, columns: int) -> None:
    sizes = ((rows, MOST_ROWS, "rows"), (columns, MOST_COLUMNS, "columns"), (rows * columns, MOST_CELLS, "cells"))
    for size, most, noun in sizes:
        if size > most:
            raise InputError(f"The table is too large: the limit is {most:,} {noun}. Export a part of it.")
