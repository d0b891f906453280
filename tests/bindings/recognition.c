// recognition PHOTO: prints each face's 5 points and its encoding on a line.
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "faceloc.h"

enum { FACES = 4 };

int main(int argc, char **argv) {
    FacelocDetector *detector;
    FacelocImage *image;
    assert(argc == 2 && faceloc_detector_new(NULL, &detector) == FACELOC_OK);
    assert(faceloc_image_load(argv[1], 1, &image) == FACELOC_OK);

    FacelocPixels batch[2] = {faceloc_image_pixels(image), faceloc_image_pixels(image)};
    FacelocFaces *faces[2];
    batch[1].height = 9;
    assert(faceloc_batch_face_locations(detector, batch, 2, 1, faces) == FACELOC_OK);
    assert(faceloc_faces_count(faces[0]) == FACES && faceloc_faces_count(faces[1]) == 0);

    FacelocBox boxes[FACES];
    FacelocPoint points[FACES][5];
    FacelocEncoding encodings[FACES];
    for (size_t face = 0; face < FACES; ++face) boxes[face] = faceloc_face_box(faceloc_faces_get(faces[0], face));
    assert(faceloc_face_landmarks(detector, batch, boxes, FACES, 5, points[0]) == FACELOC_OK);
    assert(faceloc_face_encodings(detector, batch, boxes, FACES, 5, 1, encodings) == FACELOC_OK);
    for (size_t face = 0; face < FACES; ++face) {
        for (int at = 0; at < 5; ++at) printf("%g %g ", points[face][at].x, points[face][at].y);
        for (int at = 0; at < 128; ++at) printf("%g%c", encodings[face].values[at], at < 127 ? ' ' : '\n');
    }
    assert(faceloc_face_distance(&encodings[0], &encodings[1]) < 0.6);
    assert(faceloc_face_distance(&encodings[0], &encodings[2]) > 0.6 && isnan(faceloc_face_distance(NULL, encodings)));

    assert(faceloc_face_encodings(detector, batch, NULL, 0, 5, 1, NULL) == FACELOC_OK);
    assert(faceloc_face_encodings(detector, batch, NULL, 1, 5, 1, encodings) == FACELOC_ERROR_ARGUMENT);
    assert(faceloc_face_encodings(detector, batch, boxes, 1, 5, 1, NULL) == FACELOC_ERROR_ARGUMENT);
    assert(faceloc_face_landmarks(detector, batch, boxes, 1, 6, points[0]) == FACELOC_ERROR_ARGUMENT);
    assert(strstr(faceloc_last_error(), "68"));
    faceloc_faces_free(faces[0]), faceloc_faces_free(faces[1]);

    batch[1].length = 1;
    assert(faceloc_batch_face_locations(detector, batch, 2, 1, faces) == FACELOC_ERROR_ARGUMENT && !faces[0] && !faces[1]);
    faceloc_image_free(image), faceloc_detector_free(detector);
}
