// An nvJPEG with no JPEG decoder. It reads the size of a JPEG, and then refuses to decode it. So
// that tests can still get pixels through it, it does decode a binary PPM.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace {
using Bytes = const unsigned char*;

enum Status { SUCCESS = 0, BAD_JPEG = 3, INTERNAL_ERROR = 8 };

constexpr int CHANNELS = 3;

// The file whose header this thread has read last. Only a PPM has pixels.
thread_local struct {
    int width;
    int height;
    Bytes pixels;
} image;

// Fails if the test has asked for this function to fail.
Status status_of(const char* function) {
    const char* failing = getenv("SIM_NVJPEG_FAILS");
    if (!failing || strcmp(failing, function) != 0) {
        return SUCCESS;
    }
    fprintf(stderr, "the simulated %s fails\n", function);
    return INTERNAL_ERROR;
}

size_t pixel_bytes() {
    return CHANNELS * image.width * image.height;
}

bool read_ppm_header(Bytes file, size_t size) {
    char text[32] = {};
    memcpy(text, file, size < sizeof text ? size : sizeof text - 1);
    if (sscanf(text, "P6 %d %d", &image.width, &image.height) != 2) {
        return false;
    }
    image.pixels = file + size - pixel_bytes();
    return true;
}

int big_endian(Bytes two_bytes) {
    return two_bytes[0] << 8 | two_bytes[1];
}

// Walks the segments up to the frame header. Each is a marker of two bytes and then its length.
bool read_jpeg_header(Bytes file, size_t size) {
    constexpr int BASELINE_FRAME = 0xc0;
    for (size_t at = 2; at + 9 < size; at += 2 + big_endian(file + at + 2)) {
        if (file[at + 1] == BASELINE_FRAME) {
            image.height = big_endian(file + at + 5);
            image.width = big_endian(file + at + 7);
            return true;
        }
    }
    return false;
}
}  // namespace

#define DOES_NOTHING(function)       \
    int function() {                 \
        return status_of(#function); \
    }

extern "C" {
DOES_NOTHING(nvjpegCreateSimple)
DOES_NOTHING(nvjpegDestroy)
DOES_NOTHING(nvjpegDecoderCreate)
DOES_NOTHING(nvjpegDecoderDestroy)
DOES_NOTHING(nvjpegDecoderStateCreate)
DOES_NOTHING(nvjpegJpegStateDestroy)
DOES_NOTHING(nvjpegBufferPinnedCreate)
DOES_NOTHING(nvjpegBufferPinnedDestroy)
DOES_NOTHING(nvjpegBufferDeviceCreate)
DOES_NOTHING(nvjpegBufferDeviceDestroy)
DOES_NOTHING(nvjpegStateAttachPinnedBuffer)
DOES_NOTHING(nvjpegStateAttachDeviceBuffer)
DOES_NOTHING(nvjpegJpegStreamCreate)
DOES_NOTHING(nvjpegJpegStreamDestroy)
DOES_NOTHING(nvjpegDecodeParamsCreate)
DOES_NOTHING(nvjpegDecodeParamsDestroy)
DOES_NOTHING(nvjpegDecodeParamsSetOutputFormat)
DOES_NOTHING(nvjpegJpegStreamParse)
DOES_NOTHING(nvjpegDecodeJpegHost)
DOES_NOTHING(nvjpegDecodeJpegTransferToDevice)

int nvjpegGetImageInfo(void*, Bytes file, size_t size, int* components, int*, int* widths,
                       int* heights) {
    image.pixels = nullptr;
    if (!read_ppm_header(file, size) && !read_jpeg_header(file, size)) {
        return BAD_JPEG;
    }
    *components = CHANNELS;
    widths[0] = image.width;
    heights[0] = image.height;
    return status_of(__func__);
}

int nvjpegDecodeJpegDevice(void*, void*, void*, void** planes, void*) {
    if (const int error = status_of(__func__)) {
        return error;
    }
    if (!image.pixels) {
        return BAD_JPEG;
    }
    memcpy(planes[0], image.pixels, pixel_bytes());
    return SUCCESS;
}
}
