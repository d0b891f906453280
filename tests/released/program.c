// program PHOTO: uses all of the released header, and prints the photo's boxes at upsample 0.
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "faceloc.h"

static void count(const char *message, void *warnings) { *(int *)warnings += message != NULL; }

static FacelocStatus build_with(const char *name, const char *value) {
    FacelocDetector *detector;
    const FacelocStatus status = faceloc_detector_new((const char *[]){name, value, NULL}, &detector);
    faceloc_detector_free(detector);
    return status;
}

int main(int argc, char **argv) {
    assert(argc == 2);
    int warnings = 0;
    const FacelocWarningHandler handler = count;
    faceloc_set_warning_handler(handler, &warnings);

    const char *const settings[] = {
        "weights", "face_recognition", "threshold", "0", "rotations", "false", "device", "cpu", "kernels", "portable",
        "precision", "f32", "threads", "1", "gpu_memory", "100", "max_pixels", "1000000", "pyramid", "6", NULL,
    };
    FacelocDetector *detector;
    assert(faceloc_detector_new(settings, &detector) == FACELOC_OK);
    char backend[200];
    const size_t length = faceloc_detector_backend(detector, backend, sizeof backend);
    assert(length == strlen(backend) && strstr(backend, "portable"));

    FacelocImage *image;
    assert(faceloc_image_load("no such file", 0, &image) == FACELOC_ERROR_IMAGE);
    assert(strstr(faceloc_last_error(), "no such file"));
    assert(faceloc_image_load(argv[1], 1, &image) == FACELOC_OK);
    const FacelocPixels pixels = faceloc_image_pixels(image);
    assert(pixels.data && pixels.order == FACELOC_RGB && pixels.stride == 3 * pixels.width);
    assert(pixels.length == pixels.stride * pixels.height);

    FacelocFaces *faces;
    assert(faceloc_face_locations(detector, &pixels, 0, &faces) == FACELOC_OK);
    for (size_t index = 0; index < faceloc_faces_count(faces); ++index) {
        const FacelocFace *face = faceloc_faces_get(faces, index);
        assert(face->score > 0.5f && face->score < 2.0f && !face->label);
        printf("%u %u %u %u\n", face->top, face->right, face->bottom, face->left);
    }
    faceloc_faces_free(faces);

    // A gray pixel has one byte, the first two orders three, and the others four.
    const uint32_t orders[] = {FACELOC_GRAY, FACELOC_RGB, FACELOC_BGR, FACELOC_RGBA, FACELOC_BGRA};
    const size_t bytes[] = {1, 3, 3, 4, 4};
    for (size_t index = 0; index < 5; ++index) {
        FacelocPixels one = {pixels.data, bytes[index], bytes[index], 1, 1, orders[index]};
        assert(faceloc_face_locations(detector, &one, 0, &faces) == FACELOC_OK && faceloc_faces_count(faces) == 0);
        faceloc_faces_free(faces);
        one.length -= 1;
        assert(faceloc_face_locations(detector, &one, 0, &faces) == FACELOC_ERROR_ARGUMENT);
    }

    assert(faceloc_face_locations(detector, &pixels, 9, &faces) == FACELOC_ERROR_TOO_LARGE);
    assert(build_with("min_face", "60") == FACELOC_OK);
    assert(build_with("weights", argv[1]) == FACELOC_ERROR_WEIGHTS);
    assert(build_with("device", "cuda:99") == FACELOC_ERROR_DEVICE);
    assert(warnings == 0 && build_with("decoder", "nvjpeg") == FACELOC_OK && warnings == 1);
    faceloc_set_warning_handler(NULL, NULL);
    faceloc_image_free(image);
    faceloc_detector_free(detector);
}
