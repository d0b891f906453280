namespace FaceLoc;

// The calls that can be cancelled. Each throws an OperationCanceledException soon after its token
// is cancelled, and the FaceRecognition can then be used again at once.
public sealed partial class FaceRecognition
{
    /// <summary>
    /// Loads the weights, in a way that can be cancelled while they are downloaded.
    /// </summary>
    /// <exception cref="OperationCanceledException">The token was cancelled.</exception>
    public static FaceRecognition Create(
        string? directory, IReadOnlyDictionary<string, string>? settings, CancellationToken cancellationToken) =>
        Cancellation.Run(cancellationToken, () => Create(directory, settings));

    /// <summary>
    /// Finds the faces with the model of the settings, in a way that can be cancelled.
    /// </summary>
    /// <exception cref="OperationCanceledException">The token was cancelled.</exception>
    public IEnumerable<Location> FaceLocations(
        Image image, int numberOfTimesToUpsample, CancellationToken cancellationToken) =>
        Cancellation.Run(cancellationToken, () => FaceLocations(image, numberOfTimesToUpsample));

    /// <summary>
    /// Finds the faces with <paramref name="model"/>, in a way that can be cancelled.
    /// </summary>
    /// <exception cref="OperationCanceledException">The token was cancelled.</exception>
    public IEnumerable<Location> FaceLocations(
        Image image, int numberOfTimesToUpsample, Model model, CancellationToken cancellationToken) =>
        Cancellation.Run(cancellationToken, () => FaceLocations(image, numberOfTimesToUpsample, model));

    /// <summary>
    /// Finds the faces in the contents of an image file, in a way that can be cancelled.
    /// </summary>
    /// <exception cref="OperationCanceledException">The token was cancelled.</exception>
    public IEnumerable<Location> FaceLocationsInBytes(
        byte[] contents, int numberOfTimesToUpsample, CancellationToken cancellationToken) =>
        Cancellation.Run(cancellationToken, () => FaceLocationsInBytes(contents, numberOfTimesToUpsample));

    /// <summary>Finds the faces in each image, in a way that can be cancelled.</summary>
    /// <exception cref="OperationCanceledException">The token was cancelled.</exception>
    public IEnumerable<Location[]> BatchFaceLocations(
        IEnumerable<Image> images, int numberOfTimesToUpsample, int batchSize, CancellationToken cancellationToken) =>
        Cancellation.Run(cancellationToken, () => BatchFaceLocations(images, numberOfTimesToUpsample, batchSize));

    /// <summary>Finds the points of each face, in a way that can be cancelled.</summary>
    /// <exception cref="OperationCanceledException">The token was cancelled.</exception>
    public IEnumerable<IDictionary<FacePart, IEnumerable<FacePoint>>> FaceLandmark(
        Image faceImage,
        IEnumerable<Location>? faceLocations,
        PredictorModel predictorModel,
        CancellationToken cancellationToken) =>
        Cancellation.Run(cancellationToken, () => FaceLandmark(faceImage, faceLocations, predictorModel));

    /// <summary>Encodes each face, in a way that can be cancelled.</summary>
    /// <exception cref="OperationCanceledException">The token was cancelled.</exception>
    public IEnumerable<FaceEncoding> FaceEncodings(
        Image image,
        IEnumerable<Location>? knownFaceLocation,
        int numJitters,
        PredictorModel predictorModel,
        CancellationToken cancellationToken) =>
        Cancellation.Run(cancellationToken, () => FaceEncodings(image, knownFaceLocation, numJitters, predictorModel));
}
