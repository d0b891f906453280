namespace FaceLoc;

/// <summary>How a frame's bytes are arranged. Alpha is ignored.</summary>
public enum FrameFormat
{
    /// <summary>Red, green, blue.</summary>
    Rgb = 0,
    /// <summary>Blue, green, red, as in a 24-bit Bitmap or an OpenCV Mat.</summary>
    Bgr = 1,
    /// <summary>Red, green, blue, alpha.</summary>
    Rgba = 2,
    /// <summary>Blue, green, red, alpha, as in a 32-bit Bitmap.</summary>
    Bgra = 3,
    /// <summary>One byte of brightness.</summary>
    Greyscale = 4,
    /// <summary>Channels first: a plane each of red, green and blue.</summary>
    Chw = 5,
    /// <summary>A plane of Y, and a plane with U and V for each square of four pixels.</summary>
    Nv12 = 6,
    /// <summary>A plane of Y, and a plane each of U and V for the squares of four pixels.</summary>
    I420 = 7,
    /// <summary>Y, U, Y and V for each two pixels. It is also called YUY2.</summary>
    Yuyv = 8,
}

/// <summary>
/// What the numbers of a YUV frame mean. In limited range black is 16 and white 235, and in full
/// range they are 0 and 255.
/// </summary>
public enum FrameColorSpace
{
    /// <summary>BT.601 in limited range, with the very pixels of OpenCV.</summary>
    Bt601 = 0,
    /// <summary>BT.601 in full range, as in JPEG.</summary>
    Bt601Full = 1,
    /// <summary>BT.709 in limited range, as in most HD video.</summary>
    Bt709 = 2,
    /// <summary>BT.709 in full range.</summary>
    Bt709Full = 3,
    /// <summary>BT.2020 in limited range.</summary>
    Bt2020 = 4,
    /// <summary>BT.2020 in full range.</summary>
    Bt2020Full = 5,
}

/// <summary>The format and the size of a frame.</summary>
/// <param name="Format">How its bytes are arranged.</param>
/// <param name="Width">The number of columns.</param>
/// <param name="Height">The number of rows.</param>
public sealed record FrameLayout(FrameFormat Format, int Width, int Height)
{
    /// <summary>
    /// The bytes from one row to the next, or 0 if rows have nothing between them. Where the format
    /// has several planes, each follows the one before, and the rows of U and V in I420 are half
    /// this far apart. A <see cref="FramePlane"/> has a stride of its own.
    /// </summary>
    public int Stride { get; init; }

    /// <summary>What the numbers of a YUV frame mean.</summary>
    public FrameColorSpace ColorSpace { get; init; }

    /// <summary>
    /// Whether each plane starts with its bottom row. Faces are given in the upright image.
    /// </summary>
    public bool BottomUp { get; init; }

    /// <summary>The stride of the first plane.</summary>
    internal long FirstStride => Stride != 0 ? Stride : Format switch
    {
        FrameFormat.Rgb or FrameFormat.Bgr => 3L * Width,
        FrameFormat.Rgba or FrameFormat.Bgra => 4L * Width,
        FrameFormat.Yuyv => (Width + 1L) / 2 * 4,
        _ => Width,
    };
}

/// <summary>One plane of a frame in unmanaged memory.</summary>
/// <param name="Data">The start of the row that comes first in memory.</param>
/// <param name="Length">How many bytes can be read there.</param>
/// <param name="Stride">The bytes from one row to the next.</param>
public readonly record struct FramePlane(IntPtr Data, long Length, int Stride);
