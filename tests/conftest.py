import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = [
    f"tests.fixtures.{path.stem}" for path in sorted(Path(__file__).parent.glob("fixtures/*.py"))
]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has every real part, so a skipped test there is a failure."""
    report = yield
    if report.skipped and os.environ.get("MOODWIRE_TEST_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which CI does not allow: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the developer's settings or state."""
    for name in list(os.environ):
        if name.startswith("MOODWIRE_") and not name.startswith("MOODWIRE_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("MOODWIRE_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared_data():
    """The public corpora, which live beside the checkout and not in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public corpora in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run `moodwire` as a user would, and return the finished process."""

    def run(*arguments, stdin=""):
        command = [sys.executable, "-P", "-m", "moodwire.cli", *map(str, arguments)]
        return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")

    return run
