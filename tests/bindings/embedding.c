// embedding GROUP_PHOTO: tests settings, tracks, chips, batches and cancelling, and prints the version.
#define _POSIX_C_SOURCE 200809L
#include <assert.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "faceloc.h"

#define WORKS(call) assert((call) == FACELOC_OK)

enum { FACES = 4 };

static size_t count_with(const char *name, const char *value, const FacelocPixels *pixels) {
    FacelocDetector *detector;
    FacelocFaces *faces;
    WORKS(faceloc_detector_new((const char *[]){name, value, NULL}, &detector));
    WORKS(faceloc_face_locations(detector, pixels, 0, &faces));
    const size_t count = faceloc_faces_count(faces);
    faceloc_faces_free(faces);
    faceloc_detector_free(detector);
    return count;
}

static void settings_keep_only_some_faces(const FacelocPixels *pixels) {
    assert(count_with("larger_than", "10", pixels) == 2);
    assert(count_with("larger_than", "999", pixels) == 0);
    assert(count_with("max_faces", "1", pixels) == 1);
}

static void a_tracker_numbers_and_steadies_faces(void) {
    const FacelocPoint keypoints[5] = {{20, 20}, {70, 20}, {45, 45}, {25, 70}, {65, 70}};
    const FacelocBox first[2] = {{0, 100, 100, 0, keypoints, 0}, {-9, 600, 91, 500, NULL, 0}};
    const FacelocBox second[2] = {first[1], {0, 104, 100, 4, keypoints, 0}};
    FacelocTracker *tracker;
    FacelocTracked tracked[2];
    WORKS(faceloc_tracker_new(1, &tracker));
    WORKS(faceloc_tracker_follow(tracker, first, 2, 0.0, tracked));
    assert(tracked[0].track == 0 && tracked[1].track == 1);

    WORKS(faceloc_tracker_follow(tracker, second, 2, 0.04, tracked));
    assert(tracked[0].track == 1 && tracked[0].top == -9 && tracked[0].keypoints[4].x == 0);
    assert(tracked[1].track == 0 && tracked[1].left < 4 && tracked[1].keypoints[4].x == 65);

    WORKS(faceloc_tracker_follow(tracker, NULL, 0, 0.08, NULL));
    faceloc_tracker_cut(tracker);
    WORKS(faceloc_tracker_follow(tracker, first, 1, 0.12, tracked));
    assert(tracked[0].track == 2);
    assert(faceloc_tracker_follow(tracker, first, 1, NAN, tracked) == FACELOC_ERROR_ARGUMENT);
    assert(faceloc_tracker_follow(NULL, first, 1, 1.0, tracked) == FACELOC_ERROR_ARGUMENT);
    faceloc_tracker_free(tracker);
}

static void a_batch_has_the_same_encodings(const FacelocDetector *detector, const FacelocPixels *pixels,
                                           const FacelocBox *boxes) {
    const FacelocPixels images[3] = {*pixels, *pixels, *pixels};
    FacelocEncoding alone[FACES];
    FacelocEncoding batch[FACES];
    WORKS(faceloc_face_encodings(detector, pixels, boxes, FACES, 5, 1, alone));
    WORKS(faceloc_batch_face_encodings(detector, images, (size_t[]){1, 0, 3}, 3, boxes, 5, 1, batch));
    assert(!memcmp(alone, batch, sizeof alone));
    const size_t too_many[2] = {SIZE_MAX, 2};
    assert(faceloc_batch_face_encodings(detector, images, too_many, 2, boxes, 5, 1, batch) == FACELOC_ERROR_ARGUMENT);
}

static void a_chip_shows_its_face(const FacelocDetector *detector, const FacelocPixels *pixels,
                                  const FacelocBox *boxes) {
    FacelocImage *chip;
    FacelocFaces *faces;
    WORKS(faceloc_face_chips(detector, pixels, boxes, 1, 5, &chip));
    const FacelocPixels of_chip = faceloc_image_pixels(chip);
    WORKS(faceloc_face_locations(detector, &of_chip, 0, &faces));
    assert(of_chip.width == 150 && of_chip.height == 150 && faceloc_faces_count(faces) == 1);
    faceloc_faces_free(faces);
    faceloc_image_free(chip);
    assert(faceloc_face_chips(detector, pixels, boxes, 1, 6, &chip) == FACELOC_ERROR_ARGUMENT && !chip);
}

static void *cancel_soon(void *token) {
    nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
    faceloc_cancel(token);
    return NULL;
}

static void another_thread_cancels(const FacelocDetector *detector, const FacelocPixels *pixels,
                                   const FacelocBox *boxes) {
    FacelocCancelToken *token;
    FacelocEncoding encodings[FACES];
    FacelocFaces *faces;
    pthread_t thread;
    WORKS(faceloc_cancel_token_new(&token));
    faceloc_set_cancel_token(token);
    WORKS(faceloc_face_encodings(detector, pixels, boxes, 1, 5, 1, encodings));

    assert(!pthread_create(&thread, NULL, cancel_soon, token));
    // These encodings would take many minutes.
    assert(faceloc_face_encodings(detector, pixels, boxes, FACES, 5, 100000, encodings) == FACELOC_ERROR_CANCELLED);
    assert(strstr(faceloc_last_error(), "cancelled") && !pthread_join(thread, NULL));

    faceloc_cancel_token_free(token);
    assert(faceloc_face_locations(detector, pixels, 0, &faces) == FACELOC_ERROR_CANCELLED && !faces);
    faceloc_set_cancel_token(NULL);
    WORKS(faceloc_face_encodings(detector, pixels, boxes, 1, 5, 1, encodings));
}

int main(int argc, char **argv) {
    FacelocDetector *detector;
    FacelocImage *image;
    FacelocFaces *faces;
    assert(argc == 2);
    WORKS(faceloc_detector_new(NULL, &detector));
    WORKS(faceloc_image_load(argv[1], 1, &image));
    const FacelocPixels pixels = faceloc_image_pixels(image);
    WORKS(faceloc_face_locations(detector, &pixels, 1, &faces));
    assert(faceloc_faces_count(faces) == FACES);
    FacelocBox boxes[FACES];
    for (size_t face = 0; face < FACES; ++face) boxes[face] = faceloc_face_box(faceloc_faces_get(faces, face));

    settings_keep_only_some_faces(&pixels);
    a_tracker_numbers_and_steadies_faces();
    a_batch_has_the_same_encodings(detector, &pixels, boxes);
    a_chip_shows_its_face(detector, &pixels, boxes);
    another_thread_cancels(detector, &pixels, boxes);
    puts(faceloc_version());

    faceloc_faces_free(faces);
    faceloc_image_free(image);
    faceloc_detector_free(detector);
}
