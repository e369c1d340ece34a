from pathlib import Path

import click
import pytest

from moodwire.cli.brand_option import with_brands
from moodwire.cli.settings import with_settings
from moodwire.posts.errors import MoodwireError

FILE = Path("moodwire.toml")


def brands_given(*arguments):
    given = []

    @click.command()
    @with_settings()
    @with_brands
    def command(brands):
        given.append(brands)

    command(arguments, standalone_mode=False)
    return given[0]


def test_flags_come_before_the_variable_and_the_file(monkeypatch):
    assert not brands_given().current
    FILE.write_text("[brands]\nfile = 'file'")
    assert brands_given().current.names == ("file",)
    monkeypatch.setenv("MOODWIRE_BRAND", "a=a OR b\nc=c")
    assert brands_given().current.queries == {"a": "a OR b", "c": "c"}
    flagged = brands_given("--brand", 'klm = klm OR "a=b"', "--brand", "zorbix")
    assert flagged.poll().queries == {"klm": 'klm OR "a=b"', "zorbix": "zorbix"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["a=a", "a=b"], "twice"),
        (["a="], "empty"),
        (["=a"], "no name"),
        (["a=caf\udce9"], "not UTF-8"),
    ],
)
def test_bad_flags(flags, message):
    with pytest.raises(MoodwireError, match=message):
        brands_given(*(f"--brand={flag}" for flag in flags))


def test_a_name_with_a_dot_is_told_to_take_quotes():
    FILE.write_text("[brands]\nbooking.com = 'booking.com'")
    with pytest.raises(MoodwireError, match="name with a dot"):
        brands_given()


def test_an_edit_is_picked_up_and_any_other_change_is_not():
    path = Path("other.toml")
    path.write_text("[brands]\na = 'a'")
    live = brands_given("--config", str(path))
    first = live.current
    path.write_text("# a comment\n[brands]\na = 'a'")
    assert live.poll() is first
    path.write_text("[brands]\na = 'b'")
    assert live.poll().queries == {"a": "b"}
    path.write_text("[brands]")
    assert not live.poll()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("[brands]\na = '(a'", "never closed"),
        ("[brands]\na = ", "not valid TOML"),
        ("[brands]\na = 3", "not text"),
        ("brands = ['a']", "not a table"),
        ("", "no [brands]"),
        (None, "no [brands]"),
    ],
)
def test_a_broken_edit_is_refused_once_and_the_old_brands_stay(content, reason, caplog):
    FILE.write_text("[brands]\na = 'a'")
    live = brands_given()
    first = live.current
    if content is None:
        FILE.unlink()
    else:
        FILE.write_text(content)
    assert live.poll() is live.poll() is first
    assert live.refused == caplog.text.count(reason) == 1
    FILE.write_text("[brands]\nb = 'b'")
    assert live.poll().names == ("b",)
