"""Reads the inputs and outputs of an ONNX file, and steps over its weights without loading them."""

import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .._errors import WeightsError

# The numbers of the fields in onnx.proto.
MODEL_GRAPH = 7
GRAPH_INITIALIZER = 5
GRAPH_INPUT = 11
GRAPH_OUTPUT = 12
TENSOR_NAME = 8
VALUE_NAME = 1
DIMENSION_VALUE = 1

# The way from a value to its dimensions: its type, that type as a tensor's, its shape, and
# each `dim`.
VALUE_DIMENSIONS = (2, 1, 2, 1)

# Protobuf's wire types, and the bytes of those that have a fixed size.
VARINT = 0
LENGTH_DELIMITED = 2
FIXED_BYTES = {1: 8, 5: 4}

# A size of -1 is stored as a number of 64 bits. No size that is meant comes near this.
LARGEST_SIZE = 1 << 31


class Signature(NamedTuple):
    """The shape of each input, with None for any size, and the number of outputs."""

    inputs: list[list[int | None]]
    output_count: int


class Message(NamedTuple):
    """A protobuf message, as its place in a file."""

    file: mmap.mmap
    start: int
    end: int

    def fields(self) -> Iterator[tuple[int, "int | Message"]]:
        """The number and the value of each field that is a whole number, a text or a message."""
        position = self.start
        while position < self.end:
            key, position = self.varint(position)
            number, wire_type = divmod(key, 8)
            if wire_type in FIXED_BYTES:
                position += FIXED_BYTES[wire_type]
                continue
            value, position = self.varint(position)
            if wire_type == VARINT:
                yield number, value
            elif wire_type == LENGTH_DELIMITED and position + value <= self.end:
                yield number, Message(self.file, position, position + value)
                position += value
            else:
                raise ValueError("it is cut short, or is of another format")

    def varint(self, start: int) -> tuple[int, int]:
        """The number at `start`, and the position after it."""
        value = 0
        for index, byte in enumerate(self.file[start : min(start + 10, self.end)]):
            value |= (byte & 0x7F) << (7 * index)
            if byte < 0x80:
                return value, start + index + 1
        raise ValueError("it is cut short, or is of another format")

    def find(self, number: int, *further: int) -> Iterator["Message"]:
        """The messages in the fields with this number, or those that lie `further` inside them."""
        for found, value in self.fields():
            if found == number and isinstance(value, Message):
                yield from value.find(*further) if further else [value]

    def text(self, number: int) -> bytes:
        return b"".join(self.file[found.start : found.end] for found in self.find(number))


def read_signature(path: Path) -> Signature:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
            return signature_of(Message(contents, 0, len(contents)))
    except (OSError, ValueError) as error:
        raise WeightsError(f"{path}: this cannot be read as an ONNX file: {error}") from error


def signature_of(model: Message) -> Signature:
    graph = next(model.find(MODEL_GRAPH), None)
    if graph is None:
        raise ValueError("it has no graph")
    # Old exporters list the weights among the inputs.
    weights = {tensor.text(TENSOR_NAME) for tensor in graph.find(GRAPH_INITIALIZER)}
    inputs = [value for value in graph.find(GRAPH_INPUT) if value.text(VALUE_NAME) not in weights]
    shapes = [list(map(size_of, value.find(*VALUE_DIMENSIONS))) for value in inputs]
    return Signature(shapes, len(list(graph.find(GRAPH_OUTPUT))))


def size_of(dimension: Message) -> int | None:
    size = dict(dimension.fields()).get(DIMENSION_VALUE)
    return size if isinstance(size, int) and 0 < size < LARGEST_SIZE else None
