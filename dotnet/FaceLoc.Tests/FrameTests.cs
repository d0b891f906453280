using System.Runtime.InteropServices;

namespace FaceLoc.Tests;

/// <summary>Frames that are read where they are.</summary>
internal sealed class FrameTests : Tests
{
    private const int Width = 78;
    private const int Height = 88;

    private static readonly FrameLayout Nv12 = new(FrameFormat.Nv12, Width, Height);

    /// <summary>A face, in a colour that changes from top to bottom.</summary>
    private readonly byte[][] y = Brightness();
    private readonly byte[][] u = Rows(Height / 2, Width / 2, (row, column) => 110 + row / 4);
    private readonly byte[][] v = Rows(Height / 2, Width / 2, (row, column) => 150 - column / 4);

    private byte[][] Uv => Rows(Height / 2, Width, (row, at) => (at % 2 == 0 ? u : v)[row][at / 2]);

    private byte[][] Rgb => Rows(Height, 3 * Width, (row, at) => Colour(row, at / 3, at % 3));

    public void EachFormatHasThePixelsOfItsConversion()
    {
        var yuyv = Rows(Height, 2 * Width, (row, at) => at % 2 == 0 ? y[row][at / 2] : (at % 4 == 1 ? u : v)[row / 2][at / 4]);
        var formats = new Dictionary<FrameFormat, byte[]>
        {
            [FrameFormat.Rgb] = Join(Rgb),
            [FrameFormat.Bgra] = Join(Rows(Height, 4 * Width, (row, at) => Colour(row, at / 4, Math.Abs(2 - at % 4)))),
            [FrameFormat.Chw] = Join(Rows(3 * Height, Width, (row, column) => Colour(row % Height, column, row / Height))),
            [FrameFormat.Nv12] = Join([.. y, .. Uv]),
            [FrameFormat.I420] = Join([.. y, .. u, .. v]),
            [FrameFormat.Yuyv] = Join(yuyv),
        };
        foreach (var format in formats)
        {
            using var image = FaceRecognition.BorrowFrame(format.Value, new FrameLayout(format.Key, Width, Height));
            Check(image.GetPixels().SequenceEqual(Join(Rgb)), $"{format.Key} has the pixels");
        }
        var inHd = FaceRecognition.BorrowFrame(formats[FrameFormat.Nv12], Nv12 with { ColorSpace = FrameColorSpace.Bt709 });
        Check(!inHd.GetPixels().SequenceEqual(Join(Rgb)));
    }

    public void EveryCallTakesPlanesThatLieApartAndRunUpward()
    {
        var planes = new[] { y, Uv }.Select(rows => Join(Enumerable.Reverse(rows), padding: 2)).Select(Unmanaged).ToArray();
        var expected = FaceRecognition.LoadImage(Join(Rgb), Height, Width, 3 * Width, Mode.Rgb);
        using (var image = FaceRecognition.BorrowFrame(planes, Nv12 with { BottomUp = true }))
        {
            var faces = Recognition.FaceLocations(image, 0).ToArray();
            Check(faces.Length == 1 && faces.SequenceEqual(Recognition.FaceLocations(expected, 0)));
            var encodings = Recognition.BatchFaceEncodings([image, expected], [faces, faces]).ToArray();
            Check(FaceRecognition.FaceDistance(encodings[0][0], encodings[1][0]) == 0);
            var crops = new[] { image, expected }.Select(each => FaceRecognition.CropFaces(each, faces).First()).ToArray();
            Check(crops[0].GetPixels().SequenceEqual(crops[1].GetPixels()));
            image.Save($"{Folder}/frame.png", ImageFormat.Png);
            Check(FaceRecognition.LoadImageFile($"{Folder}/frame.png").GetPixels().SequenceEqual(Join(Rgb)));
        }
        foreach (var plane in planes) Marshal.FreeHGlobal(plane.Data);
    }

    public void APointerIsReadAnewByEachCallUntilTheImageIsDisposed()
    {
        var memory = Unmanaged(Join([.. y, .. Uv], padding: 2));
        var image = FaceRecognition.BorrowFrame(memory.Data, memory.Length, Nv12 with { Stride = memory.Stride });
        Check(Recognition.FaceLocations(image, 0).Count() == 1);
        Marshal.Copy(new byte[memory.Length], 0, memory.Data, (int)memory.Length);
        Check(!Recognition.FaceLocations(image, 0).Any());
        image.Dispose();
        Marshal.FreeHGlobal(memory.Data);
        Throws<ObjectDisposedException>(() => Recognition.FaceLocations(image, 0));
        Throws<ObjectDisposedException>(() => image.GetPixels());
    }

    public void AnIteratorMayRefillOneFrame()
    {
        IEnumerable<Image> Camera()
        {
            var buffer = Join([.. y, .. Uv]);
            for (var frame = 0; frame < 2; frame++)
            {
                using var image = FaceRecognition.BorrowFrame(buffer, Nv12);
                yield return image;
                Array.Clear(buffer, 0, buffer.Length);
            }
        }
        Check(Recognition.BatchFaceLocations(Camera(), 0).Select(faces => faces.Length).SequenceEqual([1, 0]));
        Location[] box = [new(0, 0, Width, Height)];
        var encodings = Recognition.BatchFaceEncodings(Camera(), [box, box]).ToArray();
        Check(FaceRecognition.FaceDistance(encodings[0][0], encodings[1][0]) > 0.1);
    }

#if NET
    public void ASpanIsBorrowedForOneCallback()
    {
        ReadOnlySpan<byte> span = Join([[1, 2, 3], .. y, .. Uv]).AsSpan(3);
        Check(FaceRecognition.BorrowFrame(span, Nv12, image => image.GetPixels()).SequenceEqual(Join(Rgb)));
        Check(FaceRecognition.BorrowFrame(span, Nv12, image => Recognition.FaceLocations(image, 0)).Count() == 1);
        var escaped = FaceRecognition.BorrowFrame(span, Nv12, image => image);
        Throws<ObjectDisposedException>(() => Recognition.FaceLocations(escaped, 0));
    }
#endif

    public void AFrameThatMakesNoSenseIsRefused()
    {
        var bytes = Join([.. y, .. Uv]);
        Throws<ArgumentOutOfRangeException>(() => FaceRecognition.BorrowFrame(bytes, Nv12 with { Stride = -Width }));
        Throws<ArgumentOutOfRangeException>(() => FaceRecognition.BorrowFrame(bytes, Nv12 with { Width = -1 }));
        Throws<ArgumentException>(() => FaceRecognition.BorrowFrame(IntPtr.Zero, 9, Nv12));
        Throws<ArgumentException>(() => FaceRecognition.BorrowFrame(new FramePlane[4], Nv12));
        Throws<ArgumentNullException>(() => FaceRecognition.BorrowFrame(bytes, null!));
        FrameLayout[] wrong = [Nv12 with { Height = Height + 1 }, Nv12 with { Stride = 5 }, Nv12 with { Format = (FrameFormat)99 }];
        foreach (var layout in wrong)
        {
            using var image = FaceRecognition.BorrowFrame(bytes, layout);
            Throws<FaceLocException>(() => Recognition.FaceLocations(image, 0));
        }
    }

    private static byte[][] Brightness()
    {
        var photo = Load("face.png");
        var grey = photo.GetPixels(Mode.Greyscale);
        return Rows(Height, Width, (row, column) => grey[row * photo.Width + column]);
    }

    /// <summary>The sums of OpenCV's cvtColor, which are in 20-bit fixed point.</summary>
    private int Colour(int row, int column, int channel)
    {
        var luma = Math.Max(y[row][column] - 16, 0) * 1220542 + (1 << 19);
        var blue = u[row / 2][column / 2] - 128;
        var red = v[row / 2][column / 2] - 128;
        int[] sums = [luma + 1673527 * red, luma - 852492 * red - 409993 * blue, luma + 2116026 * blue];
        return Math.Min(Math.Max(sums[channel] >> 20, 0), 255);
    }

    private static byte[][] Rows(int count, int length, Func<int, int, int> valueAt) =>
        [.. Enumerable.Range(0, count).Select(row => Enumerable.Range(0, length).Select(at => (byte)valueAt(row, at)).ToArray())];

    private static byte[] Join(IEnumerable<byte[]> rows, int padding = 0) =>
        [.. rows.SelectMany(row => row.Concat(new byte[padding]))];

    /// <summary>A copy of rows that have two bytes of padding.</summary>
    private static FramePlane Unmanaged(byte[] bytes)
    {
        var memory = Marshal.AllocHGlobal(bytes.Length);
        Marshal.Copy(bytes, 0, memory, bytes.Length);
        return new FramePlane(memory, bytes.Length, Width + 2);
    }
}
