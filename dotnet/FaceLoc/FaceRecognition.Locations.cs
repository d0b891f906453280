using System.Runtime.InteropServices;

namespace FaceLoc;

// The calls that find faces.
public sealed partial class FaceRecognition
{
    private const ulong MostBatchBytes = 1 << 29;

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
        if (model == Model.Custom)
        {
            return Array.ConvertAll(CustomLocations(image, numberOfTimesToUpsample), face => face.ClippedTo(image));
        }
        using var pins = new Pins();
        return Find([pins.Of(image)], numberOfTimesToUpsample, model, face => face.ToLocation())[0];
    }

    /// <summary>
    /// The faces in the contents of an image file, in the pixels of its upright image, by the model of the settings. Their
    /// max_pixels holds before anything is decoded, and their min_face can decode a JPEG at a reduced size.
    /// </summary>
    public IEnumerable<Location> FaceLocationsInBytes(byte[] contents, int numberOfTimesToUpsample = 1)
    {
        Require.NotNull(contents);
        return FindInFile(in Native.FirstOf(contents), contents.Length, numberOfTimesToUpsample);
    }

#if NET
    /// <inheritdoc cref="FaceLocationsInBytes(byte[], int)"/>
    public IEnumerable<Location> FaceLocationsInBytes(ReadOnlySpan<byte> contents, int numberOfTimesToUpsample = 1) =>
        FindInFile(in MemoryMarshal.GetReference(contents), contents.Length, numberOfTimesToUpsample);
#endif

    /// <summary>The faces in each image, in order. Up to <paramref name="batchSize"/> run together, and their sizes may differ.</summary>
    public IEnumerable<Location[]> BatchFaceLocations(IEnumerable<Image> images, int numberOfTimesToUpsample = 1, int batchSize = 128)
    {
        Require.NotNull(images);
        ThrowIfDisposed();
        var found = new List<Location[]>();
        using var waiting = images.GetEnumerator();
        while (true)
        {
            // Each image is pinned as it comes, since an iterator may dispose of it before it gives the next.
            using var pins = new Pins();
            var batch = new List<Native.Pixels>();
            var bytes = 0UL;
            while (batch.Count < Math.Max(batchSize, 1) && bytes < MostBatchBytes && waiting.MoveNext())
            {
                var pixels = pins.Of(waiting.Current);
                batch.Add(pixels);
                bytes += pixels.Length;
            }
            if (batch.Count == 0) return found.ToArray();
            found.AddRange(Find([.. batch], numberOfTimesToUpsample, detectors.First, face => face.ToLocation()));
        }
    }

    /// <summary>The faces with one upsampling. A box at the image's edge reaches past it, as the detector gave it.</summary>
    private Location[] UnclippedLocations(Image image, Model model)
    {
        if (model == Model.Custom) return CustomLocations(image, 1);
        using var pins = new Pins();
        return Find([pins.Of(image)], 1, model, face => face.ToUnclippedLocation())[0];
    }

    private Location[][] Find(Native.Pixels[] images, int numberOfTimesToUpsample, Model model, Func<Native.Face, Location> locate)
    {
        Require.NotNegative(numberOfTimesToUpsample);
        var detector = detectors.For(model);
        var results = new IntPtr[images.Length];
        try
        {
            Native.Check(Native.faceloc_batch_face_locations(detector, images, (nuint)images.Length, (uint)numberOfTimesToUpsample, results));
            return Array.ConvertAll(results, faces => FacesOf(faces).Select(locate).ToArray());
        }
        finally
        {
            Array.ForEach(results, Native.faceloc_faces_free);
        }
    }

    private Location[] FindInFile(in byte contents, int length, int numberOfTimesToUpsample)
    {
        Require.NotNegative(numberOfTimesToUpsample);
        Native.Check(Native.faceloc_face_locations_in_bytes(FirstDetector, in contents, (nuint)length, (uint)numberOfTimesToUpsample, out var faces));
        try
        {
            return [.. FacesOf(faces).Select(face => face.ToLocation())];
        }
        finally
        {
            Native.faceloc_faces_free(faces);
        }
    }

    private static IEnumerable<Native.Face> FacesOf(IntPtr faces)
    {
        for (nuint index = 0; index < Native.faceloc_faces_count(faces); index++)
        {
            yield return Marshal.PtrToStructure<Native.Face>(Native.faceloc_faces_get(faces, index));
        }
    }
}
