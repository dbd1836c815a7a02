"""Keeps what a build needs again later in a temporary file, so that its memory does not grow with the sessions."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, TypeVar

from msgspec import msgpack

T = TypeVar("T")


class Shelf(Mapping[str, T]):
    """Values of one type, by name. Each is read from the file whenever it is asked for."""

    def __init__(self, file: IO[bytes], kind: type[T]) -> None:
        self._file = file
        self._decode = msgpack.Decoder(kind).decode
        self._places: dict[str, tuple[int, int]] = {}

    def put(self, name: str, value: T) -> None:
        """Adds a value."""
        start = self._file.seek(0, os.SEEK_END)
        self._places[name] = (start, self._file.write(msgpack.encode(value)))

    def __getitem__(self, name: str) -> T:
        start, size = self._places[name]
        self._file.seek(start)
        value: T = self._decode(self._file.read(size))
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


@contextmanager
def open_shelf(kind: type[T]) -> Iterator[Shelf[T]]:
    """An empty shelf, which is gone afterwards."""
    with tempfile.TemporaryFile() as file:
        yield Shelf(file, kind)
