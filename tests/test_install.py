"""The wheel is the whole product, and needs no checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("cli", "models", "posts", "stream", "training")
# What an installer's `moodwire` script does.
LAUNCHER = (
    "from importlib.metadata import distribution; "
    "distribution('moodwire').entry_points['moodwire'].load()()"
)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, as a build leaves files behind and picks up those of an earlier one."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    for name in PACKAGES:
        shutil.copytree(
            ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", ".*")
        )
    return folder


@pytest.fixture(scope="module")
def wheel(source):
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as archive:
        yield archive


def test_the_wheel_holds_every_module_and_data_file_and_nothing_else(source, wheel):
    files = [path for name in PACKAGES for path in (source / name).rglob("*") if path.is_file()]
    packed = {name for name in wheel.namelist() if ".dist-info/" not in name}

    assert packed == {f"moodwire/{path.relative_to(source).as_posix()}" for path in files}
    assert {".css", ".h5", ".html", ".js", ".npz", ".toml"} <= {path.suffix for path in files}


def test_the_wheel_runs_outside_the_checkout(wheel, tmp_path):
    site = tmp_path / "site"
    wheel.extractall(site)
    # Compiling the kernels again would take most of this test's time.
    for kernel in (path for name in PACKAGES for path in (ROOT / name).rglob("*.nb[ci]")):
        target = site / "moodwire" / kernel.relative_to(ROOT)
        target.parent.mkdir(exist_ok=True)
        shutil.copy(kernel, target)
    texts = ["I love Zorbix, it is wonderful", "I hate Zorbix, it is terrible"]
    posts = [json.dumps({"id": str(n), "text": text, "lang": "en"}) for n, text in enumerate(texts)]
    (tmp_path / "posts.jsonl").write_text("\n".join(posts))
    arguments = ["run", "file:posts.jsonl", "--brand", "zorbix", "--out", "scored.jsonl"]

    # -S leaves out the editable install, so only the libraries come from this environment.
    libraries = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER, *arguments],
        env=os.environ | {"PYTHONPATH": libraries},
        cwd=tmp_path,
        check=True,
    )

    results = map(json.loads, (tmp_path / "scored.jsonl").read_text().splitlines())
    labels = {result["id"]: result["brands"][0]["label"] for result in results}
    assert labels == {"0": "positive", "1": "negative"}
