namespace FaceLoc.Extensions;

/// <summary>
/// A face detector of your own, for <see cref="FaceRecognition.CustomFaceDetector"/>.
/// </summary>
public abstract class FaceDetector : DisposableObject
{
    /// <summary>The faces in an image. Their boxes may reach outside it.</summary>
    protected abstract IEnumerable<Location> RawDetect(Image image, int numberOfTimesToUpsample);

    internal IEnumerable<Location> Detect(Image image, int numberOfTimesToUpsample) =>
        RawDetect(image, numberOfTimesToUpsample);
}

/// <summary>
/// A landmark model of your own, for <see cref="FaceRecognition.CustomFaceLandmarkDetector"/>.
/// </summary>
public abstract class FaceLandmarkDetector : DisposableObject
{
    /// <summary>The points of one face, in the model's order.</summary>
    protected abstract IEnumerable<Point> RawDetect(Image image, Location location);

    /// <summary>Sorts the points of each face into its features.</summary>
    protected abstract IEnumerable<Dictionary<FacePart, IEnumerable<FacePoint>>> RawGetLandmarks(
        IEnumerable<FacePoint[]> landmarkTuples);

    internal IDictionary<FacePart, IEnumerable<FacePoint>>[] Detect(Image image, Location[] faces)
    {
        var points = Array.ConvertAll(faces, face => Features.Numbered(RawDetect(image, face)));
        return [.. RawGetLandmarks(points)];
    }
}
