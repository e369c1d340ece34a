"""Where each source had got to, kept in the data folder."""

from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Raw, Struct

from moodwire.posts.atomic import write_in_one_step
from moodwire.posts.errors import MoodwireError

STATE_FORMAT = 1

T = TypeVar("T")


class _Stored(Struct):
    format: int
    position: Raw = Raw()


class Position(NamedTuple):
    """A position as it was at one moment, to be saved once all before it is delivered."""

    path: Path
    content: bytes

    def save(self) -> None:
        write_in_one_step(self.path, self.content)


class PositionFile:
    def __init__(self, data_dir: Path, name: str) -> None:
        self.path = state_folder(data_dir) / f"{name}.json"

    def at(self, position: object) -> Position:
        stored = {"format": STATE_FORMAT, "position": position}
        return Position(self.path, msgspec.json.encode(stored))

    def load(self, kind: type[T]) -> T | None:
        try:
            stored = msgspec.json.decode(self.path.read_bytes(), type=_Stored)
            refuse_newer(self.path, stored.format)
            return msgspec.json.decode(stored.position, type=kind)
        except FileNotFoundError:
            return None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise MoodwireError(
                f"{self.path} is damaged ({error}); delete it to start this source afresh"
            ) from None


def state_folder(data_dir: Path) -> Path:
    folder = data_dir / "sources"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def refuse_newer(path: Path, found: int) -> None:
    if found > STATE_FORMAT:
        raise MoodwireError(
            f"{path} has format {found}, newer than {STATE_FORMAT}; upgrade Moodwire"
        )
