// What FaceLoc calls in System.Drawing, to compile against. Bitmap.targets says why.
[assembly: System.Reflection.AssemblyVersion("4.0.0.0")]
[assembly: System.Runtime.CompilerServices.ReferenceAssembly]

namespace System.Drawing
{
    public abstract class Image : IDisposable
    {
        public int Width => throw null;

        public int Height => throw null;

        public void Dispose() => throw null;
    }

    public sealed class Bitmap : Image
    {
        public Bitmap(int width, int height, Imaging.PixelFormat format) => throw null;

        public Imaging.BitmapData LockBits(Rectangle area, Imaging.ImageLockMode mode, Imaging.PixelFormat format) =>
            throw null;

        public void UnlockBits(Imaging.BitmapData data) => throw null;
    }
}

namespace System.Drawing.Imaging
{
    public enum PixelFormat
    {
        Format24bppRgb = 0x21808,
    }

    public enum ImageLockMode
    {
        ReadOnly = 1,
        WriteOnly = 2,
    }

    public sealed class BitmapData
    {
        public IntPtr Scan0 => throw null;

        public int Stride => throw null;
    }
}
