"""How a stage of the gate says no."""

from collections.abc import Iterator
from contextlib import contextmanager


class Refusal(Exception):
    """Each reason says what would make the move legal."""

    def __init__(self, *reasons: str) -> None:
        self.reasons = reasons


@contextmanager
def refusing(what: str) -> Iterator[None]:
    """Turns a value that cannot be read into a refusal."""
    try:
        yield
    except ValueError as error:
        raise Refusal(f"{what}: {str(error).rstrip('.')}.") from error
