"""The numbers that SFace or ArcFace gives a face, in an array that knows its encoder."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

# Numbers whose length is this near to 1 are not scaled again, so that stored ones keep their bits.
LENGTH_ERROR = 1e-6


class Embedding(np.ndarray[Any, np.dtype[np.float32]]):
    """An array of `float32` with length 1, which is close for two photos of one person.

    `encoder` is the id of the network that made it, such as "sface:fb143eea07838aa5". A copy or a
    pickle keeps that, and the result of arithmetic is a plain array. To store an embedding in any
    other way, store its `encoder` too, and call `Embedding(numbers, encoder)` later. That also
    takes a published encoder's name, numbers of any length, and a matrix with a face in each row.
    """

    # This is None in a part of an embedding, such as its first ten numbers.
    encoder: str | None

    # Where NumPy joins or multiplies an embedding and a plain array, the result is plain.
    __array_priority__ = -1.0

    def __new__(cls, numbers: ArrayLike, encoder: str) -> "Embedding":
        if not isinstance(encoder, str):
            raise TypeError(f'encoder is {encoder!r}, and has to be an id such as "sface:fb143eea07838aa5"')
        encoder = _native.encoder_id(encoder)
        for given in encoders_in(numbers):
            if given is not None:
                check_same(given, encoder)
        values = np.array(numbers, np.float32)
        if values.ndim not in (1, 2) or not values.shape[-1]:
            raise ValueError(f"an embedding is a list of numbers, or a matrix of such rows; got shape {values.shape}")
        return with_encoder(scaled_to_length_one(values), encoder)

    def __array_finalize__(self, source: Any) -> None:
        is_whole = isinstance(source, Embedding) and self.shape[-1:] == source.shape[-1:] and self.dtype.kind == "f"
        self.encoder = source.encoder if is_whole else None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        # Arithmetic in place, such as `embedding /= 2`, leaves the embedding what it is.
        if array is self:
            return self
        plain = np.asarray(array)
        return plain[()] if plain.ndim == 0 else plain

    def __reduce_ex__(self, protocol: Any, /) -> tuple[Any, ...]:
        return with_encoder, (np.asarray(self), self.encoder)


def with_encoder(values: NDArray[Any], encoder: str | None) -> Embedding:
    """Marks numbers as an encoder's, without checking or copying them.

    Pickles call this by name.
    """
    embedding = values.view(Embedding)
    embedding.encoder = encoder
    return embedding


def from_native(embedding: "_native._Embedding") -> Embedding:
    values, encoder, _ = embedding
    return with_encoder(values, encoder)


def scaled_to_length_one(values: NDArray[Any]) -> NDArray[Any]:
    """The vector, or each row of the matrix, with length 1.

    It is not copied if it has that already.
    """
    lengths = np.sqrt(np.einsum("...i,...i", values, values, dtype=np.float64))[..., None]
    if not (np.isfinite(lengths) & (lengths > 0)).all():
        raise ValueError("an embedding has to be finite numbers that are not all zero")
    is_scaled = abs(lengths - 1) <= LENGTH_ERROR
    if is_scaled.all():
        return values
    scaled: NDArray[Any] = values / np.where(is_scaled, 1, lengths)
    return scaled.astype(values.dtype)


def common_encoder(*arguments: Any) -> str | None:
    """The one encoder of some embeddings or lists of them, or None for plain numbers."""
    found = dict.fromkeys(encoder for argument in arguments for encoder in encoders_in(argument))
    encoders = [encoder for encoder in found if encoder is not None]
    if not encoders:
        return None
    if None in found:
        raise ValueError(
            f"an embedding of {encoders[0]} cannot be compared with dlib's encodings or other plain numbers; "
            "if those are stored embeddings, make them so again with faceloc.Embedding(numbers, encoder)"
        )
    for other in encoders[1:]:
        check_same(encoders[0], other)
    return encoders[0]


def encoders_in(value: Any) -> Iterator[str | None]:
    """The encoder of an embedding, or of each in a list. Plain numbers have None."""
    if isinstance(value, Embedding):
        yield value.encoder
    elif is_list(value):
        yield from (item.encoder if isinstance(item, Embedding) else None for item in value)
    elif value is not None:
        yield None


def is_list(value: Any) -> bool:
    """Whether this can hold embeddings, as a list or a column of objects can."""
    if hasattr(value, "dtype"):
        return bool(value.dtype == np.dtype(object) and np.ndim(value))
    return hasattr(value, "__len__") and hasattr(value, "__iter__")


def check_same(encoder: str, other: str) -> None:
    """Refuses two encoders.

    One file is the same encoder under any name, so only its hash counts.
    """
    if encoder.rpartition(":")[2] != other.rpartition(":")[2]:
        raise ValueError(f"embeddings of {encoder} and of {other} cannot be compared, since the encoders differ")
