"""A photo is upright on every way in."""

import io

import faceloc
import numpy as np
import pytest
from conftest import FIXTURES
from PIL import Image, ImageOps
from ray_worker import workers_rows

UPRIGHT = np.asarray(Image.open(FIXTURES / "face.png"))

# How a camera stores an upright scene under each orientation.
STORED = {
    1: UPRIGHT,
    2: UPRIGHT[:, ::-1],
    3: UPRIGHT[::-1, ::-1],
    4: UPRIGHT[::-1],
    5: UPRIGHT.swapaxes(0, 1),
    6: np.rot90(UPRIGHT),
    7: UPRIGHT[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(UPRIGHT, -1),
}


def photo(orientation, format="PNG"):
    image, exif, file = Image.fromarray(STORED[orientation]), Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    if format != "TIFF":
        exif[0x8769] = {0xA002: image.width, 0xA003: image.height}
    image.save(file, format, exif=exif, lossless=True)
    return file.getvalue()


@pytest.fixture(scope="module")
def detector():
    return faceloc.Detector()


@pytest.fixture(scope="module")
def expected(detector):
    faces = detector.detect(UPRIGHT, 0)
    assert faces
    return faces


@pytest.mark.parametrize("format", ["PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", STORED)
def test_files_bytes_and_pillows_images(orientation, format, detector, expected, tmp_path):
    data, path = photo(orientation, format), tmp_path / "photo"
    path.write_bytes(data)
    loaded = [faceloc.load_image_file(path), faceloc.load_image_file(io.BytesIO(data)), faceloc.load_image_bytes(data)]
    assert np.array_equal(loaded, [UPRIGHT] * 3)
    assert np.array_equal(faceloc.load_image_file(path, orient=False), STORED[orientation])
    assert np.array_equal(faceloc.load_image_bytes(data, orient=False), STORED[orientation])

    opened = Image.open(io.BytesIO(data))
    assert detector.detect(opened, 0) == expected
    images = [opened, opened.convert("RGBA"), ImageOps.exif_transpose(opened)]
    assert detector.batch_detect(images, 0) == [expected] * 3


def test_one_person_has_one_encoding_however_the_photo_is_stored():
    sideways = photo(6)
    expected = faceloc.face_encodings(UPRIGHT)
    assert len(expected) == 1
    for image in (faceloc.load_image_bytes(sideways), Image.open(io.BytesIO(sideways))):
        assert np.array_equal(faceloc.face_encodings(image), expected)


def test_a_pillow_image_is_not_turned_twice_nor_changed(detector, expected):
    opened = Image.open(io.BytesIO(photo(6)))
    assert detector.detect(opened.rotate(270, expand=True), 0) == expected
    assert detector.detect(opened, 0) == expected
    assert np.array_equal(opened, STORED[6]) and opened.getexif()[0x0112] == 6


def test_damaged_exif_does_no_harm(detector, expected):
    image = Image.fromarray(UPRIGHT)
    image.info["exif"] = b"Exif\0\0no TIFF header"
    assert detector.detect(image, 0) == expected


def test_rays_worker(expected, tmp_path):
    (tmp_path / "a.png").write_bytes(photo(6))
    rows = workers_rows([tmp_path / "a.png"], {})
    assert [(face["right"], face["bottom"]) for face in rows[0]["faces"]] == [expected[0].location[1:3]]
