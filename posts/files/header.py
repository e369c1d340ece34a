"""Finds the header of a table, below whatever title or notes people put above it."""

from collections.abc import Sequence
from typing import Any

from moodwire.posts.files.columns import (
    SURE_TEXT_NAMES,
    find_columns,
    flagged_columns,
    listed,
    plain_name,
)
from moodwire.posts.files.rows import BadRow, Cells
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.files.source import Source

SEARCHED_ROWS = 50
MAX_COLUMNS = 16_384
_TOTALS = ("total", "totals", "grand total", "subtotal", "totaal", "sum")


def is_headerless(options: ReadSettings) -> bool:
    return (options.text_column or "").isdecimal()


def header_rank(cells: Sequence[Any], options: ReadSettings) -> tuple[int, int, int]:
    """How much a row looks like the header: known names, then names, then width."""
    if len(cells) > MAX_COLUMNS:
        return 0, 0, 0
    names = [cell for cell in cells if isinstance(cell, str) and 0 < len(cell.strip()) < 200]
    roles = find_columns(names, options)
    return (len(roles), len(names), len(cells)) if "text" in roles else (0, 0, 0)


def find_header(rows: Sequence[Sequence[Any]], options: ReadSettings) -> int | None:
    ranks = [header_rank(cells, options) for cells in rows[:SEARCHED_ROWS]]
    return ranks.index(max(ranks)) if any(map(any, ranks)) else None


def column_names(source: Source, cells: Sequence[Any], options: ReadSettings) -> list[str]:
    """The header's names, once it is clear which column is which."""
    if is_headerless(options):
        names = [str(number) for number in range(1, len(cells) + 1)]
    else:
        names = [str(cell).strip() for cell in cells]
    roles = find_columns(names, options)
    for role, name in flagged_columns(options).items():
        if role not in roles:
            raise source.error(f"no column {name!r} for --{role}-column; it has {listed(names)}")
    best, *others = roles["text"]
    if best in others or (others and plain_name(best) not in SURE_TEXT_NAMES):
        raise source.error(
            f"the text could be in {listed(roles['text'])}; "
            "name one with --text-column, or rename the others"
        )
    return names


def no_header(source: Source, first_row: Sequence[Any], options: ReadSettings) -> Exception:
    wanted = f"column {options.text_column!r}" if options.text_column else "text column"
    return source.error(
        f"no {wanted} among {listed(first_row)}; give --text-column its name, "
        "or its number if there is no header, or use --input-format text for a post on each line"
    )


def add_row(table: Cells, line: int, cells: list[Any], text_index: int) -> BadRow | None:
    """Add a row unless it is empty or repeats the header."""
    filled = [str(cell).strip() for cell in cells]
    width = len(table.names)
    if not any(filled) or filled == table.names:
        return None
    if filled[0].lower() in _TOTALS and not any(filled[text_index : text_index + 1]):
        return BadRow(line, "a row of totals, not a post", ",".join(filled))
    if any(filled[width:]) or len(cells) <= text_index:
        hint = "; put quotes around text that holds the separator" * (len(cells) > width)
        reason = f"the header has {width} cells and this row has {len(cells)}{hint}"
        return BadRow(line, reason, ",".join(filled))
    table.lines.append(line)
    table.rows.append(cells[:width])
    return None
