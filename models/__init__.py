"""Text to sentiment."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from moodwire.models.classifier import Classifier

__all__ = ["Classifier"]


def __getattr__(name: str) -> object:
    # Every command imports this package for its settings, and most never need NumPy.
    if name == "Classifier":
        from moodwire.models.classifier import Classifier

        return Classifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
