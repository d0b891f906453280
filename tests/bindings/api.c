// api FACE LABELLED_MODEL, on a driver that cannot start.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "faceloc.h"

#define FAILS(call, status, words) assert((call) == (status) && strstr(faceloc_last_error(), words))

static void count(const char *message, void *warnings) {
    ++*(int *)warnings;
    puts(message);
}

int main(int argc, char **argv) {
    FacelocDetector *detector;
    FacelocImage *image;
    FacelocFaces *faces, *same;
    int warnings = 0;
    assert(argc == 3);
    faceloc_set_warning_handler(count, &warnings);
    FAILS(faceloc_detector_new(NULL, NULL), FACELOC_ERROR_ARGUMENT, "null");
    FAILS(faceloc_detector_new((const char *[]){"colour", "red", NULL}, &detector), FACELOC_ERROR_ARGUMENT, "colour");
    FAILS(faceloc_detector_new((const char *[]){"threads", NULL}, &detector), FACELOC_ERROR_ARGUMENT, "no value");
    FAILS(faceloc_detector_new((const char *[]){"device", "cuda", NULL}, &detector), FACELOC_ERROR_DEVICE, "error 35");
    FAILS(faceloc_detector_new((const char *[]){"weights", argv[1], NULL}, &detector), FACELOC_ERROR_WEIGHTS, "face.png");
    FAILS(faceloc_image_load(NULL, 1, &image), FACELOC_ERROR_ARGUMENT, "null");
    assert(!detector && !image && warnings == 0);
    assert(faceloc_detector_new(NULL, &detector) == FACELOC_OK && warnings == 1);

    char text[8];
    assert(faceloc_detector_backend(detector, text, sizeof text) > 50 && !strcmp(text, "the CPU"));

    assert(faceloc_image_load(argv[1], 1, &image) == FACELOC_OK);
    const FacelocPixels rgb = faceloc_image_pixels(image);
    const size_t stride = 4 * rgb.width + 5;
    uint8_t *bytes = calloc(rgb.height, stride);
    for (size_t at = 0; at < rgb.length; ++at) {
        bytes[at / rgb.stride * stride + at % rgb.stride / 3 * 4 + 2 - at % 3] = rgb.data[at];
    }
    FacelocPixels bgra = {bytes, rgb.height * stride, stride, rgb.width, rgb.height, FACELOC_BGRA};
    assert(faceloc_face_locations(detector, &rgb, 0, &faces) == FACELOC_OK);
    assert(faceloc_face_locations(detector, &bgra, 0, &same) == FACELOC_OK);
    assert(faceloc_faces_count(faces) == 1 && !faceloc_faces_get(faces, 1) && !faceloc_faces_get(faces, 0)->label);
    assert(faceloc_faces_get(faces, 0)->score == faceloc_faces_get(same, 0)->score);
    // dlib's box reaches past the left edge.
    const FacelocFace *face = faceloc_faces_get(faces, 0);
    assert(face->left == 0 && face->unclipped.left == -5 && face->unclipped.top == 2);
    assert(face->unclipped.right == 90 && face->unclipped.bottom == 97);
    faceloc_faces_free(faces), faceloc_faces_free(same);

    static uint8_t contents[1 << 16];
    FacelocImage *again;
    FILE *file = fopen(argv[1], "rb");
    const size_t length = fread(contents, 1, sizeof contents, file);
    fclose(file);
    assert(faceloc_image_load_bytes(contents, length, 1, 0, &again) == FACELOC_OK);
    assert(!memcmp(faceloc_image_pixels(again).data, rgb.data, rgb.length));
    assert(faceloc_face_locations(detector, &rgb, 0, &faces) == FACELOC_OK);
    assert(faceloc_face_locations_in_bytes(detector, contents, length, 0, &same) == FACELOC_OK);
    assert(faceloc_faces_get(faces, 0)->score == faceloc_faces_get(same, 0)->score);
    faceloc_image_free(again), faceloc_faces_free(faces), faceloc_faces_free(same);
    FAILS(faceloc_image_load_bytes(contents, length, 1, 100, &again), FACELOC_ERROR_IMAGE, "limit of 100");
    FAILS(faceloc_face_locations_in_bytes(detector, NULL, 0, 0, &faces), FACELOC_ERROR_IMAGE, "empty");
    FAILS(faceloc_face_locations_in_bytes(detector, NULL, 9, 0, &faces), FACELOC_ERROR_ARGUMENT, "null");

    FacelocFile *png;
    size_t png_length;
    assert(faceloc_pixels_encode(&bgra, FACELOC_PNG, &png) == FACELOC_OK);
    const uint8_t *png_bytes = faceloc_file_bytes(png, &png_length);
    assert(faceloc_image_load_bytes(png_bytes, png_length, 1, 0, &again) == FACELOC_OK);
    assert(!memcmp(faceloc_image_pixels(again).data, rgb.data, rgb.length));
    faceloc_image_free(again), faceloc_file_free(png);
    FAILS(faceloc_pixels_encode(&bgra, 99, &png), FACELOC_ERROR_ARGUMENT, "99");
    assert(!png && !faceloc_file_bytes(png, &png_length) && png_length == 0);

    // Each call that takes pixels refuses those of the wrong shape.
    FacelocPixels wrong[3] = {rgb, rgb, rgb};
    const char *causes[3] = {"do not fit", "do not fit", "negative"};
    wrong[0].length -= 1;
    wrong[1].stride = rgb.width;
    wrong[2].stride = -rgb.stride;
    for (int index = 0; index < 3; ++index) {
        const FacelocPixels *pixels = &wrong[index];
        const FacelocBox box = {0, 9, 9, 0, NULL, 0};
        FacelocPoint points[5];
        FacelocEncoding encoding;
        FAILS(faceloc_face_locations(detector, pixels, 0, &faces), FACELOC_ERROR_ARGUMENT, causes[index]);
        FAILS(faceloc_face_landmarks(detector, pixels, &box, 1, 5, points), FACELOC_ERROR_ARGUMENT, causes[index]);
        FAILS(faceloc_face_encodings(detector, pixels, &box, 1, 5, 1, &encoding), FACELOC_ERROR_ARGUMENT, causes[index]);
        FAILS(faceloc_pixels_encode(pixels, FACELOC_BMP, &png), FACELOC_ERROR_ARGUMENT, causes[index]);
    }

    FAILS(faceloc_face_locations(NULL, &rgb, 0, &faces), FACELOC_ERROR_ARGUMENT, "detector");
    FAILS(faceloc_face_locations(detector, NULL, 0, &faces), FACELOC_ERROR_ARGUMENT, "pixels");
    FAILS(faceloc_face_locations(detector, &rgb, UINT32_MAX, &faces), FACELOC_ERROR_TOO_LARGE, "limit");
    bgra.height += 1;
    FAILS(faceloc_face_locations(detector, &bgra, 0, &faces), FACELOC_ERROR_ARGUMENT, "do not fit");
    bgra.order = 99;
    FAILS(faceloc_face_locations(detector, &bgra, 0, &faces), FACELOC_ERROR_ARGUMENT, "99");
    assert(!faces && faceloc_faces_count(NULL) == 0);
    faceloc_detector_free(detector), faceloc_detector_free(NULL), free(bytes);

    assert(faceloc_detector_new((const char *[]){"weights", argv[2], "device", "cpu", NULL}, &detector) == FACELOC_OK);
    assert(faceloc_face_locations(detector, &rgb, 0, &faces) == FACELOC_OK);
    const char *label = faceloc_faces_get(faces, 0)->label;
    assert(!strcmp(label, "tall") || !strcmp(label, "=wide, \"cat\""));
    faceloc_faces_free(faces), faceloc_image_free(image), faceloc_detector_free(detector);
}
