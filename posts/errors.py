class MoodwireError(Exception):
    """A failure that the user can act on. Its message is one line: the cause, then the fix."""


def how_to_install(extra: str) -> str:
    # The environment that make creates has no pip.
    return f"in Moodwire's folder run make install EXTRA={extra}, or pip install '.[{extra}]'"
