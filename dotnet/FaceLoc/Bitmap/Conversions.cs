using System.Drawing;
using System.Drawing.Imaging;
using System.Runtime.InteropServices;

namespace FaceLoc;

public sealed partial class FaceRecognition
{
    /// <summary>
    /// Copies the colours that a bitmap of any pixel format shows. Alpha is ignored.
    /// </summary>
    public static Image LoadImage(Bitmap bitmap)
    {
        Require.NotNull(bitmap);
        var area = new Rectangle(0, 0, bitmap.Width, bitmap.Height);
        var data = bitmap.LockBits(area, ImageLockMode.ReadOnly, PixelFormat.Format24bppRgb);
        try
        {
            return Image.CopyOf(data.Scan0, area.Width, area.Height, data.Stride, Mode.Bgr);
        }
        finally
        {
            bitmap.UnlockBits(data);
        }
    }
}

public sealed partial class Image
{
    /// <summary>A copy as a 24-bit bitmap.</summary>
    public Bitmap ToBitmap()
    {
        var pixels = GetPixels(Mode.Bgr);
        var rowLength = Width * Mode.Bgr.BytesPerPixel();
        var bitmap = new Bitmap(Width, Height, PixelFormat.Format24bppRgb);
        var data = bitmap.LockBits(
            new Rectangle(0, 0, Width, Height), ImageLockMode.WriteOnly, PixelFormat.Format24bppRgb);
        try
        {
            for (var y = 0; y < Height; y++)
            {
                Marshal.Copy(pixels, y * rowLength, RowStart(data.Scan0, data.Stride, y), rowLength);
            }
        }
        finally
        {
            bitmap.UnlockBits(data);
        }
        return bitmap;
    }
}
