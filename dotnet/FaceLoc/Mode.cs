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

/// <summary>Where each mode keeps its colours.</summary>
internal static class Modes
{
    internal static int BytesPerPixel(this Mode mode) => mode switch
    {
        Mode.Greyscale => 1,
        Mode.Rgb or Mode.Bgr => 3,
        Mode.Rgba or Mode.Bgra => 4,
        _ => throw new ArgumentOutOfRangeException(nameof(mode), mode, "There is no such mode."),
    };

    /// <summary>
    /// A copy of pixels in another mode. Grey is the mean of the three colours, as in dlib, and new
    /// alpha is opaque.
    /// </summary>
    internal static byte[] Convert(byte[] pixels, Mode from, Mode to)
    {
        if (from == to) return (byte[])pixels.Clone();
        var source = Layout.Of(from);
        var target = Layout.Of(to);
        var count = pixels.Length / source.Bytes;
        var converted = new byte[checked(count * target.Bytes)];
        for (var pixel = 0; pixel < count; pixel++)
        {
            var red = pixels[pixel * source.Bytes + source.Red];
            var green = pixels[pixel * source.Bytes + source.Green];
            var blue = pixels[pixel * source.Bytes + source.Blue];
            var start = pixel * target.Bytes;
            if (to == Mode.Greyscale)
            {
                converted[start] = (byte)((red + green + blue) / 3);
                continue;
            }
            converted[start + target.Red] = red;
            converted[start + target.Green] = green;
            converted[start + target.Blue] = blue;
            if (target.Bytes == 4) converted[start + 3] = byte.MaxValue;
        }
        return converted;
    }

    /// <summary>The size of a pixel, and the offset of each colour in it.</summary>
    private readonly record struct Layout(int Bytes, int Red, int Green, int Blue)
    {
        internal static Layout Of(Mode mode) => mode switch
        {
            Mode.Greyscale => new(mode.BytesPerPixel(), 0, 0, 0),
            Mode.Bgr or Mode.Bgra => new(mode.BytesPerPixel(), 2, 1, 0),
            _ => new(mode.BytesPerPixel(), 0, 1, 2),
        };
    }
}
