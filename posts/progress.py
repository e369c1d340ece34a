"""One look for progress bars, on standard error."""

from rich.console import Console
from rich.progress import Progress


def progress_bar() -> Progress:
    """A bar that vanishes when done, and stays silent when standard error is not a terminal."""
    console = Console(stderr=True)
    return Progress(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    )
