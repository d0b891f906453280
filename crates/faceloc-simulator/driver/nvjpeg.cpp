// An nvJPEG with no JPEG decoder. It reads a JPEG's size, and refuses its pixels. It takes those of a binary PPM.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace {
using Bytes = const unsigned char*;
constexpr int BAD_JPEG = 3, INTERNAL_ERROR = 8;

thread_local Bytes pixels;
thread_local int width, height;

int status(const char* function) {
    const char* failing = getenv("SIM_NVJPEG_FAILS");
    if (!failing || strcmp(failing, function)) return 0;
    return fprintf(stderr, "the simulated %s fails\n", function), INTERNAL_ERROR;
}

bool read_header(Bytes file, size_t size) {
    char head[32] = {};
    memcpy(head, file, size < 31 ? size : 31);
    pixels = nullptr;
    if (sscanf(head, "P6 %d %d", &width, &height) == 2) return pixels = file + size - 3 * width * height, true;
    for (size_t at = 2; at + 9 < size; at += 2 + (file[at + 2] << 8 | file[at + 3])) {
        if (file[at + 1] != 0xc0) continue;
        return height = file[at + 5] << 8 | file[at + 6], width = file[at + 7] << 8 | file[at + 8], true;
    }
    return false;
}
}  // namespace

#define NOTHING(name) int nvjpeg##name() { return status(__func__); }

extern "C" {
NOTHING(CreateSimple) NOTHING(Destroy) NOTHING(DecoderCreate) NOTHING(DecoderDestroy) NOTHING(DecoderStateCreate)
NOTHING(JpegStateDestroy) NOTHING(BufferPinnedCreate) NOTHING(BufferPinnedDestroy) NOTHING(BufferDeviceCreate)
NOTHING(BufferDeviceDestroy) NOTHING(StateAttachPinnedBuffer) NOTHING(StateAttachDeviceBuffer) NOTHING(JpegStreamCreate)
NOTHING(JpegStreamDestroy) NOTHING(DecodeParamsCreate) NOTHING(DecodeParamsDestroy) NOTHING(DecodeParamsSetOutputFormat)
NOTHING(JpegStreamParse) NOTHING(DecodeJpegHost) NOTHING(DecodeJpegTransferToDevice)

int nvjpegGetImageInfo(void*, Bytes file, size_t size, int* components, int*, int* widths, int* heights) {
    if (!read_header(file, size)) return BAD_JPEG;
    return *components = 3, *widths = width, *heights = height, status(__func__);
}

int nvjpegDecodeJpegDevice(void*, void*, void*, void** planes, void*) {
    if (const int error = status(__func__)) return error;
    return pixels ? (memcpy(planes[0], pixels, 3 * width * height), 0) : BAD_JPEG;
}
}
