namespace FaceLoc;

/// <summary>The bytes of one pixel. Alpha is ignored.</summary>
public enum Mode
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
}

/// <summary>Pixels in managed memory.</summary>
public sealed class Image : IDisposable
{
    private byte[]? bytes;

    internal Image(byte[] bytes, int width, int height, int stride, Mode mode) =>
        (this.bytes, Width, Height, Stride, Mode) = (bytes, width, height, stride, mode);

    /// <summary>Columns.</summary>
    public int Width { get; }

    /// <summary>Rows.</summary>
    public int Height { get; }

    internal int Stride { get; }

    internal Mode Mode { get; }

    internal byte[] Bytes => bytes ?? throw new ObjectDisposedException(nameof(Image));

    /// <summary>Lets go of the pixels.</summary>
    public void Dispose() => bytes = null;
}
