using System.Drawing.Imaging;
using System.Runtime.InteropServices;
using Bitmap = System.Drawing.Bitmap;
using Color = System.Drawing.Color;

namespace FaceLoc.Tests;

/// <summary>Images to and from System.Drawing.</summary>
internal sealed class BitmapTests : Tests
{
    public void ABitmapOfAFileHasTheFilesPixels()
    {
        using var bitmap = new Bitmap(Fixture("face.png"));
        Check(FaceRecognition.LoadImage(bitmap).GetPixels().SequenceEqual(Load("face.png").GetPixels()));
    }

    public void EachPixelFormatGivesItsColours()
    {
        foreach (var format in new[] { PixelFormat.Format24bppRgb, PixelFormat.Format32bppRgb, PixelFormat.Format32bppArgb })
        {
            using var bitmap = new Bitmap(1, 2, format);
            bitmap.SetPixel(0, 0, Color.FromArgb(1, 2, 3));
            bitmap.SetPixel(0, 1, Color.FromArgb(4, 5, 6));
            Check(FaceRecognition.LoadImage(bitmap).GetPixels().SequenceEqual(new byte[] { 1, 2, 3, 4, 5, 6 }));
        }
    }

    public void APaletteGivesItsColours()
    {
        using var bitmap = new Bitmap(1, 1, PixelFormat.Format8bppIndexed);
        var palette = bitmap.Palette;
        palette.Entries[7] = Color.FromArgb(1, 2, 3);
        bitmap.Palette = palette;
        var data = bitmap.LockBits(new(0, 0, 1, 1), ImageLockMode.WriteOnly, bitmap.PixelFormat);
        Marshal.WriteByte(data.Scan0, 7);
        bitmap.UnlockBits(data);
        Check(FaceRecognition.LoadImage(bitmap).GetPixels().SequenceEqual(new byte[] { 1, 2, 3 }));
    }

    public void AnImageBecomesABitmap()
    {
        using var colour = FaceRecognition.LoadImage([1, 2, 3, 4, 5, 6], 2, 1, 3, Mode.Rgb).ToBitmap();
        Check(colour.Width == 1 && colour.GetPixel(0, 0) == Color.FromArgb(1, 2, 3) && colour.GetPixel(0, 1) == Color.FromArgb(4, 5, 6));
        using var grey = FaceRecognition.LoadImage([9], 1, 1, 1, Mode.Greyscale).ToBitmap();
        Check(grey.GetPixel(0, 0) == Color.FromArgb(9, 9, 9));
    }
}
