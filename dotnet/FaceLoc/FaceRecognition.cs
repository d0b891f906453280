using System.Runtime.InteropServices;
using System.Text;

namespace FaceLoc;

/// <summary>A model on a device. Any number of threads may use one at once.</summary>
public sealed partial class FaceRecognition : IDisposable
{
    private const ulong MostBatchBytes = 1 << 29;

    private readonly Detectors detectors;

    private FaceRecognition(Detectors detectors) => this.detectors = detectors;

    /// <summary>Loads the weights, and chooses and tests the kernels.</summary>
    /// <param name="directory">A folder with the models' files under their published names. Without one, each is downloaded once.</param>
    /// <param name="settings">Those of faceloc_detector_new, such as model, device and threshold.</param>
    public static FaceRecognition Create(string? directory = null, IReadOnlyDictionary<string, string>? settings = null) =>
        new(new Detectors(directory, settings));

    /// <summary>Decodes a file. With <paramref name="orient"/>, it is turned upright by its EXIF orientation.</summary>
    public static Image LoadImageFile(string file, bool orient = false)
    {
        Native.Check(Native.faceloc_image_load(Native.Whole(file), orient ? 1 : 0, out var image));
        return Taken(image);
    }

    /// <summary>
    /// As <see cref="LoadImageFile"/>, for a file's contents. An image of more than <paramref name="maxPixels"/> is refused
    /// before it is decoded. 0 is the default of 268,435,456.
    /// </summary>
    public static Image LoadImageBytes(ReadOnlySpan<byte> contents, bool orient = false, long maxPixels = 0)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(maxPixels);
        Native.Check(Native.faceloc_image_load_bytes(in MemoryMarshal.GetReference(contents), (nuint)contents.Length, orient ? 1 : 0, (ulong)maxPixels, out var image));
        return Taken(image);
    }

    private static Image Taken(IntPtr image)
    {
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
        using var pins = new Pins();
        return Find([pins.Of(image)], numberOfTimesToUpsample, model)[0];
    }

    /// <summary>
    /// The faces in the contents of an image file, in the pixels of its upright image, by the model of the settings. Their
    /// max_pixels holds before anything is decoded, and their min_face can decode a JPEG at a reduced size.
    /// </summary>
    public IEnumerable<Location> FaceLocationsInBytes(ReadOnlySpan<byte> contents, int numberOfTimesToUpsample = 1)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(numberOfTimesToUpsample);
        Native.Check(Native.faceloc_face_locations_in_bytes(detectors.For(detectors.First), in MemoryMarshal.GetReference(contents), (nuint)contents.Length, (uint)numberOfTimesToUpsample, out var faces));
        try
        {
            return Locations(faces);
        }
        finally
        {
            Native.faceloc_faces_free(faces);
        }
    }

    /// <summary>The faces in each image, in order. Up to <paramref name="batchSize"/> run together, and their sizes may differ.</summary>
    public IEnumerable<Location[]> BatchFaceLocations(IEnumerable<Image> images, int numberOfTimesToUpsample = 1, int batchSize = 128)
    {
        ArgumentNullException.ThrowIfNull(images);
        var found = new List<Location[]>();
        using var waiting = images.GetEnumerator();
        while (true)
        {
            // Each image is pinned as it comes, since an iterator may dispose of it before it gives the next.
            using var pins = new Pins();
            var (batch, bytes) = (new List<Native.Pixels>(), 0UL);
            while (batch.Count < Math.Max(batchSize, 1) && bytes < MostBatchBytes && waiting.MoveNext())
            {
                batch.Add(pins.Of(waiting.Current));
                bytes += batch[^1].Length;
            }
            if (batch.Count == 0) return found.ToArray();
            found.AddRange(Find([.. batch], numberOfTimesToUpsample, detectors.First));
        }
    }

    private Location[][] Find(Native.Pixels[] images, int numberOfTimesToUpsample, Model model)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(numberOfTimesToUpsample);
        var results = new IntPtr[images.Length];
        try
        {
            Native.Check(Native.faceloc_batch_face_locations(detectors.For(model), images, (nuint)images.Length, (uint)numberOfTimesToUpsample, results));
            return Array.ConvertAll(results, Locations);
        }
        finally
        {
            Array.ForEach(results, Native.faceloc_faces_free);
        }
    }

    private static Location[] Locations(IntPtr faces) => Enumerable.Range(0, (int)Native.faceloc_faces_count(faces))
        .Select(index => Marshal.PtrToStructure<Native.Face>(Native.faceloc_faces_get(faces, (nuint)index)).ToLocation())
        .ToArray();

    /// <summary>Frees the detectors.</summary>
    public void Dispose() => detectors.Dispose();
}
