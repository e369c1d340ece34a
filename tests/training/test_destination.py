import shutil
from functools import partial
from pathlib import Path

import pytest

from moodwire.models.registry import Registry
from moodwire.posts.errors import MoodwireError
from moodwire.training.destination import deliver


def test_a_model_reaches_a_linked_folder(sample_model, tmp_path):
    Path("disk").mkdir()
    Path("link").symlink_to("disk")
    build = partial(shutil.copytree, sample_model, dirs_exist_ok=True)
    deliver(build, Path("link"), Registry(tmp_path))
    assert Path("disk/manifest.json").exists()


def test_a_mounted_volume_is_refused_before_training(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "is_mount", lambda path: path.name == "volume")
    with pytest.raises(MoodwireError, match="try --out volume/model"):
        deliver(lambda _: pytest.fail("it trained"), Path("volume"), Registry(tmp_path))
