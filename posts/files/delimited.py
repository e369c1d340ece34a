"""CSV and TSV, with any usual separator. A stray quote costs no more than its own row."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from moodwire.posts.files import header
from moodwire.posts.files.columns import SURE_TEXT_NAMES, find_columns
from moodwire.posts.files.rows import BadRow, Cells, Chunk
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.files.source import Source

# The first is for a single column, where a comma is part of the text.
_SEPARATORS = "\x1f\t,;|"
_MAX_HEADER_CHARACTERS = 200_000
_MAX_ROW_CHARACTERS = 1_000_000


def looks_like_table(head: str, options: ReadSettings) -> bool:
    """For a file whose name does not tell, and which may as well be plain text."""
    lines = _first_lines(head)
    tabs = [line.strip().count("\t") for line in lines if line.strip()]
    if options.text_column or (len(tabs) > 2 and min(tabs) == max(tabs) > 0):
        return True
    separator = _header_separator(lines, options)
    if separator is None:
        return False
    rows = [_split(line, separator) for line in lines]
    first = [cell.strip().lower() for cell in rows[0]]
    known_names = max(header.header_rank(cells, options)[0] for cells in rows)
    return known_names > 1 or any(name in first for name in SURE_TEXT_NAMES)


def read(
    source: Source, blocks: Iterator[tuple[int, str] | BadRow], options: ReadSettings, tabs: bool
) -> Iterator[Chunk]:
    head, separator, rows, index = "", ",", list[list[str]](), None
    for block in blocks:
        if isinstance(block, BadRow):
            raise source.error(f"line {block.line}: {block.reason}")
        head += block[1]
        lines = _first_lines(head)
        separator = _header_separator(lines, options) or _even_separator(lines, tabs)
        rows = _first_rows(lines, separator, options)
        index = 0 if header.is_headerless(options) else header.find_header(rows, options)
        if index is not None or len(lines) == header.SEARCHED_ROWS:
            break
    if not head.strip():
        return
    if index is None:
        raise header.no_header(source, _usual_row(rows), options)
    if header.is_headerless(options):
        names, skipped = header.column_names(source, _usual_row(rows), options), 0
    else:
        names, skipped = header.column_names(source, rows[index], options), index + 1
    spaced = skipped > 0 and f"{separator} " in lines[index]
    parser = _Parser(names, find_columns(names, options)["text"][0], separator, spaced)
    body = (skipped + 1, head.split("\n", skipped)[-1])
    yield from parser.chunks(chain([body], blocks))


def read_cells(blocks: Iterable[tuple[int, str] | BadRow]) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and cells, for a list that holds no posts and may have no header."""
    separator = None
    for block in blocks:
        number, text = (block.line, block.reason) if isinstance(block, BadRow) else block
        separator = separator or _even_separator(_first_lines(text), tabs=False)
        for line, content in enumerate(text.split("\n"), number):
            yield line, _split(content, separator)


class _Parser:
    def __init__(self, names: list[str], text_name: str, separator: str, spaced: bool) -> None:
        self._names = names
        self._text_index = names.index(text_name)
        self._separator = separator
        self._spaced = spaced

    def chunks(self, blocks: Iterable[tuple[int, str] | BadRow]) -> Iterator[Chunk]:
        # The lines of a row whose quoted cell goes on in the next block.
        number, waiting = 0, list[str]()
        for block in chain(blocks, [None]):
            table, bad = Cells(self._names), list[BadRow]()
            if isinstance(block, tuple):
                number = block[0] - len(waiting)
                waiting += io.StringIO(block[1]).readlines()
            done = self._parse(waiting, number, table, bad, more=isinstance(block, tuple))
            number, waiting = number + done, waiting[done:]
            yield Chunk(table, bad=[*bad, block] if isinstance(block, BadRow) else bad)

    def _parse(
        self, lines: list[str], number: int, table: Cells, bad: list[BadRow], more: bool
    ) -> int:
        """Fill `table` and `bad`, and say how many of the lines that took."""
        width, text_index = len(self._names), self._text_index
        text_name, keep_line, keep_row = (
            self._names[text_index],
            table.lines.append,
            table.rows.append,
        )
        start = 0
        while start < len(lines):
            base = start
            reader = csv.reader(
                map(lines.__getitem__, range(base, len(lines))),
                delimiter=self._separator,
                skipinitialspace=self._spaced,
                strict=True,
            )
            try:
                for cells in reader:
                    end = base + reader.line_num
                    if end - start > 1 and self._swallows_rows(cells, lines[start:end]):
                        break
                    text = cells[text_index].strip() if len(cells) == width else ""
                    if text and text != text_name:
                        keep_line(number + start)
                        keep_row(cells)
                    elif refused := header.add_row(table, number + start, cells, text_index):
                        bad.append(refused)
                    start = end
                else:
                    break
            except csv.Error as error:
                unfinished = more and "end of data" in str(error)
                if unfinished and sum(map(len, lines[start:])) < _MAX_ROW_CHARACTERS:
                    break
            # The line on which the parser gave up may well start a good row.
            end = max(base + reader.line_num - 1, start + 1)
            for index in range(start, end):
                if refused := self._add_line(table, number + index, lines[index]):
                    bad.append(refused)
            start = end
        return start

    def _swallows_rows(self, cells: list[str], lines: list[str]) -> bool:
        """Whether a row of several lines is really several rows, between two stray quotes."""
        width = len(self._names)
        if self._separator == "\t" and all(line.count("\t") == width - 1 for line in lines):
            return True
        return any(cells[width:]) or len(cells) <= self._text_index

    def _add_line(self, table: Cells, number: int, line: str) -> BadRow | None:
        cells = _split(line, self._separator)
        if '"' in line and len(cells) != len(self._names):
            return BadRow(number, "its quotes do not pair up, or a cell is too long", line)
        return header.add_row(table, number, cells, self._text_index)


def _split(line: str, separator: str) -> list[str]:
    """The cells of one line. Quotes that break the rules of CSV are part of the text."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return line.rstrip("\n").split(separator)


def _first_lines(head: str) -> list[str]:
    lines = islice(io.StringIO(head), header.SEARCHED_ROWS)
    return [line[:_MAX_HEADER_CHARACTERS] for line in lines]


def _first_rows(lines: list[str], separator: str, options: ReadSettings) -> list[list[str]]:
    if header.is_headerless(options):
        with suppress(csv.Error):
            return list(csv.reader(lines, delimiter=separator))
    return [_split(line, separator) for line in lines]


def _header_separator(lines: list[str], options: ReadSettings) -> str | None:
    """The separator under which some line is the most convincing header."""
    if header.is_headerless(options) or not lines:
        return None
    ranks = {
        separator: max(header.header_rank(_split(line, separator), options) for line in lines)
        for separator in _SEPARATORS
    }
    best = max(ranks, key=ranks.__getitem__)
    return best if any(ranks[best]) else None


def _even_separator(lines: list[str], tabs: bool) -> str:
    """The separator that gives most lines the same number of cells."""

    def evenness(separator: str) -> int:
        widths = Counter(len(_split(line, separator)) for line in lines if line.strip())
        usual = widths.most_common(1)
        return usual[0][1] if usual and usual[0][0] > 1 else 0

    return "\t" if tabs else max(_SEPARATORS, key=evenness)


def _usual_row(rows: list[list[str]]) -> list[str]:
    widths = Counter(len(cells) for cells in rows if cells)
    return max(rows, key=lambda cells: widths[len(cells)])
