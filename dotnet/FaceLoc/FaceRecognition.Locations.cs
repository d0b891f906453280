using System.Runtime.InteropServices;

namespace FaceLoc;

// The calls that find faces.
public sealed partial class FaceRecognition
{
    /// <summary>A batch is handed to the C library once its pixels have this many bytes.</summary>
    private const ulong MostBatchBytes = 1 << 29;

    /// <summary>
    /// Finds the faces, best first, with the model of the settings and one upsampling.
    /// </summary>
    public IEnumerable<Location> FaceLocations(Image image) => FaceLocations(image, 1);

    /// <summary>Finds the faces, best first, with the model of the settings.</summary>
    public IEnumerable<Location> FaceLocations(Image image, int numberOfTimesToUpsample) =>
        FindIn(image, numberOfTimesToUpsample, model: null, face => face.ToLocation());

    /// <summary>Finds the faces, best first.</summary>
    /// <param name="image">The image.</param>
    /// <param name="numberOfTimesToUpsample">
    /// How often the image is doubled first. Each time halves the smallest face that is found, from
    /// about 80 pixels for Cnn and 10 for Yunet.
    /// </param>
    /// <param name="model">
    /// A model other than that of the settings is loaded on first use, with its own defaults.
    /// </param>
    public IEnumerable<Location> FaceLocations(Image image, int numberOfTimesToUpsample = 1, Model model = Model.Cnn)
    {
        if (model == Model.Custom)
        {
            return Array.ConvertAll(CustomLocations(image, numberOfTimesToUpsample), face => face.ClippedTo(image));
        }
        return FindIn(image, numberOfTimesToUpsample, model, face => face.ToLocation());
    }

    /// <summary>
    /// Finds the faces in the contents of an image file, with the model of the settings. The boxes
    /// are in the upright image, unless the setting ignore_orientation is on. The setting
    /// max_pixels is checked before anything is decoded, and min_face can decode a JPEG at a
    /// reduced size.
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

    /// <summary>
    /// Finds the faces in each image, in order. Up to <paramref name="batchSize"/> images are
    /// searched together, and their sizes may differ.
    /// </summary>
    public IEnumerable<Location[]> BatchFaceLocations(
        IEnumerable<Image> images, int numberOfTimesToUpsample = 1, int batchSize = 128)
    {
        Require.NotNull(images);
        ThrowIfDisposed();
        var found = new List<Location[]>();
        using var waiting = Lasting(images).GetEnumerator();
        while (true)
        {
            using var pins = new Pins();
            var batch = TakeBatch(waiting, Math.Max(batchSize, 1), pins);
            if (batch.Length == 0) return found.ToArray();
            found.AddRange(Find(batch, numberOfTimesToUpsample, model: null, face => face.ToLocation()));
        }
    }

    private static Native.Pixels[] TakeBatch(IEnumerator<Image> waiting, int mostImages, Pins pins)
    {
        var batch = new List<Native.Pixels>();
        var bytes = 0UL;
        while (batch.Count < mostImages && bytes < MostBatchBytes && waiting.MoveNext())
        {
            // Each image is pinned as it comes, since an iterator may dispose of it before the
            // next.
            var pixels = pins.Of(waiting.Current);
            batch.Add(pixels);
            bytes += pixels.Length;
        }
        return [.. batch];
    }

    /// <summary>
    /// Finds the faces with one upsampling. A box at the image's edge may reach past it.
    /// </summary>
    private Location[] UnclippedLocations(Image image, Model? model)
    {
        if (model == Model.Custom) return CustomLocations(image, 1);
        return FindIn(image, 1, model, face => face.ToUnclippedLocation());
    }

    private Location[] FindIn(
        Image image, int numberOfTimesToUpsample, Model? model, Func<Native.Face, Location> convert)
    {
        using var pins = new Pins();
        return Find([pins.Of(image)], numberOfTimesToUpsample, model, convert)[0];
    }

    private Location[][] Find(
        Native.Pixels[] images, int numberOfTimesToUpsample, Model? model, Func<Native.Face, Location> convert)
    {
        Require.NotNegative(numberOfTimesToUpsample);
        var detector = detectors.For(model);
        var results = new IntPtr[images.Length];
        try
        {
            Native.Check(Native.faceloc_batch_face_locations(
                detector, images, (nuint)images.Length, (uint)numberOfTimesToUpsample, results));
            return Array.ConvertAll(results, faces => LocationsOf(faces, convert).ToArray());
        }
        finally
        {
            foreach (var faces in results) Native.faceloc_faces_free(faces);
        }
    }

    private Location[] FindInFile(in byte contents, int length, int numberOfTimesToUpsample)
    {
        Require.NotNegative(numberOfTimesToUpsample);
        Native.Check(Native.faceloc_face_locations_in_bytes(
            detectors.Main, in contents, (nuint)length, (uint)numberOfTimesToUpsample, out var faces));
        try
        {
            return [.. LocationsOf(faces, face => face.ToLocation())];
        }
        finally
        {
            Native.faceloc_faces_free(faces);
        }
    }

    private static IEnumerable<Location> LocationsOf(IntPtr faces, Func<Native.Face, Location> convert)
    {
        for (nuint index = 0; index < Native.faceloc_faces_count(faces); index++)
        {
            var face = Marshal.PtrToStructure<Native.Face>(Native.faceloc_faces_get(faces, index));
            var embedding = FaceEmbedding.CopyOf(Native.faceloc_faces_embedding(faces, index));
            yield return convert(face) with { Embedding = embedding };
        }
    }
}
