using System.Runtime.InteropServices;

namespace FaceLoc;

// Images from files, from memory, and from other images.
public sealed partial class FaceRecognition
{
    /// <summary>
    /// Decodes a file, and turns it upright by its EXIF orientation unless
    /// <paramref name="orient"/> is false.
    /// </summary>
    /// <exception cref="FileNotFoundException">There is no such file.</exception>
    /// <exception cref="FaceLocException">The file cannot be read, or is not an image.</exception>
    public static Image LoadImageFile(string file, bool orient = true)
    {
        Require.NotNull(file);
        try
        {
            Native.Check(Native.faceloc_image_load(Native.ToUtf8(file), orient ? 1 : 0, out var image));
            return Image.CopyAndFree(image);
        }
        catch (FaceLocException error) when (!File.Exists(file))
        {
            throw new FileNotFoundException(error.Message, file, error);
        }
    }

    /// <summary>
    /// Decodes a file into the pixels of a <paramref name="mode"/>. Grey is the mean of the three
    /// colours, as in dlib.
    /// </summary>
    public static Image LoadImageFile(string file, Mode mode, bool orient = true) =>
        LoadImageFile(file, orient).In(mode);

    /// <summary>
    /// Decodes the contents of an image file, as <see cref="LoadImageFile(string, bool)"/> does a
    /// file. An image of more than <paramref name="maxPixels"/> is refused before it is decoded.
    /// Pass 0 for the default, which is 268,435,456.
    /// </summary>
    public static Image LoadImageBytes(byte[] contents, bool orient = true, long maxPixels = 0)
    {
        Require.NotNull(contents);
        return Decode(in Native.FirstOf(contents), contents.Length, orient, maxPixels);
    }

#if NET
    /// <inheritdoc cref="LoadImageBytes(byte[], bool, long)"/>
    public static Image LoadImageBytes(ReadOnlySpan<byte> contents, bool orient = true, long maxPixels = 0) =>
        Decode(in MemoryMarshal.GetReference(contents), contents.Length, orient, maxPixels);
#endif

    /// <summary>
    /// Copies <paramref name="row"/> rows of <paramref name="column"/> pixels,
    /// <paramref name="stride"/> bytes apart.
    /// </summary>
    /// <exception cref="ArgumentOutOfRangeException">
    /// The rows overlap, or reach past the array's end.
    /// </exception>
    public static Image LoadImage(byte[] array, int row, int column, int stride, Mode mode)
    {
        Require.NotNull(array);
        CheckFit(array.Length, row, column, stride, mode);
        using var pins = new Pins();
        return Image.CopyOf(pins.Pin(array), column, row, stride, mode);
    }

#if NET
    /// <inheritdoc cref="LoadImage(byte[], int, int, int, Mode)"/>
    public static Image LoadImage(ReadOnlySpan<byte> array, int row, int column, int stride, Mode mode)
    {
        CheckFit(array.Length, row, column, stride, mode);
        return Image.CopyOf(array, column, row, stride, mode);
    }
#endif

    /// <summary>
    /// Copies pixels from unmanaged memory, such as an OpenCV Mat's. That memory is not used after
    /// the call.
    /// </summary>
    /// <exception cref="ArgumentOutOfRangeException">The rows overlap.</exception>
    public static Image LoadImage(IntPtr array, int row, int column, int stride, Mode mode)
    {
        if (array == IntPtr.Zero) throw new ArgumentException("The pointer to the pixels is zero.", nameof(array));
        CheckedLength(row, column, stride, mode);
        return Image.CopyOf(array, column, row, stride, mode);
    }

    /// <summary>
    /// Copies each box. As in FaceRecognitionDotNet, a copy includes the right and bottom edges, so
    /// it is <c>Right - Left + 1</c> pixels wide. What lies outside the image is black.
    /// </summary>
    public static IEnumerable<Image> CropFaces(Image image, IEnumerable<Location> locations)
    {
        Require.Usable(image);
        return Array.ConvertAll(Require.Items(locations), image.Owned().Crop);
    }

    /// <summary>
    /// Refuses pixels that do not fit in an array of <paramref name="arrayLength"/> bytes.
    /// </summary>
    private static void CheckFit(int arrayLength, int row, int column, int stride, Mode mode)
    {
        var length = CheckedLength(row, column, stride, mode);
        if (length <= arrayLength) return;
        var pixels = $"{row} rows of {column} {mode} pixels with a stride of {stride}";
        throw new ArgumentOutOfRangeException(
            "array", $"{pixels} take {length} bytes, and the array has {arrayLength}.");
    }

    /// <summary>
    /// Refuses rows that overlap, and returns the bytes from the first pixel to the end of the
    /// last.
    /// </summary>
    private static long CheckedLength(int row, int column, int stride, Mode mode)
    {
        Require.NotNegative(row);
        Require.NotNegative(column);
        Require.NotNegative(stride);
        var rowLength = (long)column * mode.BytesPerPixel();
        if (stride < rowLength)
        {
            throw new ArgumentOutOfRangeException(
                nameof(stride), stride, $"A row of {column} {mode} pixels takes {rowLength} bytes.");
        }
        return row == 0 ? 0 : (long)(row - 1) * stride + rowLength;
    }

    private static Image Decode(in byte contents, int length, bool orient, long maxPixels)
    {
        Require.NotNegative(maxPixels);
        Native.Check(Native.faceloc_image_load_bytes(
            in contents, (nuint)length, orient ? 1 : 0, (ulong)maxPixels, out var image));
        return Image.CopyAndFree(image);
    }
}
