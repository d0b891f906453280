"""An embedding is an array that knows its encoder. These tests need no model."""

import copy
import json
import pickle

import faceloc
import numpy as np
import pytest
from conftest import dlib_faces
from faceloc import Embedding

SFACE = "sface:fb143eea07838aa5"


def at_cosine(cosine, encoder=SFACE):
    """An embedding of 128 numbers, whose cosine with `at_cosine(1)` is this."""
    return Embedding([cosine, np.sqrt(1 - cosine**2)] + [0] * 126, encoder)


def test_stored_numbers_become_an_embedding_again():
    made = Embedding(np.sin(np.arange(128)), "sface")
    assert made.encoder == SFACE and made.dtype == np.float32 and np.linalg.norm(made) == pytest.approx(1)
    numbers, encoder = json.loads(json.dumps([made.tolist(), made.encoder]))
    copies = [Embedding(numbers, encoder), copy.copy(made), copy.deepcopy(made), made.copy(), made.astype(float)]
    copies += [pickle.loads(pickle.dumps(made, protocol)) for protocol in range(pickle.HIGHEST_PROTOCOL + 1)]
    for again in copies:
        assert again.encoder == SFACE and np.array_equal(again, made)


def test_arithmetic_gives_plain_numbers():
    first = at_cosine(1)
    second = at_cosine(0.6)
    for cosine in [first @ second, np.dot(first, second), (first * second).sum()]:
        assert type(cosine) is np.float32 and cosine == pytest.approx(0.6)
    matrix = np.stack([first, second])
    for array in [matrix, first + second, first > 0, matrix @ first, np.dot(matrix, first), np.mean([first], 0)]:
        assert type(array) is np.ndarray
    assert first[:10].encoder is None and first.argsort().encoder is None and first[None].encoder == SFACE
    second *= 2
    assert faceloc.face_distance([first], second) == pytest.approx([0.4])


def test_the_distance_is_one_minus_the_cosine():
    known = [at_cosine(1), at_cosine(0.5), at_cosine(0.41), at_cosine(-1, "renamed:fb143eea07838aa5")]
    column = np.empty(4, object)
    column[:] = known
    for faces in [known, tuple(known), column, Embedding(known, SFACE), list(Embedding(known, SFACE))]:
        assert faceloc.face_distance(faces, known[0]) == pytest.approx([0, 0.5, 0.59, 2], abs=1e-6)
        # The third is within dlib's tolerance, and not within the encoder's.
        assert faceloc.compare_faces(faces, known[0]) == [True, True, False, False]
    assert faceloc.compare_faces(known, known[0], 0.637) == [True, True, True, False]
    assert faceloc.compare_faces([], known[0]) == []


def test_many_known_faces_make_the_tolerance_stricter():
    assert faceloc.compare_faces([at_cosine(0.45)], at_cosine(1)) == [True]
    assert not any(faceloc.compare_faces([at_cosine(0.45)] * 1000, at_cosine(1)))


def test_two_encoders_are_never_compared():
    ours = at_cosine(1)
    foreign = at_cosine(1, "sface_f32")
    encoding = np.array(dlib_faces()[0]["encoding"])
    for other, message in [(foreign, "encoders differ"), (encoding, "dlib's encodings")]:
        for known, face in [([ours], other), ([other], ours), ([ours, other], ours), (other[None], ours)]:
            with pytest.raises(ValueError, match=message):
                faceloc.compare_faces(known, face)
        with pytest.raises(ValueError, match=message):
            faceloc.cluster_faces([ours, other])
    with pytest.raises(ValueError, match="encoders differ"):
        Embedding([ours, foreign], SFACE)


@pytest.mark.parametrize("numbers", [[], [0, 0], [1, np.nan], [[1, 0], [0, 0]], 1, np.ones((2, 2, 2))])
def test_numbers_that_are_no_embedding_are_refused(numbers):
    with pytest.raises(ValueError, match="an embedding"):
        Embedding(numbers, SFACE)


@pytest.mark.parametrize("encoder", ["dlib", "yunet", "model.onnx", "sface:fb14"])
def test_an_encoder_is_an_id_or_a_published_name(encoder):
    with pytest.raises(ValueError, match="not the id of an encoder"):
        Embedding([1], encoder)


def test_faces_are_sorted_into_people():
    # The second and the third are neighbours by their cosine, and would not be by dlib's distance.
    faces = [at_cosine(-1), at_cosine(1), at_cosine(0.6)]
    assert faceloc.cluster_faces(faces) == faceloc.cluster_faces(Embedding(faces, SFACE)) == [1, 0, 0]
    assert faceloc.cluster_faces(faces, tolerance=0.3) == [0, 1, 2]
    assert faceloc.cluster_faces([np.full(128, value) for value in (0.2, 0.1, 0.11)]) == [1, 0, 0]
    assert faceloc.cluster_faces([]) == []
    with pytest.raises(ValueError, match="these have 512"):
        faceloc.cluster_faces(np.ones((2, 512)))
