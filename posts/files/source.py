"""A file or standard input as text, a piece at a time."""

import codecs
import gzip
import io
import logging
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, filterfalse
from pathlib import Path
from typing import AnyStr, cast

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.rows import BadRow

log = logging.getLogger(__name__)

# Twice the largest page that X's search gives.
MAX_RECORD_CHARACTERS = 10_000_000
# Posts compress about 4 times, and one short post said over and over about 500 times.
MAX_GZIP_RATIO = 700
_GZIP_ALLOWANCE = 1 << 20
_PIECE_BYTES = 1 << 20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file; save it as .xlsx or CSV",
    b"%PDF-": "a PDF; export the posts as CSV",
    b"PAR1\x15": "Parquet; export the posts as CSV or JSON Lines",
    b"\xfd7zXZ": "compressed with xz; unpack it first",
    b"BZh91AY": "compressed with bzip2; unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it first",
}


class _Counted(io.RawIOBase):
    """Counts what is read, and hands over what a pipe has without waiting for more."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream = stream
        self.count = 0

    def read(self, size: int = -1, /) -> bytes:
        """For gzip, which is kept from reading far ahead of what it has unpacked."""
        return self.read1(min(size, io.DEFAULT_BUFFER_SIZE))

    def read1(self, size: int, /) -> bytes:
        data = self._stream.read1(size)
        self.count += len(data)
        return data


class Source:
    """`name` is for messages; `suffix` is the file's ending, in lower case and without `.gz`."""

    def __init__(self, name: str, stream: io.BufferedReader) -> None:
        self.name = name
        self.suffix = Path(name.lower().removesuffix(".gz")).suffix
        self.stream = stream
        # Why the text ended early. It is raised once all before that point has been read.
        self.damage: str | None = None
        self.size = os.fstat(stream.fileno()).st_size if stream.seekable() else 0
        self._counted = _Counted(stream)
        self._magic = stream.peek(8)[:8]
        for magic, what in _OTHER_FORMATS.items():
            if self._magic.startswith(magic):
                raise self.error(f"this is {what}")

    @property
    def is_zip(self) -> bool:
        return self._magic.startswith(b"PK\x03\x04")

    @property
    def progress(self) -> float | None:
        return min(self._counted.count / self.size, 1) if self.size else None

    def error(self, message: str) -> MoodwireError:
        return MoodwireError(f"{self.name}: {message}")

    def text(self, encoding: str | None) -> Iterator[str]:
        """Lines end in `\\n`. A byte that the encoding lacks becomes a lone surrogate."""
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        for piece in self._decoded(encoding):
            is_plain = "\r" not in piece and newlines.getstate()[1] == 0
            yield piece if is_plain else newlines.decode(piece)
        yield newlines.decode("", final=True)

    def _decoded(self, encoding: str | None) -> Iterator[str]:
        pieces = self._bytes()
        if encoding is None:
            # ASCII reads the same either way, so the choice waits for the first other text.
            for piece in pieces:
                if not piece.isascii():
                    piece = _with_whole_line(piece, pieces)
                    encoding, pieces = self._detect(piece), chain([piece], pieces)
                    break
                yield piece.decode()
        try:
            "".encode(encoding or "ascii")
            yield from codecs.iterdecode(pieces, encoding or "ascii", "surrogateescape")
        except LookupError:
            raise MoodwireError(f"unknown --encoding {encoding}; try one like cp1254") from None
        except UnicodeError:
            self.damage = f"this is not whole {encoding} text; check --encoding"

    def _detect(self, piece: bytes) -> str:
        from charset_normalizer import from_bytes

        if piece.startswith(_UTF16_MARKS):
            sample = piece[:2]
        else:
            # One whole line, so that a damaged one elsewhere cannot rule UTF-8 out.
            lines = filterfalse(bytes.isascii, piece.splitlines(keepends=True))
            sample = max(lines, key=_utf8_evidence)
            sample = sample.rpartition(b" ")[0] if len(sample) > _PIECE_BYTES // 2 else sample
        # The library's own ranking can put cp1252 above valid UTF-8 that is full of emoji.
        matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=float("inf"))
        possible = {name for match in matches for name in match.could_be_from_charset}
        encoding = min(possible, key=_ENCODINGS.index, default="utf_8")
        if encoding == "cp1252":
            log.info("%s: reading it as Windows-1252; --encoding names another", self.name)
        return encoding

    def _bytes(self) -> Iterator[bytes]:
        if self._magic.startswith(b"\x1f\x8b"):
            return self._unpacked()
        return iter(partial(self._counted.read1, _PIECE_BYTES), b"")

    def _unpacked(self) -> Iterator[bytes]:
        # A plain `read` would drop what it had gathered when it meets damage.
        read, gathered, total = gzip.GzipFile(fileobj=self._counted).read1, b"", 0
        try:
            while piece := read(_PIECE_BYTES):
                gathered, total = gathered + piece, total + len(piece)
                if total > max(_GZIP_ALLOWANCE, MAX_GZIP_RATIO * self._counted.count):
                    raise self.error(f"it unpacks to over {MAX_GZIP_RATIO} times its size")
                # A full piece means that the same input has more, which may yet pass the limit.
                if len(piece) < _PIECE_BYTES and (len(gathered) >= _PIECE_BYTES or not self.size):
                    yield from in_pieces(gathered)
                    gathered = b""
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            self.damage = f"the gzip data is cut off or damaged ({error})"
        yield from in_pieces(gathered)


@contextmanager
def open_source(path: Path | str) -> Iterator[Source]:
    with ExitStack() as stack:
        if str(path) == "-":
            source = Source("standard input", cast(io.BufferedReader, sys.stdin.buffer))
        else:
            source = Source(str(path), stack.enter_context(Path(path).open("rb")))
        yield source
        if source.damage:
            raise source.error(source.damage)


def in_pieces(data: AnyStr) -> Iterator[AnyStr]:
    """Parts small enough to hold in memory with all that is parsed from them."""
    size = _PIECE_BYTES * 3 // 2
    return (data[start : start + size] for start in range(0, len(data), size))


def _with_whole_line(piece: bytes, pieces: Iterator[bytes]) -> bytes:
    """Read on until a line that is not ASCII has ended, so that no character of it is cut."""
    while piece[: piece.rfind(b"\n") + 1].isascii() and len(piece) < 4 * _PIECE_BYTES:
        if (more := next(pieces, None)) is None:
            break
        piece += more
    return piece


def _utf8_evidence(line: bytes) -> tuple[bool, int]:
    saved_bytes = len(line) - len(line.decode(errors="surrogateescape"))
    return saved_bytes > 0 and line.endswith((b"\n", b"\r")), saved_bytes


def whole_lines(pieces: Iterable[str]) -> Iterator[tuple[int, str] | BadRow]:
    """Blocks of lines that all end in a newline, each with the number of its first line."""
    number, unfinished, size = 1, list[str](), 0
    for piece in chain(pieces, ["\n"]):
        if size > MAX_RECORD_CHARACTERS:
            unfinished = []
            _, newline, piece = piece.partition("\n")
            if not newline:
                continue
            yield BadRow(number, f"the line is longer than {MAX_RECORD_CHARACTERS:,} characters")
            number, size = number + 1, 0
        lines, newline, rest = piece.rpartition("\n")
        if newline:
            block = "".join([*unfinished, lines, newline])
            if "\ufeff" in block:
                # Files that were joined end to end have byte order marks in the middle.
                block = block.replace("\n\ufeff", "\n").removeprefix("\ufeff")
            yield number, block
            number, unfinished, size = number + block.count("\n"), [], 0
        unfinished.append(rest)
        size += len(rest)
