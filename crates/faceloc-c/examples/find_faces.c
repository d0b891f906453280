// Prints the faces in a photo: find_faces PHOTO
#include <stdio.h>

#include "faceloc.h"

int main(int argc, char **argv) {
    const char *settings[] = {"threshold", "0.5", NULL};
    FacelocDetector *detector = NULL;
    FacelocImage *image = NULL;
    FacelocFaces *faces = NULL;

    FacelocStatus status = faceloc_image_load(argc > 1 ? argv[1] : "photo.jpg", 1, &image);
    if (status == FACELOC_OK) status = faceloc_detector_new(settings, &detector);
    if (status == FACELOC_OK) {
        char backend[500];
        faceloc_detector_backend(detector, backend, sizeof backend);
        fprintf(stderr, "running on %s\n", backend);
        // Pixels from anywhere else are described in the same way.
        FacelocPixels pixels = faceloc_image_pixels(image);
        status = faceloc_face_locations(detector, &pixels, 1, &faces);
    }
    if (status != FACELOC_OK) fprintf(stderr, "%s\n", faceloc_last_error());
    for (size_t index = 0; index < faceloc_faces_count(faces); ++index) {
        const FacelocFace *face = faceloc_faces_get(faces, index);
        printf("%u %u %u %u %.2f\n", face->top, face->right, face->bottom, face->left, face->score);
    }
    faceloc_faces_free(faces);
    faceloc_image_free(image);
    faceloc_detector_free(detector);
    return status;
}
