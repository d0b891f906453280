"""A CancelToken stops long calls from another thread. Each call here would otherwise take minutes."""

import asyncio
import itertools
import threading
import time

import faceloc
import pytest
from conftest import FIXTURES

BOX = (0, 79, 88, 0)

# Far less than the long calls take.
WAIT_SECONDS = 45


@pytest.fixture(scope="module")
def face():
    return faceloc.load_image_file(FIXTURES / "face.png")


def encode_for_long(face):
    return faceloc.face_encodings(face, [BOX] * 10, num_jitters=100_000)


def search_for_ever(face):
    return faceloc.batch_face_locations(itertools.repeat(face), 2)


@pytest.mark.parametrize("call", [encode_for_long, search_for_ever])
def test_a_long_call_stops_and_the_next_one_works(call, face):
    before = faceloc.face_encodings(face)[0].tolist()
    token = faceloc.CancelToken()
    threading.Timer(0.3, token.cancel).start()
    start = time.monotonic()
    with pytest.raises(faceloc.CancelledError):
        token.run(call, face)
    assert token.is_cancelled and time.monotonic() - start < WAIT_SECONDS
    assert faceloc.face_encodings(face)[0].tolist() == before


def test_a_token_that_is_not_cancelled_changes_nothing(face):
    token = faceloc.CancelToken()
    found = token.run(faceloc.face_locations, face, number_of_times_to_upsample=0)
    assert found == faceloc.face_locations(face, 0) and not token.is_cancelled


def test_either_of_two_nested_tokens_stops_a_call(face):
    cancelled = faceloc.CancelToken()
    cancelled.cancel()
    for outer, inner in itertools.permutations([cancelled, faceloc.CancelToken()]):
        with pytest.raises(faceloc.CancelledError):
            outer.run(inner.run, faceloc.face_locations, face)


def test_a_timeout_in_asyncio_ends_the_work(face):
    async def give_up():
        token = faceloc.CancelToken()
        try:
            await asyncio.wait_for(asyncio.to_thread(token.run, encode_for_long, face), 0.3)
        finally:
            token.cancel()

    start = time.monotonic()
    # `asyncio.run` waits for the thread before it returns.
    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(give_up())
    assert time.monotonic() - start < WAIT_SECONDS
