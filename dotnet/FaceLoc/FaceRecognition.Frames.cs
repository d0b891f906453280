namespace FaceLoc;

// Images that read a camera's or a decoder's frame where it is. Each call that takes one checks
// that its rows fit in its bytes, and throws a FaceLocException if they do not.
public sealed partial class FaceRecognition
{
    /// <summary>
    /// An image that reads a frame in an array, without a copy. The array may be filled again
    /// between calls.
    /// </summary>
    public static Image BorrowFrame(byte[] array, FrameLayout layout)
    {
        Require.NotNull(array);
        return new Image(new BorrowedFrame(array, layout));
    }

    /// <summary>
    /// An image that reads a frame in <paramref name="length"/> bytes of unmanaged memory, without
    /// a copy. The memory has to stay valid until the image is disposed, and may be filled again
    /// between calls.
    /// </summary>
    public static Image BorrowFrame(IntPtr data, long length, FrameLayout layout) =>
        new(new BorrowedFrame(data, length, layout));

    /// <summary>
    /// An image that reads a frame whose planes lie apart, without a copy. They are Y, U and V, or
    /// red, green and blue. The memory has to stay valid until the image is disposed.
    /// </summary>
    public static Image BorrowFrame(IEnumerable<FramePlane> planes, FrameLayout layout) =>
        new(new BorrowedFrame(Require.Items(planes), layout));

#if NET
    /// <summary>
    /// Calls <paramref name="use"/> with an image that reads a frame in a span, without a copy, and
    /// returns its result. The image is then disposed, since a span cannot be kept.
    /// </summary>
    public static unsafe T BorrowFrame<T>(ReadOnlySpan<byte> bytes, FrameLayout layout, Func<Image, T> use)
    {
        Require.NotNull(use);
        fixed (byte* data = bytes)
        {
            var frame = new BorrowedFrame((IntPtr)data, bytes.Length, layout);
            using var image = new Image(frame);
            try
            {
                return use(image);
            }
            finally
            {
                // Disposing does not wait for the readers if another thread has begun to dispose.
                frame.GiveBack();
            }
        }
    }
#endif

    /// <summary>
    /// The images of a batch. An iterator may fill one buffer again and again, so its borrowed
    /// frames are copied as they come.
    /// </summary>
    private static IEnumerable<Image> Lasting(IEnumerable<Image> images)
    {
        if (images is ICollection<Image> or IReadOnlyCollection<Image>) return images;
        return images.Select(image =>
        {
            Require.Usable(image);
            return image.Owned();
        });
    }
}
