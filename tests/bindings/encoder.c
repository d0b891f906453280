// encoder PHOTO SCRFD ENCODER THRESHOLD SIZE: prints the encoder, and each face's top, left and first number.
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "faceloc.h"

static float distance_of(const FacelocEmbedding *first, const FacelocEmbedding *second) {
    float distance;
    assert(faceloc_embedding_distance(first, second, &distance) == FACELOC_OK);
    return distance;
}

static void check_storing(const FacelocEmbedding *embedding) {
    const float *values = faceloc_embedding_values(embedding);
    const size_t length = faceloc_embedding_length(embedding);
    FacelocEmbedding *again;
    assert(faceloc_embedding_new(faceloc_embedding_encoder(embedding), values, length, &again) == FACELOC_OK);
    assert(distance_of(embedding, again) == 0 && faceloc_embedding_tolerance(again) > 0);
    faceloc_embedding_free(again);

    FacelocEmbedding *foreign;
    float distance = 0;
    assert(faceloc_embedding_new("other:0123456789abcdef", values, length, &foreign) == FACELOC_OK);
    assert(faceloc_embedding_distance(embedding, foreign, &distance) == FACELOC_ERROR_ARGUMENT && isnan(distance));
    assert(strstr(faceloc_last_error(), "other:0123456789abcdef"));
    faceloc_embedding_free(foreign);
}

static void check_nonsense(const FacelocEmbedding *embedding) {
    const float zeros[4] = {0};
    const float ones[4] = {1, 1, 1, 1};
    FacelocEmbedding *made;
    float distance;
    assert(faceloc_embedding_new("other:0123456789abcdef", zeros, 4, &made) == FACELOC_ERROR_ARGUMENT && !made);
    assert(faceloc_embedding_new("no id", ones, 4, &made) == FACELOC_ERROR_ARGUMENT);
    assert(faceloc_embedding_new(NULL, ones, 4, &made) == FACELOC_ERROR_ARGUMENT);
    assert(faceloc_embedding_distance(embedding, NULL, &distance) == FACELOC_ERROR_ARGUMENT);
    assert(faceloc_embedding_distance(embedding, embedding, NULL) == FACELOC_ERROR_ARGUMENT);
    assert(!faceloc_embedding_values(NULL) && !faceloc_embedding_length(NULL) && !faceloc_detector_encoder(NULL));
}

static void check_given_box(const FacelocDetector *detector, const char *photo, const FacelocFaces *faces) {
    FacelocImage *image;
    FacelocEmbedding *embedding;
    assert(faceloc_image_load(photo, 1, &image) == FACELOC_OK);
    const FacelocPixels pixels = faceloc_image_pixels(image);
    const FacelocBox box = faceloc_face_box(faceloc_faces_get(faces, 0));
    assert(faceloc_face_embeddings(detector, &pixels, &box, 1, &embedding) == FACELOC_OK);
    assert(distance_of(embedding, faceloc_faces_embedding(faces, 0)) < 1e-6);
    faceloc_embedding_free(embedding);
    faceloc_image_free(image);
}

int main(int argc, char **argv) {
    static uint8_t contents[1 << 20];
    assert(argc == 6);
    FILE *file = fopen(argv[1], "rb");
    const size_t length = fread(contents, 1, sizeof contents, file);
    fclose(file);

    FacelocDetector *detector;
    FacelocFaces *faces;
    const char *settings[] = {"weights", argv[2], "encoder", argv[3], "threshold", argv[4], "det_size", argv[5],
                              "precision", "f32", NULL};
    assert(faceloc_detector_new(settings, &detector) == FACELOC_OK && !strcmp(faceloc_detector_model(detector), "scrfd"));
    assert(faceloc_face_locations_in_bytes(detector, contents, length, 0, &faces) == FACELOC_OK);
    puts(faceloc_detector_encoder(detector));
    const size_t count = faceloc_faces_count(faces);
    for (size_t index = 0; index < count; ++index) {
        const FacelocFace *face = faceloc_faces_get(faces, index);
        printf("%u %u %.3f\n", face->top, face->left, faceloc_embedding_values(faceloc_faces_embedding(faces, index))[0]);
    }
    assert(!faceloc_faces_embedding(faces, count));
    check_storing(faceloc_faces_embedding(faces, 0));
    check_nonsense(faceloc_faces_embedding(faces, 0));
    check_given_box(detector, argv[1], faces);
    faceloc_faces_free(faces);
    faceloc_detector_free(detector);
}
