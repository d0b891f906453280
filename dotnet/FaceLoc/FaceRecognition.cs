using System.Runtime.InteropServices;
using System.Text;

namespace FaceLoc;

/// <summary>A model on a device. Any number of threads may use one at once.</summary>
public sealed class FaceRecognition : IDisposable
{
    private readonly Detectors detectors;

    private FaceRecognition(Detectors detectors) => this.detectors = detectors;

    /// <summary>Loads the weights, and chooses and tests the kernels.</summary>
    /// <param name="directory">A folder with the model's file under its published name. Without one, the weights are downloaded once.</param>
    /// <param name="settings">Those of faceloc_detector_new, such as model, device and threshold.</param>
    public static FaceRecognition Create(string? directory = null, IReadOnlyDictionary<string, string>? settings = null) =>
        new(new Detectors(directory, settings));

    /// <summary>Decodes a file. With <paramref name="orient"/>, it is turned upright by its EXIF orientation.</summary>
    public static Image LoadImageFile(string file, bool orient = false)
    {
        Native.Check(Native.faceloc_image_load(Native.Whole(file), orient ? 1 : 0, out var image));
        try
        {
            var pixels = Native.faceloc_image_pixels(image);
            var bytes = new byte[pixels.Length];
            Marshal.Copy(pixels.Data, bytes, 0, bytes.Length);
            return new Image(bytes, (int)pixels.Width, (int)pixels.Height, (int)pixels.Stride, Mode.Rgb);
        }
        finally
        {
            Native.faceloc_image_free(image);
        }
    }

    /// <summary>Copies <paramref name="row"/> rows of <paramref name="column"/> pixels, <paramref name="stride"/> bytes apart.</summary>
    public static Image LoadImage(byte[] array, int row, int column, int stride, Mode mode)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(row);
        ArgumentOutOfRangeException.ThrowIfNegative(column);
        ArgumentOutOfRangeException.ThrowIfNegative(stride);
        return new Image([.. array], column, row, stride, mode);
    }

    /// <summary>What runs, and a line for each faster backend that does not.</summary>
    public string Backend
    {
        get
        {
            var detector = detectors.For(detectors.First);
            var text = new byte[Native.faceloc_detector_backend(detector, [], 0) + 1];
            Native.faceloc_detector_backend(detector, text, (nuint)text.Length);
            return Encoding.UTF8.GetString(text).TrimEnd('\0');
        }
    }

    /// <summary>The faces, best first, by the model of the settings.</summary>
    public IEnumerable<Location> FaceLocations(Image image, int numberOfTimesToUpsample) =>
        FaceLocations(image, numberOfTimesToUpsample, detectors.First);

    /// <summary>The same, with one upsampling.</summary>
    public IEnumerable<Location> FaceLocations(Image image) => FaceLocations(image, 1);

    /// <summary>
    /// The faces, best first. Each upsampling halves the smallest that is found, from about 80 pixels for Cnn and 10 for
    /// Yunet. A model other than that of the settings is loaded on first use, with its own defaults.
    /// </summary>
    public IEnumerable<Location> FaceLocations(Image image, int numberOfTimesToUpsample = 1, Model model = Model.Cnn)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(numberOfTimesToUpsample);
        var detector = detectors.For(model);
        var (bytes, faces) = (image.Bytes, IntPtr.Zero);
        var pinned = GCHandle.Alloc(bytes, GCHandleType.Pinned);
        try
        {
            var pixels = new Native.Pixels
            {
                Data = pinned.AddrOfPinnedObject(),
                Length = (nuint)bytes.Length,
                Stride = (nuint)image.Stride,
                Width = (uint)image.Width,
                Height = (uint)image.Height,
                Order = (uint)image.Mode,
            };
            Native.Check(Native.faceloc_face_locations(detector, pixels, (uint)numberOfTimesToUpsample, out faces));
            return Enumerable.Range(0, (int)Native.faceloc_faces_count(faces))
                .Select(index => Marshal.PtrToStructure<Native.Face>(Native.faceloc_faces_get(faces, (nuint)index)))
                .Select(face => face.ToLocation())
                .ToArray();
        }
        finally
        {
            Native.faceloc_faces_free(faces);
            pinned.Free();
        }
    }

    /// <summary>The faces in each image, in order. Sizes may differ, and <paramref name="batchSize"/> is not used.</summary>
    public IEnumerable<Location[]> BatchFaceLocations(IEnumerable<Image> images, int numberOfTimesToUpsample = 1, int batchSize = 128) =>
        images.Select(image => FaceLocations(image, numberOfTimesToUpsample).ToArray()).ToArray();

    /// <summary>Frees the detectors.</summary>
    public void Dispose() => detectors.Dispose();
}
