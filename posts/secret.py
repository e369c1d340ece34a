class Secret:
    """A credential that prints as stars, so that no log or error can hold it by accident."""

    def __init__(self, value: str) -> None:
        self._value = value

    def reveal(self) -> str:
        return self._value

    def __repr__(self) -> str:
        return "********"
