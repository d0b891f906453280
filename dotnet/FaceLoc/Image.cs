using System.Runtime.InteropServices;

namespace FaceLoc;

/// <summary>The format of a saved image.</summary>
public enum ImageFormat
{
    /// <summary>BMP.</summary>
    Bmp,
    /// <summary>JPEG, at quality 75.</summary>
    Jpeg,
    /// <summary>PNG.</summary>
    Png,
}

/// <summary>
/// Pixels in managed memory, or a frame that is borrowed from its owner. Nothing leaks if an image
/// is not disposed.
/// </summary>
public sealed partial class Image : DisposableObject
{
    /// <summary>The longest array of bytes that .NET makes.</summary>
    private const int MostBytes = 0x7FFFFFC7;

    private readonly int width;
    private readonly int height;

    /// <summary>The rows from the top down, with nothing between them. A frame has none.</summary>
    private byte[]? bytes;

    private Image(byte[] bytes, int width, int height, Mode mode)
    {
        this.bytes = bytes;
        this.width = width;
        this.height = height;
        Mode = mode;
    }

    internal Image(BorrowedFrame frame)
    {
        Frame = frame;
        width = frame.Width;
        height = frame.Height;
    }

    /// <summary>The number of columns.</summary>
    public int Width
    {
        get
        {
            ThrowIfDisposed();
            return width;
        }
    }

    /// <summary>The number of rows.</summary>
    public int Height
    {
        get
        {
            ThrowIfDisposed();
            return height;
        }
    }

    internal Mode Mode { get; }

    internal BorrowedFrame? Frame { get; }

    internal int Stride => width * Mode.BytesPerPixel();

    internal byte[] Bytes => bytes ?? throw new ObjectDisposedException(GetType().FullName);

    /// <summary>
    /// A copy of the pixels in rows from the top down, with nothing between the rows.
    /// </summary>
    public byte[] GetPixels(Mode mode = Mode.Rgb) => Modes.Convert(Owned().Bytes, Mode, mode);

    /// <summary>
    /// Writes the image to a file, and makes its folder if need be. Alpha is left out.
    /// </summary>
    public void Save(string filename, ImageFormat format)
    {
        Require.NotNull(filename);
        var contents = Encode(format);
        var folder = Path.GetDirectoryName(filename);
        if (!string.IsNullOrEmpty(folder)) Directory.CreateDirectory(folder);
        File.WriteAllBytes(filename, contents);
    }

    private byte[] Encode(ImageFormat format)
    {
        var nativeFormat = format switch
        {
            ImageFormat.Bmp => Native.Format.Bmp,
            ImageFormat.Jpeg => Native.Format.Jpeg,
            ImageFormat.Png => Native.Format.Png,
            _ => throw new ArgumentOutOfRangeException(nameof(format), format, "There is no such format."),
        };
        using var pins = new Pins();
        Native.Check(Native.faceloc_pixels_encode(pins.Of(this), nativeFormat, out var file));
        try
        {
            var data = Native.faceloc_file_bytes(file, out var length);
            var contents = new byte[checked((int)length)];
            Marshal.Copy(data, contents, 0, contents.Length);
            return contents;
        }
        finally
        {
            Native.faceloc_file_free(file);
        }
    }

    /// <summary>
    /// Copies rows that start <paramref name="stride"/> bytes apart. The stride is negative where
    /// they are stored from the bottom up.
    /// </summary>
    internal static Image CopyOf(IntPtr firstRow, int width, int height, int stride, Mode mode)
    {
        var image = Black(width, height, mode);
        for (var y = 0; y < height; y++)
        {
            Marshal.Copy(RowStart(firstRow, stride, y), image.Bytes, y * image.Stride, image.Stride);
        }
        return image;
    }

#if NET
    /// <summary>Copies rows that start <paramref name="stride"/> bytes apart.</summary>
    internal static Image CopyOf(ReadOnlySpan<byte> rows, int width, int height, int stride, Mode mode)
    {
        var image = Black(width, height, mode);
        for (var y = 0; y < height; y++)
        {
            rows.Slice(y * stride, image.Stride).CopyTo(image.Bytes.AsSpan(y * image.Stride));
        }
        return image;
    }
#endif

    /// <summary>Copies an image of the C library's.</summary>
    internal static Image CopyOfNative(IntPtr image)
    {
        var pixels = Native.faceloc_image_pixels(image);
        return CopyOf(pixels.Data, (int)pixels.Width, (int)pixels.Height, (int)pixels.Stride, Mode.Rgb);
    }

    internal static Image CopyAndFree(IntPtr image)
    {
        try
        {
            return CopyOfNative(image);
        }
        finally
        {
            Native.faceloc_image_free(image);
        }
    }

    /// <summary>This image if it has its own pixels, and otherwise a copy of its frame as RGB.</summary>
    internal Image Owned()
    {
        if (Frame is null) return this;
        using var pins = new Pins();
        Native.Check(Native.faceloc_image_from_pixels(pins.Of(this), out var copy));
        return CopyAndFree(copy);
    }

    /// <summary>This image if it has the mode, and otherwise a converted copy.</summary>
    internal Image In(Mode mode) => mode == Mode ? this : new Image(GetPixels(mode), width, height, mode);

    /// <summary>
    /// The pixels of a box with its right and bottom edges, as dlib counts them. What lies outside
    /// the image is black.
    /// </summary>
    internal Image Crop(Location box)
    {
        var source = Bytes;
        if (box.Right < box.Left || box.Bottom < box.Top) throw new ArgumentException($"This box is inside out: {box}");
        var crop = Black((long)box.Right - box.Left + 1, (long)box.Bottom - box.Top + 1, Mode);

        var left = Math.Max(box.Left, 0);
        var right = Math.Min(box.Right, width - 1);
        var top = Math.Max(box.Top, 0);
        var bottom = Math.Min(box.Bottom, height - 1);
        if (right < left) return crop;

        var pixelSize = Mode.BytesPerPixel();
        for (var y = top; y <= bottom; y++)
        {
            var from = y * Stride + left * pixelSize;
            var to = (y - box.Top) * crop.Stride + (left - box.Left) * pixelSize;
            Buffer.BlockCopy(source, from, crop.Bytes, to, (right - left + 1) * pixelSize);
        }
        return crop;
    }

    private static Image Black(long width, long height, Mode mode)
    {
        var rowLength = width * mode.BytesPerPixel();
        if ((double)rowLength * Math.Max(height, 1) > MostBytes)
        {
            throw new ArgumentOutOfRangeException(null, $"{width}×{height} pixels are more than an array holds.");
        }
        return new Image(new byte[rowLength * height], (int)width, (int)height, mode);
    }

    private static IntPtr RowStart(IntPtr firstRow, int stride, int y) => new(firstRow.ToInt64() + (long)stride * y);

    /// <inheritdoc/>
    protected override void DisposeManaged()
    {
        bytes = null;
        Frame?.GiveBack();
    }
}
