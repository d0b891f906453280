// frames FOLDER WIDTH HEIGHT DETECTOR ENCODER, with two simulated cards. The folder has one picture
// in a file for each format.
#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "faceloc.h"

#define FAILS(call, words) assert((call) == FACELOC_ERROR_ARGUMENT && strstr(faceloc_last_error(), words))

// Calls one of the simulated driver's functions.
#define DRIVER(name, parameters, arguments)                               \
    do {                                                                  \
        void(*function) parameters;                                       \
        *(void **)&function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name); \
        function arguments;                                               \
    } while (0)

static const char *folder;
static uint32_t width, height;

static FacelocPixels load(const char *name, size_t stride, uint32_t order) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "rb");
    uint8_t *bytes = malloc(4 * width * height);
    const size_t length = fread(bytes, 1, 4 * width * height, file);
    fclose(file);
    return (FacelocPixels){bytes, length, stride, width, height, order};
}

static FacelocPlane upside_down(const uint8_t *rows, size_t stride, size_t count) {
    uint8_t *bytes = malloc(stride * count);
    for (size_t row = 0; row < count; ++row) memcpy(bytes + row * stride, rows + (count - 1 - row) * stride, stride);
    return (FacelocPlane){bytes, stride * count, stride};
}

static uint8_t *allocate_on_card(int card, size_t bytes) {
    void *context;
    uint8_t *address;
    DRIVER("cuDevicePrimaryCtxRetain", (void **, int), (&context, card));
    DRIVER("cuCtxPushCurrent_v2", (void *), (context));
    DRIVER("cuMemAlloc_v2", (uint8_t **, size_t), (&address, bytes));
    DRIVER("cuCtxPopCurrent_v2", (void **), (&context));
    return address;
}

static int has_pixels(FacelocPixels pixels, FacelocPixels rgb) {
    FacelocImage *image;
    assert(faceloc_image_from_pixels(&pixels, &image) == FACELOC_OK);
    const int is_same = !memcmp(faceloc_image_pixels(image).data, rgb.data, rgb.length);
    faceloc_image_free(image);
    return is_same;
}

// Checks that both give the same faces and embeddings, and returns how many.
static size_t check_faces(const FacelocDetector *detector, FacelocPixels pixels, FacelocPixels rgb) {
    const FacelocPixels both[2] = {pixels, rgb};
    FacelocFaces *faces[2];
    assert(faceloc_batch_face_locations(detector, both, 2, 0, faces) == FACELOC_OK);
    const size_t count = faceloc_faces_count(faces[0]);
    assert(count > 0 && count == faceloc_faces_count(faces[1]));
    for (size_t index = 0; index < count; ++index) {
        assert(faceloc_faces_get(faces[0], index)->score == faceloc_faces_get(faces[1], index)->score);
        const FacelocEmbedding *first = faceloc_faces_embedding(faces[0], index);
        const FacelocEmbedding *second = faceloc_faces_embedding(faces[1], index);
        const size_t bytes = faceloc_embedding_length(first) * sizeof(float);
        assert(bytes > 0 && !memcmp(faceloc_embedding_values(first), faceloc_embedding_values(second), bytes));
    }
    faceloc_faces_free(faces[0]), faceloc_faces_free(faces[1]);
    return count;
}

static void check_other_calls(const FacelocDetector *detector, FacelocPixels pixels, FacelocPixels rgb) {
    const FacelocPixels both[2] = {pixels, rgb};
    const FacelocBox box = {4, 70, 80, 6, NULL, 0};
    FacelocPoint points[2][5];
    FacelocEncoding encodings[2];
    FacelocEmbedding *embeddings[2];
    FacelocFile *files[2];
    for (int n = 0; n < 2; ++n) {
        assert(faceloc_face_landmarks(detector, &both[n], &box, 1, 5, points[n]) == FACELOC_OK);
        assert(faceloc_face_encodings(detector, &both[n], &box, 1, 5, 1, &encodings[n]) == FACELOC_OK);
        assert(faceloc_face_embeddings(detector, &both[n], &box, 1, &embeddings[n]) == FACELOC_OK);
        assert(faceloc_pixels_encode(&both[n], FACELOC_BMP, &files[n]) == FACELOC_OK);
    }
    assert(!memcmp(points[0], points[1], sizeof points[0]));
    assert(faceloc_face_distance(&encodings[0], &encodings[1]) == 0);
    assert(faceloc_embedding_values(embeddings[0])[0] == faceloc_embedding_values(embeddings[1])[0]);
    assert(!memcmp(faceloc_file_bytes(files[0], NULL), faceloc_file_bytes(files[1], NULL), rgb.length));
}

int main(int argc, char **argv) {
    assert(argc == 6);
    folder = argv[1];
    width = atoi(argv[2]);
    height = atoi(argv[3]);
    const char *settings[] = {"device", "cpu", "weights", argv[4], "encoder", argv[5],
                              "threshold", "0.5", "det_size", "96x96", NULL};
    FacelocDetector *on_cpu, *on_card;
    assert(faceloc_detector_new(settings, &on_cpu) == FACELOC_OK);
    settings[1] = "cuda:0";
    assert(faceloc_detector_new(settings, &on_card) == FACELOC_OK);

    // Planes that follow each other.
    const FacelocPixels rgb = load("rgb", 3 * width, FACELOC_RGB);
    const FacelocPixels nv12 = load("nv12", width, FACELOC_NV12);
    const FacelocPixels others[] = {load("chw", width, FACELOC_CHW), load("i420", width, FACELOC_I420),
                                    load("yuyv", 2 * width, FACELOC_YUYV)};
    printf("%zu faces\n", check_faces(on_cpu, nv12, rgb));
    for (int n = 0; n < 3; ++n) check_faces(on_cpu, others[n], rgb);

    // Planes that lie apart, with rows that run upward.
    FacelocFrame frame = {.width = width, .height = height, .order = FACELOC_NV12, .bottom_up = 1};
    frame.planes[0] = upside_down(nv12.data, width, height);
    frame.planes[1] = upside_down(nv12.data + width * height, width, height / 2);
    const FacelocPixels pixels = faceloc_frame_pixels(&frame);
    assert(pixels.width == width && has_pixels(pixels, rgb));
    check_faces(on_cpu, pixels, rgb);
    check_other_calls(on_cpu, pixels, rgb);
    for (frame.color_space = FACELOC_BT601_FULL; frame.color_space <= FACELOC_BT2020_FULL; ++frame.color_space) {
        assert(!has_pixels(pixels, rgb));
    }

    // Each fault is found before the one that was made before it.
    FacelocFaces *faces;
    FAILS(faceloc_face_locations(on_cpu, &pixels, 0, &faces), "6 is not a colour space");
    frame.planes[1].length -= 1;
    FAILS(faceloc_face_locations(on_cpu, &pixels, 0, &faces), "plane 1 of");
    frame.order = FACELOC_I420;
    FAILS(faceloc_face_locations(on_cpu, &pixels, 0, &faces), "the number of planes is 2");
    frame.planes[1].stride = -(size_t)width;
    FAILS(faceloc_face_locations(on_cpu, &pixels, 0, &faces), "bottom_up");
    frame.planes[0].data = NULL;
    FAILS(faceloc_face_locations(on_cpu, &pixels, 0, &faces), "plane 0 of the frame is null");
    frame.memory = 7;
    FAILS(faceloc_face_locations(on_cpu, &pixels, 0, &faces), "7 is not a kind of memory");
    const FacelocPixels none = faceloc_frame_pixels(NULL);
    FAILS(faceloc_face_locations(on_cpu, &none, 0, &faces), "null");

    // A frame in the card's memory, which is written only once its stream is waited for.
    uint8_t *address = allocate_on_card(0, nv12.length);
    frame = (FacelocFrame){.width = width, .height = height, .order = FACELOC_NV12, .memory = FACELOC_MEMORY_CUDA};
    frame.planes[0] = (FacelocPlane){address, 0, width};
    frame.stream = &frame;
    DRIVER("simQueueCopy", (void *, const void *, size_t, void *), (address, nv12.data, nv12.length, frame.stream));
    check_faces(on_card, pixels, rgb);
    check_other_calls(on_cpu, pixels, rgb);
    frame.planes[0].data = allocate_on_card(1, nv12.length);
    FAILS(faceloc_face_locations(on_card, &pixels, 0, &faces), "memory of cuda:1");
    frame.planes[0].data = nv12.data;
    FAILS(faceloc_face_locations(on_card, &pixels, 0, &faces), "not in a GPU's memory");
    faceloc_detector_free(on_cpu), faceloc_detector_free(on_card);
}
