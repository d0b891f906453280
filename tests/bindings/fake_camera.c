// A library to preload, which makes an ordinary file answer as a V4L2 camera. The file has a frame
// of YUYV for each buffer, in 512 by 512 pixels with padded rows. The camera is unplugged after six.
#define _DEFAULT_SOURCE
#include <errno.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SIDE = 512, STRIDE = 2 * SIDE + 64, FRAME_BYTES = SIDE * STRIDE, BUFFERS = 2, FRAMES = 6 };

static int is_queued[BUFFERS];
static int is_streaming;
static int frames;

static int fail(int error) {
    errno = error;
    return -1;
}

static int dequeue(struct v4l2_buffer *buffer) {
    if (frames == FRAMES) return fail(ENODEV);
    buffer->index = frames % BUFFERS;
    if (!is_streaming || !is_queued[buffer->index]) return fail(EINVAL);
    is_queued[buffer->index] = 0;
    buffer->bytesused = FRAME_BYTES;
    buffer->sequence = frames++;
    return 0;
}

int ioctl(int file, unsigned long request, ...) {
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    struct v4l2_format *format = argument;
    struct v4l2_requestbuffers *buffers = argument;
    struct v4l2_buffer *buffer = argument;
    switch (request) {
        case VIDIOC_S_FMT:
            // A camera answers with the nearest size that it has.
            format->fmt.pix.width = SIDE;
            format->fmt.pix.height = SIDE;
            format->fmt.pix.bytesperline = STRIDE;
            return 0;
        case VIDIOC_REQBUFS:
            buffers->count = BUFFERS;
            return 0;
        case VIDIOC_QUERYBUF:
            buffer->length = FRAME_BYTES;
            buffer->m.offset = buffer->index * FRAME_BYTES;
            return 0;
        case VIDIOC_QBUF:
            is_queued[buffer->index] = 1;
            return 0;
        case VIDIOC_STREAMON:
            is_streaming = 1;
            return 0;
        case VIDIOC_DQBUF:
            return dequeue(buffer);
        default:
            return syscall(SYS_ioctl, file, request, argument);
    }
}
