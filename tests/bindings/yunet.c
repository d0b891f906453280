// yunet PHOTO WEIGHTS: prints each face's top, left and last keypoint.
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "faceloc.h"

int main(int argc, char **argv) {
    FacelocDetector *detector;
    FacelocImage *image;
    FacelocFaces *faces;
    assert(argc == 3);
    const char *settings[] = {"model", "yunet", "weights", argv[2], "threshold", "0.6", "single_scale", "true", NULL};
    assert(faceloc_detector_new(settings, &detector) == FACELOC_OK && !strcmp(faceloc_detector_model(detector), "yunet"));
    assert(faceloc_image_load(argv[1], 1, &image) == FACELOC_OK);
    const FacelocPixels pixels = faceloc_image_pixels(image);
    assert(faceloc_face_locations(detector, &pixels, 0, &faces) == FACELOC_OK);
    for (size_t index = 0; index < faceloc_faces_count(faces); ++index) {
        const FacelocFace *face = faceloc_faces_get(faces, index);
        printf("%u %u %.2f %.2f\n", face->top, face->left, face->keypoints[4].x, face->keypoints[4].y);
    }
    faceloc_faces_free(faces), faceloc_image_free(image), faceloc_detector_free(detector);
}
