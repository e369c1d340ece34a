"""Where a newly trained model goes: into the registry, or into a folder of the user's."""

import logging
import tempfile
from collections.abc import Callable
from pathlib import Path

from moodwire.models.artifact import read_manifest
from moodwire.models.registry import Registry
from moodwire.posts.atomic import folder_in_one_step
from moodwire.posts.errors import MoodwireError

log = logging.getLogger(__name__)


def deliver(build: Callable[[Path], object], out: Path | None, registry: Registry) -> str:
    """Have `build` fill a folder, put it in its place in one step, and return its version."""
    if out is None:
        with tempfile.TemporaryDirectory() as scratch:
            build(Path(scratch))
            version = registry.publish(Path(scratch))
    else:
        # Checked first, so that no training time is spent on a model with nowhere to go.
        if out.exists() and any(out.iterdir()):
            raise MoodwireError(f"{out} is not empty; name a new folder, or remove this one")
        # The finished folder takes the place of `out`, which these two cannot give up.
        if out.resolve() == Path.cwd() or out.resolve().is_mount():
            raise MoodwireError(f"a model needs a folder of its own; try --out {out / 'model'}")
        with folder_in_one_step(out.resolve()) as staging:
            build(staging)
        version = read_manifest(out).version
    log.info("to serve it: moodwire models promote %s", out or version)
    return version
