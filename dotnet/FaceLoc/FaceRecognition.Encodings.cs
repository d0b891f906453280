using System.Drawing;

namespace FaceLoc;

// Landmarks, encodings, and their comparison. Each model is loaded by the first call that needs it.
public sealed partial class FaceRecognition
{
    /// <summary>The points of each face, by feature.</summary>
    /// <param name="faceImage">The image.</param>
    /// <param name="faceLocations">Without them, the faces are found with one upsampling.</param>
    /// <param name="predictorModel">68 points, whose model is not for commercial use, or 5.</param>
    /// <param name="model">What finds the faces. Without one, it is the model of the settings.</param>
    public IEnumerable<IDictionary<FacePart, IEnumerable<FacePoint>>> FaceLandmark(
        Image faceImage, IEnumerable<Location>? faceLocations = null, PredictorModel predictorModel = PredictorModel.Large, Model? model = null)
    {
        using var pins = new Pins();
        var (pixels, points) = (pins.Of(faceImage), Features.Points(predictorModel));
        var boxes = Boxes(faceImage, faceLocations, model, pins);
        var found = new PointF[checked(boxes.Length * points)];
        Native.Check(Native.faceloc_face_landmarks(detectors.For(detectors.First), pixels, boxes, (nuint)boxes.Length, (uint)points, found));
        return found.Chunk(points).Select(Features.Of).ToArray();
    }

    /// <summary>The encoding of each face.</summary>
    /// <param name="image">The image.</param>
    /// <param name="knownFaceLocation">Without them, the faces are found with one upsampling.</param>
    /// <param name="numJitters">Above 1, an encoding is the mean of so many slightly changed copies.</param>
    /// <param name="predictorModel">The points that a face is aligned by.</param>
    /// <param name="model">What finds the faces. Without one, it is the model of the settings.</param>
    public IEnumerable<FaceEncoding> FaceEncodings(
        Image image, IEnumerable<Location>? knownFaceLocation = null, int numJitters = 1, PredictorModel predictorModel = PredictorModel.Small, Model? model = null)
    {
        using var pins = new Pins();
        var (pixels, points, jitters) = (pins.Of(image), (uint)Features.Points(predictorModel), (uint)Math.Max(numJitters, 1));
        var boxes = Boxes(image, knownFaceLocation, model, pins);
        var found = new float[checked(boxes.Length * FaceEncoding.Length)];
        Native.Check(Native.faceloc_face_encodings(detectors.For(detectors.First), pixels, boxes, (nuint)boxes.Length, points, jitters, found));
        return found.Select(number => (double)number).Chunk(FaceEncoding.Length).Select(values => new FaceEncoding(values)).ToArray();
    }

    private Native.Box[] Boxes(Image image, IEnumerable<Location>? known, Model? model, Pins pins) =>
        (known ?? FaceLocations(image, 1, model ?? detectors.First)).Select(pins.Of).ToArray();

    /// <summary>The encoding with these 128 numbers.</summary>
    public static FaceEncoding LoadFaceEncoding(double[] encoding)
    {
        ArgumentNullException.ThrowIfNull(encoding);
        ArgumentOutOfRangeException.ThrowIfNotEqual(encoding.Length, FaceEncoding.Length);
        return new FaceEncoding([.. encoding]);
    }

    /// <summary>The Euclidean distance. Up to 0.6 is usually one person.</summary>
    public static double FaceDistance(FaceEncoding faceEncoding, FaceEncoding faceToCompare)
    {
        ArgumentNullException.ThrowIfNull(faceEncoding);
        ArgumentNullException.ThrowIfNull(faceToCompare);
        return faceEncoding.DistanceTo(faceToCompare);
    }

    /// <summary>The distance from each of the encodings to the one.</summary>
    public static IEnumerable<double> FaceDistances(IEnumerable<FaceEncoding> faceEncodings, FaceEncoding faceToCompare) =>
        faceEncodings.Select(encoding => FaceDistance(encoding, faceToCompare)).ToArray();

    /// <summary>Whether two encodings are within <paramref name="tolerance"/> of each other.</summary>
    public static bool CompareFace(FaceEncoding knownFaceEncoding, FaceEncoding faceEncodingToCheck, double tolerance = 0.6) =>
        FaceDistance(knownFaceEncoding, faceEncodingToCheck) <= tolerance;

    /// <summary>Whether each of the known encodings is within <paramref name="tolerance"/> of the one to check.</summary>
    public static IEnumerable<bool> CompareFaces(IEnumerable<FaceEncoding> knownFaceEncodings, FaceEncoding faceEncodingToCheck, double tolerance = 0.6) =>
        knownFaceEncodings.Select(known => CompareFace(known, faceEncodingToCheck, tolerance)).ToArray();
}
