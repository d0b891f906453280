// small_stack PHOTO...: decodes each photo on a thread with a stack of 128 KB, and prints its size.
#include <assert.h>
#include <pthread.h>
#include <stdio.h>

#include "faceloc.h"

static void *decode(void *path) {
    FacelocImage *image;
    assert(faceloc_image_load(path, 1, &image) == FACELOC_OK);
    printf("%u %u\n", faceloc_image_pixels(image).width, faceloc_image_pixels(image).height);
    faceloc_image_free(image);
    return NULL;
}

int main(int argc, char **argv) {
    pthread_attr_t attributes;
    assert(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, 128 << 10) == 0);
    for (int index = 1; index < argc; ++index) {
        pthread_t thread;
        assert(pthread_create(&thread, &attributes, decode, argv[index]) == 0 && pthread_join(thread, NULL) == 0);
    }
}
