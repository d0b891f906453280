using System.Runtime.InteropServices;

namespace FaceLoc.Tests;

/// <summary>Loading, cropping and saving.</summary>
internal sealed class ImageTests : Tests
{
    /// <summary>Two rows of two pixels.</summary>
    private static readonly byte[] Rgb = [10, 20, 60, 11, 21, 61, 12, 22, 62, 13, 23, 63];

    /// <summary>The same as BGRA, with one byte after the first row.</summary>
    private static readonly byte[] PaddedBgra = [60, 20, 10, 0, 61, 21, 11, 0, 99, 62, 22, 12, 0, 63, 23, 13, 0];

    public void APhotoIsUprightUnlessThatIsTurnedOff()
    {
        var path = Fixture("formats/turned_by_xmp.jpg");
        var bytes = File.ReadAllBytes(path);
        var upright = FaceRecognition.LoadImageFile(path, orient: true);
        Image[] byDefault = [FaceRecognition.LoadImageFile(path), FaceRecognition.LoadImageFile(path, Mode.Rgb), FaceRecognition.LoadImageBytes(bytes)];
        Check(byDefault.All(image => image.Width == upright.Width && image.GetPixels().SequenceEqual(upright.GetPixels())));
        Image[] stored =
        [
            FaceRecognition.LoadImageFile(path, orient: false),
            FaceRecognition.LoadImageFile(path, Mode.Rgb, orient: false),
            FaceRecognition.LoadImageBytes(bytes, orient: false),
        ];
        Check(upright.Width != upright.Height && stored.All(image => image.Width == upright.Height));
    }

    public void PixelsComeFromAnArrayOrAPointerInAnyMode()
    {
        var image = FaceRecognition.LoadImage(PaddedBgra, 2, 2, 9, Mode.Bgra);
        Check(image.GetPixels().SequenceEqual(Rgb));
        Check(image.GetPixels(Mode.Greyscale).SequenceEqual(new byte[] { 30, 31, 32, 33 }));
        Check(FaceRecognition.LoadImage(Rgb, 1, 1, 3, Mode.Rgb).GetPixels(Mode.Bgra).SequenceEqual(new byte[] { 60, 20, 10, 255 }));

        var memory = Marshal.AllocHGlobal(PaddedBgra.Length);
        Marshal.Copy(PaddedBgra, 0, memory, PaddedBgra.Length);
        var copy = FaceRecognition.LoadImage(array: memory, row: 2, column: 2, stride: 9, mode: Mode.Bgra);
        Marshal.WriteByte(memory, 0);
        Marshal.FreeHGlobal(memory);
        Check(copy.GetPixels().SequenceEqual(Rgb));
    }

    public void AFileIsLoadedAsGrey()
    {
        var colour = Load("face.png").GetPixels();
        var grey = FaceRecognition.LoadImageFile(file: Fixture("face.png"), mode: Mode.Greyscale);
        var expected = Enumerable.Range(0, colour.Length).Select(at => at / 3 * 3).Select(at => (byte)((colour[at] + colour[at + 1] + colour[at + 2]) / 3));
        Check(grey.GetPixels().SequenceEqual(expected) && Recognition.FaceLocations(grey, 0).Count() == 1);
    }

    public void PixelsOfTheWrongShapeAreRefused()
    {
        Throws<ArgumentOutOfRangeException>(() => FaceRecognition.LoadImage(new byte[10], 100, 100, 300, Mode.Rgb));
        Throws<ArgumentOutOfRangeException>(() => FaceRecognition.LoadImage(new byte[11], 2, 2, 6, Mode.Rgb));
        Throws<ArgumentOutOfRangeException>(() => FaceRecognition.LoadImage(Rgb, 2, 2, 2, Mode.Rgb));
        Throws<ArgumentOutOfRangeException>(() => FaceRecognition.LoadImage(Rgb, 65536, 1, 65536, Mode.Rgb));
        Throws<ArgumentOutOfRangeException>(() => FaceRecognition.LoadImage(Rgb, -2, 2, 6, Mode.Rgb));
        Throws<ArgumentOutOfRangeException>(() => FaceRecognition.LoadImage(Rgb, 2, 2, 6, (Mode)9));
        Throws<ArgumentOutOfRangeException>(() => FaceRecognition.LoadImage(new IntPtr(8), 2, 2, 5, Mode.Rgb));
        Throws<ArgumentOutOfRangeException>(() => FaceRecognition.LoadImage(new IntPtr(8), 65536, 65536, 65536, Mode.Greyscale));
        Throws<ArgumentException>(() => FaceRecognition.LoadImage(IntPtr.Zero, 2, 2, 6, Mode.Rgb));
        Throws<ArgumentNullException>(() => FaceRecognition.LoadImage((byte[])null!, 2, 2, 6, Mode.Rgb));
    }

    public void ACropHasBothEdgesAndIsBlackOutsideTheImage()
    {
        var image = FaceRecognition.LoadImage(PaddedBgra, 2, 2, 9, Mode.Bgra);
        var crops = FaceRecognition.CropFaces(image, [new(1, 0, 1, 1), new(-1, 1, 2, 2), new(5, 0, 5, 0)]).ToArray();
        Check(crops.Select(crop => (crop.Width, crop.Height)).SequenceEqual([(1, 2), (4, 2), (1, 1)]));
        Check(crops[0].GetPixels().SequenceEqual(new byte[] { 11, 21, 61, 13, 23, 63 }));
        Check(crops[1].GetPixels(Mode.Greyscale).SequenceEqual(new byte[] { 0, 32, 33, 0, 0, 0, 0, 0 }));
        Check(crops[2].GetPixels().All(value => value == 0));
        Throws<ArgumentException>(() => FaceRecognition.CropFaces(image, [new(1, 0, 0, 1)]));
        Throws<ArgumentOutOfRangeException>(() => FaceRecognition.CropFaces(image, [new(int.MinValue, 0, int.MaxValue, int.MaxValue)]));
    }

    public void ASavedImageIsReadBack()
    {
        var photo = Load("face.png");
        foreach (var mode in new[] { Mode.Rgb, Mode.Bgr, Mode.Rgba, Mode.Bgra, Mode.Greyscale })
        {
            var image = FaceRecognition.LoadImageFile(Fixture("face.png"), mode);
            var expected = mode == Mode.Greyscale ? image.GetPixels() : photo.GetPixels();
            Check(SavedAndLoaded(image, ImageFormat.Png, 0x89).SequenceEqual(expected));
            Check(SavedAndLoaded(image, ImageFormat.Bmp, 'B').SequenceEqual(expected));
            Check(SavedAndLoaded(image, ImageFormat.Jpeg, 0xff).Zip(expected, (read, given) => Math.Abs(read - given)).Average() < 5);
        }
    }

    public void AnImageThatCannotBeEncodedLeavesTheFileAlone()
    {
        var path = $"{Folder}/kept.jpg";
        File.WriteAllText(path, "kept");
        Throws<FaceLocException>(() => FaceRecognition.LoadImage(new byte[70000], 1, 70000, 70000, Mode.Greyscale).Save(path, ImageFormat.Jpeg));
        Throws<FaceLocException>(() => FaceRecognition.LoadImage(Rgb, 0, 0, 0, Mode.Rgb).Save(path, ImageFormat.Png));
        Check(File.ReadAllText(path) == "kept");
    }

    private byte[] SavedAndLoaded(Image image, ImageFormat format, int firstByte)
    {
        var path = $"{Folder}/new folder/顔.{format}";
        image.Save(filename: path, format: format);
        Check(File.ReadAllBytes(path)[0] == firstByte);
        return FaceRecognition.LoadImageFile(path).GetPixels();
    }
}
