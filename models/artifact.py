"""A model as a folder: written under one manifest, and read only if every part agrees with it."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from moodwire.models.architecture import weight_shapes
from moodwire.models.cleaning import Cleaning
from moodwire.models.weights import Weights, read_weights, write_weights
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import LABELS, Label

T = TypeVar("T")

ARTIFACT_FORMAT = 1
MAX_ARTIFACT_BYTES = 500_000_000
MANIFEST = "manifest.json"
ARCHITECTURE = "model.json"
WEIGHTS = "model.weights.h5"
VOCABULARY = "vocabulary.txt"
REPORT = "report.json"
PROFILE = "profile.json"
_MAX_JSON_BYTES = 1_000_000

# Versions and file names become paths, so neither can hold a separator or start with a dot.
PlainName = Annotated[str, Meta(pattern=r"^\w[\w.-]{0,99}\Z")]


class ArtifactError(MoodwireError):
    """The folder is not a whole, sound model."""


class _Format(Struct):
    format: int


class Manifest(_Format):
    version: PlainName
    created_at: datetime
    labels: tuple[Label, ...]
    languages: tuple[str, ...]
    cleaning: Cleaning
    files: dict[PlainName, str]


@dataclass(frozen=True)
class Model:
    architecture: str
    weights: Weights
    pieces: Sequence[str]
    labels: tuple[Label, ...]
    languages: tuple[str, ...]
    cleaning: Cleaning


def readable_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def write_model(model: Model, folder: Path) -> Manifest:
    """Write `model` into `folder`, and seal it together with the reports already there."""
    (folder / ARCHITECTURE).write_bytes(model.architecture.encode())
    (folder / VOCABULARY).write_bytes("".join(f"{piece}\n" for piece in model.pieces).encode())
    write_weights(model.weights, folder / WEIGHTS)
    files = {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest()
        for path in sorted(folder.iterdir())
        if path.name != MANIFEST
    }
    now = datetime.now(UTC).replace(microsecond=0)
    described = (model.labels, model.languages, model.cleaning, files)
    digest = hashlib.sha256(msgspec.json.encode(described)).hexdigest()
    manifest = Manifest(ARTIFACT_FORMAT, f"{now:%Y%m%d}-{digest[:8]}", now, *described)
    (folder / MANIFEST).write_bytes(readable_json(manifest))
    return manifest


def read_manifest(folder: Path) -> Manifest:
    with _blaming(folder, MANIFEST):
        content = _read(folder / MANIFEST, _MAX_JSON_BYTES)
        found = msgspec.json.decode(content, type=_Format).format
        if found > ARTIFACT_FORMAT:
            raise ValueError(f"format {found} is newer than {ARTIFACT_FORMAT}; upgrade Moodwire")
        manifest = msgspec.json.decode(content, type=Manifest)
        if manifest.labels not in (LABELS, LABELS[::2]):
            raise ValueError(f"the labels must be {LABELS} or {LABELS[::2]}")
        for name in sorted({ARCHITECTURE, WEIGHTS, VOCABULARY} - manifest.files.keys()):
            raise ValueError(f"it does not list {name}")
    return manifest


def read_model(folder: Path) -> tuple[Manifest, Model]:
    """Each file is read once, so what is parsed is what was checked."""
    manifest = read_manifest(folder)
    contents: dict[str, bytes] = {}
    for name in manifest.files:
        room = MAX_ARTIFACT_BYTES - sum(map(len, contents.values()))
        most_bytes = _MAX_JSON_BYTES if name == ARCHITECTURE else room
        contents[name] = read_part(folder, manifest, name, bytes, most_bytes)
    with _blaming(folder, ARCHITECTURE):
        shapes = weight_shapes(contents[ARCHITECTURE])
        if shapes[-1] != (len(manifest.labels),):
            raise ValueError(f"it has {shapes[-1][0]} outputs for {len(manifest.labels)} labels")
    with _blaming(folder, VOCABULARY):
        count = contents[VOCABULARY].count(b"\n")
        if count != shapes[0][0] or count < 2:
            raise ValueError(f"it has {count} pieces, but the network has {shapes[0][0]}")
        pieces = contents[VOCABULARY].decode().split("\n")[:-1]
    with _blaming(folder, WEIGHTS):
        weights = read_weights(contents[WEIGHTS], shapes)
    architecture = contents[ARCHITECTURE].decode()
    return manifest, Model(
        architecture, weights, pieces, manifest.labels, manifest.languages, manifest.cleaning
    )


def read_part(
    folder: Path,
    manifest: Manifest,
    name: str,
    parse: Callable[[bytes], T],
    most_bytes: int = MAX_ARTIFACT_BYTES,
) -> T:
    with _blaming(folder, name):
        content = _read(folder / name, most_bytes)
        if hashlib.sha256(content).hexdigest() != manifest.files[name]:
            raise ValueError("its hash is not the manifest's: half-written, damaged or swapped")
        return parse(content)


def _read(path: Path, most_bytes: int) -> bytes:
    if not path.is_file():
        raise ValueError("the file is missing")
    if not path.resolve().is_relative_to(path.parent.resolve()):
        raise ValueError("it is a link that leaves the folder")
    if path.stat().st_size > most_bytes:
        raise ValueError(f"it is past the limit of {most_bytes:,} bytes")
    return path.read_bytes()


@contextlib.contextmanager
def _blaming(folder: Path, name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, LookupError, TypeError, RuntimeError) as error:
        raise ArtifactError(f"cannot use the model in {folder}: {name}: {error}") from None
