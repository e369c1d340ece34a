"""Writes scored posts as JSON Lines or CSV, to standard output, a file, or a file a language."""

import gzip
import io
import os
import stat
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO, cast

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.settings import OutputSettings
from moodwire.posts.files.spreadsheet import CsvWriter
from moodwire.posts.record import BrandSentiment, Scored, encode_lines
from moodwire.posts.wire.fields import language

# Each takes a file handle, and a file's tags can name thousands of languages.
MAX_LANGUAGE_FILES = 100
_COLUMNS = [
    *("id", "created_at", "lang", "label", "score", "text", "brands", "brand_sentiment"),
    *("negative", "neutral", "positive", "skipped", "source", "author_id", "repost"),
    *("edited_at", "model"),
]

_Write = Callable[[Sequence[Scored]], None]


class Output:
    """A file is opened at its first record, so an unreadable input leaves old results alone."""

    def __init__(self, path: Path | None, settings: OutputSettings, files: ExitStack) -> None:
        ending = _name_parts(path)[1].lower().removesuffix(".gz") if path else ""
        if settings.format == "auto" and ending in (".xlsx", ".xls", ".tsv"):
            raise MoodwireError(f"cannot write {ending}; let --out end in .csv or .jsonl")
        if settings.split_by_language and path is None:
            raise MoodwireError("--split-by-language needs --out, to name the files after")
        self._path = path
        self._split = settings.split_by_language
        self._csv = settings.format == "csv" or (settings.format == "auto" and ending == ".csv")
        self._files = files
        self._writers: dict[str | None, _Write] = {}
        self._stream = cache(self._open)

    @property
    def takes_lines(self) -> bool:
        return not self._csv and not self._split

    def write_lines(self, lines: memoryview) -> None:
        """As `write`, for records that are JSON Lines already. Ask `takes_lines` first."""
        _write_out(self._stream(None), lines)

    def write(self, records: Sequence[Scored]) -> None:
        """The records have left this process when it returns."""
        if not self._split:
            self._writer(None)(records)
            return
        by_tag = defaultdict(list)
        for record in records:
            by_tag[record.lang].append(record)
        for tag, group in by_tag.items():
            code = language(tag) or "und"
            has_room = code in self._writers or len(self._writers) < MAX_LANGUAGE_FILES
            self._writer(code if has_room else "und")(group)

    def _writer(self, code: str | None) -> _Write:
        if code not in self._writers:
            stream = self._stream(code)
            self._writers[code] = self._csv_writer(stream) if self._csv else _lines_writer(stream)
        return self._writers[code]

    def _open(self, code: str | None) -> BinaryIO:
        if self._path is None:
            return sys.stdout.buffer
        stem, ending = _name_parts(self._path)
        path = self._path.with_name(f"{stem}.{code}{ending}") if code else self._path
        path.parent.mkdir(parents=True, exist_ok=True)
        file = self._files.enter_context(path.open("wb"))
        if path.suffix.lower() != ".gz":
            return file
        packed = gzip.GzipFile(fileobj=file, mode="wb", compresslevel=3)
        return cast(BinaryIO, self._files.enter_context(packed))

    def _csv_writer(self, stream: BinaryIO) -> _Write:
        text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
        # Left attached, the wrapper would close standard output.
        self._files.callback(text.detach)
        writer = CsvWriter(text, _COLUMNS)

        def write(records: Sequence[Scored]) -> None:
            writer.write(map(_csv_row, records))
            text.flush()

        return write


@contextmanager
def open_output(
    path: Path | None, settings: OutputSettings, inputs: Iterable[Path | str] = ()
) -> Iterator[Output]:
    """No path, or `-`, is standard output. It refuses to write to any of `inputs`."""
    path = None if str(path) == "-" else path
    with ExitStack() as files:
        output = Output(path, settings, files)
        _protect(inputs, _targets(path, settings))
        yield output
        # No results are still an empty file, and not the previous run's.
        output.write([])


def _targets(path: Path | None, settings: OutputSettings) -> list[Path | int]:
    if path is None:
        return [1]
    if not settings.split_by_language:
        return [path]
    stem, ending = _name_parts(path)
    return [
        sibling
        for sibling in path.parent.glob("*")
        if language(code := sibling.name.removeprefix(f"{stem}.").removesuffix(ending))
        or code == "und"
        if sibling.name == f"{stem}.{code}{ending}"
    ]


def _protect(inputs: Iterable[Path | str], targets: list[Path | int]) -> None:
    written = set(map(_identity, targets)) - {None}
    for path in inputs:
        if _identity(0 if str(path) == "-" else Path(path)) in written:
            name = "standard input" if str(path) == "-" else path
            raise MoodwireError(f"the results would overwrite {name}; write them to another file")


def _identity(file: Path | int) -> tuple[int, int] | None:
    """The same for every name and link of a regular file. A number is a file descriptor."""
    try:
        status = os.fstat(file) if isinstance(file, int) else file.stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _name_parts(path: Path) -> tuple[str, str]:
    """`scored.csv.gz` is `scored` and `.csv.gz`."""
    ending = "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix
    return path.name.removesuffix(ending), ending


def _lines_writer(stream: BinaryIO) -> _Write:
    return lambda records: _write_out(stream, encode_lines(records))


def _write_out(stream: BinaryIO, lines: bytes | memoryview) -> None:
    stream.write(lines)
    stream.flush()


def _brand_sentiment(brands: list[BrandSentiment]) -> str:
    return "; ".join(f"{each.name}: {each.label} ({each.score})" for each in brands if each.label)


def _csv_row(record: Scored) -> tuple[object, ...]:
    chances, brands = record.probabilities, record.brands
    return (
        *(record.id, record.created_at, record.lang, record.label, record.score, record.text),
        "; ".join([brand.name for brand in brands]) if brands else None,
        _brand_sentiment(brands) if brands else None,
        *((chances.negative, chances.neutral, chances.positive) if chances else (None,) * 3),
        *(record.skipped, record.source, record.author_id, record.repost),
        *(record.edited_at, record.model),
    )
