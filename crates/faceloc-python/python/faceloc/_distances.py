"""How far encodings or embeddings are from each other, and which of them are one person's."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._embedding import common_encoder, scaled_to_length_one

# One of dlib's encodings or an embedding, or a matrix with one in each row.
Numbers = NDArray[np.floating[Any]]

# face_recognition takes two encodings within this distance for one person.
DLIB_TOLERANCE = 0.6


def face_distance(face_encodings: Sequence[Numbers] | Numbers, face_to_compare: Numbers) -> NDArray[np.float64]:
    """The distance from each of the encodings or embeddings to the one.

    Between dlib's encodings it is Euclidean, and up to 0.6 is usually one person. Between
    embeddings it is 1 - cosine, and they have to be of one encoder.
    """
    if hasattr(face_encodings, "__len__") and not len(face_encodings):
        return np.empty(0)
    encoder = common_encoder(face_encodings, face_to_compare)
    known = as_floats(face_encodings, "the known encodings")
    face = as_floats(face_to_compare, "the encoding to compare")
    check_shapes(known.shape, face.shape)
    check_finite(known, "the known encodings")
    check_finite(face, "the encoding to compare")
    if encoder is not None:
        return cosine_distances(known, face)
    distances: NDArray[np.float64] = np.linalg.norm(known - face, axis=1)
    return distances


def cosine_distances(known: Numbers, face: Numbers) -> NDArray[np.float64]:
    cosines = np.atleast_2d(scaled_to_length_one(known)) @ np.atleast_2d(scaled_to_length_one(face)).T
    distances: NDArray[np.float64] = np.clip(1 - cosines.ravel().astype(np.float64), 0, 2)
    return distances


def compare_faces(
    known_face_encodings: Sequence[Numbers] | Numbers, face_encoding_to_check: Numbers, tolerance: float | None = None
) -> list[np.bool_]:
    """Whether each of the known encodings or embeddings is within `tolerance` of the one to check.

    The default is 0.6 for dlib's encodings. For embeddings it is that of `faceloc identify`, which
    falls as the known faces grow in number, since each is a chance for a stranger to match.
    """
    check_tolerance(tolerance)
    distances = face_distance(known_face_encodings, face_encoding_to_check)
    if tolerance is None:
        encoder = common_encoder(face_encoding_to_check)
        tolerance = DLIB_TOLERANCE if encoder is None else _native.naming_tolerance(len(distances))
    return list(distances <= tolerance)


def cluster_faces(faces: Sequence[Numbers] | Numbers, tolerance: float | None = None) -> list[int]:
    """Sorts encodings or embeddings into people, as `faceloc cluster` does.

    It gives the number of each face's person. People are numbered from 0, and those with the most
    faces come first. A face joins the group that most of its near neighbours are in. `tolerance`
    sets how near they must be, and its default is the encoder's own.
    """
    check_tolerance(tolerance)
    if not len(faces):
        return []
    encoder = common_encoder(faces)
    rows = as_floats(faces, "the faces")
    if rows.ndim != 2:
        raise ValueError(f"the faces have the shape {rows.shape}, and have to be a list of encodings or embeddings")
    check_finite(rows, "the faces")
    return _native.cluster_rows(np.asarray(rows, np.float32), encoder, tolerance)


def check_tolerance(tolerance: float | None) -> None:
    if tolerance is not None and math.isnan(tolerance):
        raise ValueError("tolerance is NaN, and has to be a distance such as 0.6")


def as_floats(encodings: Any, name: str) -> NDArray[Any]:
    if isinstance(encodings, np.ndarray) and encodings.dtype.kind == "f":
        return np.asarray(encodings)
    # A column of a data frame is an array of objects, each of which is an encoding.
    if getattr(encodings, "dtype", None) == np.dtype(object):
        encodings = encodings.tolist()
    if encodings is None:
        raise TypeError(f"{name}: got None, and an encoding is 128 numbers")
    try:
        return np.asarray(encodings, np.float64)
    except (TypeError, ValueError) as error:
        shapes = set(map(np.shape, encodings)) if isinstance(encodings, list | tuple) else set()
        if len(shapes) > 1:
            listed = " and ".join(map(str, sorted(shapes)))
            raise ValueError(f"{name}: the list mixes the shapes {listed}, and an encoding has (128,)") from None
        raise TypeError(f"{name}: got {type(encodings).__name__}, and an encoding is 128 numbers") from error


def check_shapes(known: tuple[int, ...], face: tuple[int, ...]) -> None:
    """Refuses all but a list of encodings and one encoding.

    Two slips are accepted, since they can mean nothing else: the arguments in the other order, and
    the one encoding in a list of its own. NumPy alone would also stretch a number or a nested list
    to fit, and would compare two lists pair by pair.
    """
    dimensions = (len(known), len(face))
    is_list_and_one = dimensions in ((2, 1), (1, 2)) or (dimensions == (2, 2) and 1 in (known[0], face[0]))
    if is_list_and_one and known[-1] == face[-1] > 1:
        return
    hint = ""
    if 0 in face:
        hint = "; face_encodings gives an empty list if it finds no face"
    elif len(known) > 2 or len(face) > 1:
        hint = "; face_encodings gives a list, with an encoding for each face"
    raise ValueError(
        f"the known encodings have the shape {known} and the one to compare {face}, "
        f"and they have to be a list of shape (n, 128) and one of shape (128,){hint}"
    )


def check_finite(encodings: NDArray[Any], name: str) -> None:
    """Refuses NaN and infinity, since `argmin` would take a distance of NaN for the smallest."""
    is_finite = np.isfinite(encodings)
    if not is_finite.all():
        place = np.argwhere(~is_finite)[0].tolist()
        raise ValueError(f"{name}: the number at {place} is {encodings[tuple(place)]}, and has to be finite")
