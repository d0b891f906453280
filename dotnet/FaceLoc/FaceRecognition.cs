using System.Runtime.InteropServices;
using System.Text;

namespace FaceLoc;

/// <summary>The kind of detector.</summary>
public enum Model
{
    /// <summary>Not offered: it is here so that the error can say so.</summary>
    Hog,
    /// <summary>dlib's MMOD network.</summary>
    Cnn,
}

/// <summary>A box in pixels, clipped to the image. A clear face has a confidence of about 1.</summary>
public sealed record Location(int Left, int Top, int Right, int Bottom, double Confidence, string? Label = null);

/// <summary>A model on a device. Any number of threads may use one at once.</summary>
public sealed class FaceRecognition : IDisposable
{
    private readonly Native.Detector detector;

    private FaceRecognition(Native.Detector detector) => this.detector = detector;

    /// <summary>Loads the weights, and chooses and tests the kernels.</summary>
    /// <param name="directory">A folder with mmod_human_face_detector.dat. Without one, the weights are downloaded once.</param>
    /// <param name="settings">Those of faceloc_detector_new, such as device and threshold.</param>
    public static FaceRecognition Create(string? directory = null, IReadOnlyDictionary<string, string>? settings = null)
    {
        var texts = directory is null ? [] : new List<string> { "weights", Path.Combine(directory, "mmod_human_face_detector.dat") };
        texts.AddRange(settings?.SelectMany(setting => new[] { setting.Key, setting.Value }) ?? []);
        var pointers = texts.ConvertAll(Native.Whole).Select(Marshal.StringToCoTaskMemUTF8).Append(IntPtr.Zero).ToArray();
        try
        {
            Native.Check(Native.faceloc_detector_new(pointers, out var detector));
            return new FaceRecognition(detector);
        }
        finally
        {
            Array.ForEach(pointers, Marshal.FreeCoTaskMem);
        }
    }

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
            var text = new byte[Native.faceloc_detector_backend(detector, [], 0) + 1];
            Native.faceloc_detector_backend(detector, text, (nuint)text.Length);
            return Encoding.UTF8.GetString(text).TrimEnd('\0');
        }
    }

    /// <summary>The faces, best first. Each upsampling halves the smallest that is found, from about 80 pixels.</summary>
    public IEnumerable<Location> FaceLocations(Image image, int numberOfTimesToUpsample = 1, Model model = Model.Cnn)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(numberOfTimesToUpsample);
        if (model != Model.Cnn) throw new NotSupportedException("faceloc offers only Model.Cnn.");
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
                .Select(face => new Location(face.Left, face.Top, face.Right, face.Bottom, face.Score, Marshal.PtrToStringUTF8(face.Label)))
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

    /// <summary>Frees the detector.</summary>
    public void Dispose() => detector.Dispose();
}
