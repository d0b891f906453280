namespace FaceLoc;

// Embeddings of faces that a program already has. With the setting "encoder", each face that is
// found has its own in Location.Embedding.
public sealed partial class FaceRecognition
{
    /// <summary>
    /// The id of the encoder whose embeddings the faces have, such as "sface:fb143eea07838aa5". It
    /// is null without the setting encoder.
    /// </summary>
    public string? Encoder => detectors.Encoder;

    /// <summary>
    /// Computes the embedding of each face, with the encoder of the settings or else with SFace.
    /// </summary>
    /// <param name="image">The image.</param>
    /// <param name="faceLocations">
    /// The faces. Each is aligned by its keypoints, or without those by dlib's 5 landmarks.
    /// </param>
    /// <param name="cancellationToken">
    /// Stops the call with an <see cref="OperationCanceledException"/>.
    /// </param>
    public IEnumerable<FaceEmbedding> FaceEmbeddings(
        Image image, IEnumerable<Location> faceLocations, CancellationToken cancellationToken = default)
    {
        Require.Usable(image);
        var faces = Require.Items(faceLocations);
        return Cancellation.Run(cancellationToken, () => Embed(image, faces));
    }

    private FaceEmbedding[] Embed(Image image, Location[] faces)
    {
        using var pins = new Pins();
        var boxes = Array.ConvertAll(faces, pins.Of);
        var embeddings = new IntPtr[boxes.Length];
        try
        {
            Native.Check(Native.faceloc_face_embeddings(
                detectors.Main, pins.Of(image), boxes, (nuint)boxes.Length, embeddings));
            return Array.ConvertAll(embeddings, embedding => FaceEmbedding.CopyOf(embedding)!);
        }
        finally
        {
            foreach (var embedding in embeddings) Native.faceloc_embedding_free(embedding);
        }
    }
}
