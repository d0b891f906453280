"""The libraries take every flag of the command that bears on a detector or its faces."""

import ctypes
import inspect
import re

import faceloc
import pytest
from conftest import BUILT, FIXTURES, C, run
from faceloc._ray_settings import NAME, RowSettings

GROUP = FIXTURES / "group.jpg"

# The parts of `faceloc detect --help` whose flags are about finding faces.
HEADINGS = ("Search", "Faces", "Reading", "Engine")

# These are arguments or calls of their own in the libraries, or are about reading video.
NOT_SETTINGS = {"upsample", "smooth", "landmarks", "encodings", "video", "every"}

# The command takes these from the environment.
PLACES_OF_WEIGHTS = {"model_dir", "cache", "mirror", "offline", "pip"}


@pytest.fixture(scope="module")
def settings():
    """The command's flags, under the names that the libraries give them."""
    text = run(BUILT / "faceloc", "detect", "--help").stdout
    sections = dict(re.findall(r"^(\w+):\n((?: .*\n|\n)*)", text, re.MULTILINE))
    flags = re.findall(r"^ {2,6}(?:-\w, )?--([\w-]+)", "".join(sections[name] for name in HEADINGS), re.MULTILINE)
    names = {"threads" if flag == "cpus" else flag.replace("-", "_") for flag in flags}
    assert {"model", "max_faces", "threads"} | NOT_SETTINGS <= names
    # This flag is one of every command, and so stands under no such heading.
    assert "--accept-non-commercial" in text
    return (names | {"accept_non_commercial"}) - NOT_SETTINGS


def test_the_c_library_knows_every_setting(settings):
    library = ctypes.CDLL(str(BUILT / "libfaceloc_c.so"))
    library.faceloc_last_error.restype = ctypes.c_char_p
    for name in settings | PLACES_OF_WEIGHTS | {"no_such_thing"}:
        # The second setting is refused if the first is not, so that no detector is made.
        pairs = (ctypes.c_char_p * 5)(name.encode(), b"1", b"threads", b"many", None)
        assert library.faceloc_detector_new(pairs, ctypes.byref(ctypes.c_void_p())) != 0
        is_unknown = b"there is no setting" in library.faceloc_last_error()
        assert is_unknown == (name == "no_such_thing"), name


def test_the_header_lists_every_setting(settings):
    listed = re.search(r"These are the names:(.*?)# Safety", (C / "include/faceloc.h").read_text(), re.DOTALL)[1]
    assert set(re.findall(r"`(\w+)`", listed)) == settings | PLACES_OF_WEIGHTS


def test_pythons_detector_takes_every_setting(settings):
    # Python's loaders have `orient` for this one.
    assert set(inspect.signature(faceloc.Detector).parameters) == settings - {"ignore_orientation"}


def test_pythons_detector_keeps_only_some_faces():
    image = faceloc.load_image_file(GROUP)
    faces = faceloc.Detector().detect(image, 0)
    best = faceloc.Detector(max_faces=1)
    assert len(faces) == 2 and best.detect(image, 0) == best.detect_file(GROUP, 0) == faces[:1]
    assert faceloc.Detector(larger_than=999).batch_detect([image], 0) == [[]]


def test_ray_tells_a_job_that_keeps_other_faces():
    def job(**settings):
        return RowSettings(faceloc.Detector(**settings)._native_detector().row_settings(), 0, None, False, "cpu")

    def words_of(settings):
        return NAME.match(settings.start_of_names())["words"]

    plain = job()
    limited = job(max_faces=2)
    assert plain.hash != limited.hash
    assert limited.differences_from(words_of(plain)) == "max_faces is off there and 2 here"
    assert plain.differences_from(words_of(limited)) == "max_faces is 2 there and off here"
