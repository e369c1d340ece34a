"""The manual's commands, and how to run one as a user would."""

import re
import shlex
import signal
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

from click.testing import CliRunner

from moodwire.cli.main import moodwire
from tests.support.kafka import free_port
from tests.support.worker import moodwire_process

ROOT = Path(__file__).parents[2]
_PYTHON = [sys.executable, "-P", "-m", "moodwire.cli"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    """Each `moodwire` command's line, with what `echo` pipes into it."""
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if found := re.match(r'(?:echo "(.*)" \| |MOODWIRE_\w+=\S+ )?moodwire ([^>]*)', line):
            yield shlex.join(shlex.split(found[2], comments=True)), found[1] or ""


def run(line, stdin=""):
    arguments = shlex.split(line)
    if arguments[0] in ("run", "score", "recheck"):  # they take over signals or standard output
        subprocess.run([*_PYTHON, *arguments], input=stdin, encoding="utf-8", check=True)
    else:
        result = CliRunner().invoke(moodwire, arguments, stdin, catch_exceptions=False)
        assert result.exit_code == 0, result.output


def run_until_counted(line, counter):
    """For a command that never ends. It has to do some work, and then stop cleanly."""
    with moodwire_process(*shlex.split(line)) as process:
        counted = re.compile(rf"^moodwire_{counter}\S* [1-9]", re.MULTILINE)
        _until(lambda: counted.search(process.get("/metrics")[1]))
        process.send_signal(signal.SIGTERM)
        assert process.wait(120) == 0


def run_console(line):
    port = free_port()

    def answers():
        assert process.poll() is None, "the process has ended"
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/api/board") as got:
            return b'"sources":[{' in got.read()

    with subprocess.Popen([*_PYTHON, *shlex.split(line), f"--console-port={port}"]) as process:
        try:
            _until(answers)
        finally:
            process.kill()


def _until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.1)
