"""Turns a list of X's post ids with labels into a labelled corpus."""

import logging
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from moodwire.posts.errors import MoodwireError
from moodwire.posts.progress import progress_bar
from moodwire.posts.record import BadPostError, Label, encode
from moodwire.posts.wire import x as wire
from moodwire.stream.sources.retry import Interruption
from moodwire.stream.sources.x.api import XApi
from moodwire.stream.sources.x.lookup import Looked, look_up

log = logging.getLogger(__name__)

_LINE_START = b'{"id":"'


class _Line(Struct):
    id: str
    label: Label


class CorpusImport:
    """Its two output files are also its position: an id in either is not looked up again."""

    def __init__(self, labels: dict[str, Label], out: Path) -> None:
        self._labels = labels
        self._corpus = _Ledger(out)
        self._missing = _Ledger(out.with_name(f"{out.stem}.missing.jsonl"))
        done = self._corpus.ids | self._missing.ids
        self.to_do = [one for one in labels if one not in done]

    async def run(self, api: XApi) -> None:
        # A path that cannot be written should fail before anything is paid for.
        self._corpus.append([])
        left, reasons = len(self.to_do), Counter[str]()
        try:
            with progress_bar() as bar:
                task = bar.add_task("Looking up", total=left)
                async for looked in look_up(api, self.to_do, "import"):
                    reasons.update(self._keep(looked))
                    left -= len(looked.asked)
                    bar.advance(task, len(looked.asked))
        except Interruption as error:
            raise MoodwireError(
                f"{left:,} ids are still to look up: {error}; run it again to go on"
            ) from None
        finally:
            for reason, count in reasons.items():
                log.info("Missing, %s: %d", reason, count)

    def summary(self) -> str:
        found, missing = (
            len(one.ids & self._labels.keys()) for one in (self._corpus, self._missing)
        )
        text = f"{found:,} of {len(self._labels):,} posts are in {self._corpus.path}"
        if missing:
            text += f"; {missing:,} are missing, and listed in {self._missing.path}"
        if unanswered := len(self._labels) - found - missing:
            text += f"; X gave no answer for {unanswered:,}, so run it again for those"
        return text

    def _keep(self, looked: Looked) -> Iterable[str]:
        """Write what was learned, and return the reason for each missing post."""
        rows, reasons = [], dict(looked.withdrawn)
        for post_id in filter(looked.found.__contains__, looked.asked):
            try:
                (post,) = wire.read(looked.found[post_id])
            except (BadPostError, ValueError):
                reasons[post_id] = "malformed"
            else:
                rows.append(msgspec.structs.asdict(post) | self._row(post_id))
        self._corpus.append(rows)
        if reasons:
            self._missing.append([self._row(one) | {"reason": why} for one, why in reasons.items()])
        return reasons.values()

    def _row(self, post_id: str) -> dict[str, object]:
        return {"id": post_id, "label": self._labels[post_id]}


class _Ledger:
    """A JSON Lines file that only grows, but for the half line that a killed run can leave."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.ids: set[str] = set()
        self._whole_bytes = 0
        self._ends_in_newline = True
        if path.exists():
            with path.open("rb") as lines:
                for number, line in enumerate(lines, 1):
                    self._read(number, line)

    def append(self, rows: list[dict[str, object]]) -> None:
        content = b"".join(encode(row) + b"\n" for row in rows)
        with self.path.open("ab") as file:
            file.truncate(self._whole_bytes)
            self._whole_bytes += file.write(content if self._ends_in_newline else b"\n" + content)
        self._ends_in_newline = True
        self.ids.update(str(row["id"]) for row in rows)

    def _read(self, number: int, line: bytes) -> None:
        try:
            if line.strip():
                self.ids.add(msgspec.json.decode(line, type=_Line).id)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            ours = _LINE_START.startswith(line[: len(_LINE_START)])
            if ours and not line.endswith(b"\n") and not isinstance(error, msgspec.ValidationError):
                return
            raise MoodwireError(
                f"{self.path}, line {number}, is not from an earlier import; choose another --out"
            ) from None
        self._whole_bytes += len(line)
        self._ends_in_newline = line.endswith(b"\n")
