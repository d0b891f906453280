// weights PHOTO DETECTOR ENCODER LANDMARKS_5 EMPTY_FOLDER, on a machine that has no weights.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "faceloc.h"

static FacelocBytes read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    assert(file && !fseek(file, 0, SEEK_END));
    const size_t length = ftell(file);
    uint8_t *data = malloc(length);
    rewind(file);
    assert(fread(data, 1, length, file) == length);
    fclose(file);
    return (FacelocBytes){data, length};
}

int main(int argc, char **argv) {
    FacelocDetector *detector;
    FacelocImage *image;
    FacelocFaces *faces;
    assert(argc == 6);
    const char *settings[] = {"cache", argv[5], "offline", "true", "pip", "false", NULL};
    assert(faceloc_detector_new(settings, &detector) == FACELOC_ERROR_WEIGHTS);
    assert(strstr(faceloc_last_error(), "offline"));
    assert(faceloc_detector_new_with_weights(settings, NULL, &detector) == FACELOC_ERROR_ARGUMENT);

    const FacelocWeights weights = {read_file(argv[2]), read_file(argv[3]), read_file(argv[4]), {NULL, 0}};
    assert(faceloc_detector_new_with_weights(settings, &weights, &detector) == FACELOC_OK);
    assert(faceloc_image_load(argv[1], 1, &image) == FACELOC_OK);
    const FacelocPixels pixels = faceloc_image_pixels(image);
    assert(faceloc_face_locations(detector, &pixels, 0, &faces) == FACELOC_OK && faceloc_faces_count(faces) == 1);

    const FacelocBox box = faceloc_face_box(faceloc_faces_get(faces, 0));
    FacelocEncoding encoding;
    FacelocPoint points[68];
    assert(faceloc_face_encodings(detector, &pixels, &box, 1, 5, 1, &encoding) == FACELOC_OK);
    assert(faceloc_face_landmarks(detector, &pixels, &box, 1, 68, points) == FACELOC_ERROR_WEIGHTS);

    faceloc_faces_free(faces);
    faceloc_image_free(image);
    faceloc_detector_free(detector);
}
