class MoodwireError(Exception):
    """A failure that the user can act on. Its message is one line: the cause, then the fix."""
