"""Excel workbooks. A sheet is held in memory whole, so its size is checked first."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from moodwire.posts.files import header
from moodwire.posts.files.columns import find_columns, listed
from moodwire.posts.files.rows import Cells, Chunk
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.files.source import Source

MAX_UNPACKED_BYTES = 500_000_000
MAX_CELLS = 20_000_000
_CHUNK_ROWS = 2_000
_PIECE_BYTES = 1 << 20
_TOO_BIG = "the workbook is too large, with over {}; save the posts as CSV"
_CELL_ADDRESS = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)(\d{1,12})""")


def read(source: Source, options: ReadSettings) -> Iterator[Chunk]:
    sheets = open_sheets(source, options)
    heads = {
        name: [cells for _, cells in islice(numbered_rows(sheet), header.SEARCHED_ROWS)]
        for name, sheet in sheets.items()
    }
    if not heads:
        return
    headerless = header.is_headerless(options)
    indexes = {name: header.find_header(rows, options) for name, rows in heads.items()}
    usable = [name for name, index in indexes.items() if headerless or index is not None]
    if not usable:
        raise header.no_header(source, next(iter(heads.values()))[0], options)
    if len(usable) > 1:
        raise source.error(f"sheets {listed(usable)} all hold posts; choose one with --sheet")
    index = indexes[usable[0]] or 0
    names = header.column_names(source, heads[usable[0]][index], options)
    text_index = names.index(find_columns(names, options)["text"][0])
    rows = islice(numbered_rows(sheets[usable[0]]), 0 if headerless else index + 1, None)
    while some := list(islice(rows, _CHUNK_ROWS)):
        table = Cells(names)
        refused = [header.add_row(table, line, cells, text_index) for line, cells in some]
        yield Chunk(table, bad=list(filter(None, refused)))


def open_sheets(source: Source, options: ReadSettings) -> dict[str, CalamineSheet]:
    """The sheet that `--sheet` names, or else all that are not empty."""
    packed = _read_whole(source)
    with _as_workbook(source):
        _check_size(source, packed)
        book = CalamineWorkbook.from_filelike(io.BytesIO(packed))
        names = book.sheet_names
        if options.sheet and options.sheet not in names:
            raise source.error(f"no sheet {options.sheet!r}; it has {listed(names)}")
        wanted = [options.sheet] if options.sheet else names
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted}
    return {name: sheet for name, sheet in sheets.items() if sheet.start}


def numbered_rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[Any]]]:
    """Rows that hold something. Excel stores every number as a float, and so a 5 as 5.0."""
    for line, cells in enumerate(sheet.iter_rows(), 1):
        if any(cell != "" for cell in cells):
            yield line, list(map(_whole, cells))


def _whole(cell: Any) -> Any:
    # Past 15 digits Excel has rounded the number, and it stays a float to show that.
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15
    return int(cell) if is_whole else cell


@contextmanager
def _as_workbook(source: Source) -> Iterator[None]:
    try:
        yield
    except (
        CalamineError,
        EOFError,
        RuntimeError,
        ValueError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise source.error(f"not a whole .xlsx workbook ({error}); save it again") from None


def _read_whole(source: Source) -> bytes:
    """In pieces, as one `read` up to the limit would set that much memory aside for any file."""
    packed = io.BytesIO()
    while piece := source.stream.read(_PIECE_BYTES):
        packed.write(piece)
        if max(source.size, packed.tell()) > MAX_UNPACKED_BYTES:
            raise source.error(_TOO_BIG.format(f"{MAX_UNPACKED_BYTES:,} bytes"))
    return packed.getvalue()


def _check_size(source: Source, packed: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise source.error("a zip file, but not an .xlsx workbook; unpack it or save it as CSV")
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise source.error(_TOO_BIG.format(f"{MAX_UNPACKED_BYTES:,} bytes unpacked"))
        cells = 0
        for member in archive.infolist():
            with archive.open(member) as part:
                cells += _area(part)
        if cells > MAX_CELLS:
            raise source.error(_TOO_BIG.format(f"{MAX_CELLS:,} cells"))


def _area(part: IO[bytes]) -> int:
    """Memory goes by the rectangle up to the farthest cell, however few cells are filled."""
    width = height = 0
    tail = b""
    while piece := part.read(_PIECE_BYTES):
        if addresses := _CELL_ADDRESS.findall(tail + piece):
            columns, rows = zip(*addresses, strict=True)
            width = max(width, *map(_column_number, set(columns)))
            height = max(height, *map(int, set(rows)))
        tail = piece[-64:]
    return width * height


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[:-8:-1]))
