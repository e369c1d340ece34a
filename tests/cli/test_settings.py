import subprocess
import sys
from pathlib import Path
from typing import Annotated, Literal

import click
import pytest
from msgspec import Meta, Struct

from moodwire.cli.main import moodwire
from moodwire.cli.settings import with_settings
from moodwire.posts.errors import MoodwireError
from moodwire.posts.secret import Secret


class Kettle(Struct, frozen=True):
    cups: Annotated[int, Meta(ge=1, description="How many cups to boil.")] = 1
    tea: Literal["green", "black"] = "black"
    whistle: bool = True
    lid_code: Secret | None = None


def settings(*flags):
    seen = []

    @click.command()
    @with_settings(kettle=Kettle)
    def boil(kettle):
        seen.append(kettle)

    boil(flags, standalone_mode=False)
    return seen[0]


def test_flags_beat_variables_which_beat_the_file(monkeypatch):
    assert settings().cups == 1
    Path("moodwire.toml").write_text("cups = 2\r\nwhistle = false\r\n", encoding="utf-8-sig")
    assert settings() == Kettle(cups=2, whistle=False)
    monkeypatch.setenv("MOODWIRE_CUPS", "3")
    assert settings().cups == 3
    assert settings("--cups", "4", "--whistle") == Kettle(cups=4)


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ("cup = 2", "unknown setting cup in moodwire.toml; did you mean cups"),
        ("cups = 0", "cups in moodwire.toml: Expected `int` >= 1"),
        ('tea = "mint"', "tea in moodwire.toml.*use one of black, green"),
        ('[brands]\nklm = "klm"\nlid_code = "hush"', "lid_code stands under .*move it above"),
        ("tea = green", "not valid TOML.*line 1"),
    ],
)
def test_a_wrong_setting_is_named(stored, message):
    Path("moodwire.toml").write_text(stored)
    with pytest.raises(MoodwireError, match=message):
        settings()


def test_a_secret_has_no_flag_and_never_prints(monkeypatch):
    with pytest.raises(click.NoSuchOption):
        settings("--lid-code", "hush")
    monkeypatch.setenv("MOODWIRE_LID_CODE", "hush")
    assert settings().lid_code.reveal() == "hush"
    assert "hush" not in repr(settings())


def test_an_error_is_one_line(cli):
    for arguments in (["evaluate", "absent.csv"], ["score", "-", "--device", "tpu"], ["scor"]):
        result = cli(*arguments)
        assert result.returncode != 0
        assert result.stderr.startswith("moodwire: ")
        assert result.stderr.count("\n") == 1


def test_every_command_has_examples():
    visible = [command for command in moodwire.commands.values() if not command.hidden]
    assert [command.name for command in visible if "Example" not in command.help] == []


def test_help_imports_nothing_heavy():
    code = "import sys, moodwire.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "aiohttp", "aiokafka", "faust", "rich", "keras"} & set(loaded)
