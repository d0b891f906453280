namespace FaceLoc;

// Landmarks, encodings, and their comparison. Each model is loaded by the first call that needs it.
public sealed partial class FaceRecognition
{
    /// <summary>The points of each face, by feature.</summary>
    /// <param name="faceImage">The image.</param>
    /// <param name="faceLocations">Without them, the faces are found with one upsampling, and their boxes are not clipped.</param>
    /// <param name="predictorModel">68 points, whose model is not for commercial use, or 5, or your own.</param>
    /// <param name="model">What finds the faces. Without one, it is the model of the settings.</param>
    public IEnumerable<IDictionary<FacePart, IEnumerable<FacePoint>>> FaceLandmark(
        Image faceImage, IEnumerable<Location>? faceLocations = null, PredictorModel predictorModel = PredictorModel.Large, Model? model = null)
    {
        Require.Usable(faceImage);
        if (predictorModel == PredictorModel.Custom)
        {
            return Ready(CustomFaceLandmarkDetector).Detect(faceImage, KnownOrFound(faceImage, faceLocations, model));
        }
        var pointCount = Features.PointCount(predictorModel);
        using var pins = new Pins();
        var boxes = Array.ConvertAll(KnownOrFound(faceImage, faceLocations, model), pins.Of);
        var found = new System.Drawing.PointF[checked(boxes.Length * pointCount)];
        Native.Check(Native.faceloc_face_landmarks(FirstDetector, pins.Of(faceImage), boxes, (nuint)boxes.Length, (uint)pointCount, found));

        // The library gives whole numbers.
        var points = Array.ConvertAll(found, point => new Point((int)point.X, (int)point.Y));
        return Chunks(points, pointCount).Select(Features.Numbered).Select(Features.Of).ToArray();
    }

    /// <summary>The encoding of each face.</summary>
    /// <param name="image">The image.</param>
    /// <param name="knownFaceLocation">Without them, the faces are found with one upsampling, and their boxes are not clipped.</param>
    /// <param name="numJitters">Above 1, an encoding is the mean of so many slightly changed copies.</param>
    /// <param name="predictorModel">The points that a face is aligned by.</param>
    /// <param name="model">What finds the faces. Without one, it is the model of the settings.</param>
    public IEnumerable<FaceEncoding> FaceEncodings(
        Image image, IEnumerable<Location>? knownFaceLocation = null, int numJitters = 1, PredictorModel predictorModel = PredictorModel.Small, Model? model = null)
    {
        Require.Usable(image);
        if (predictorModel == PredictorModel.Custom) throw new NotSupportedException("A face is aligned by dlib's 5 or 68 points alone.");
        var pointCount = (uint)Features.PointCount(predictorModel);
        var jitters = (uint)Math.Max(numJitters, 1);
        using var pins = new Pins();
        var boxes = Array.ConvertAll(KnownOrFound(image, knownFaceLocation, model), pins.Of);
        var found = new float[checked(boxes.Length * FaceEncoding.Length)];
        Native.Check(Native.faceloc_face_encodings(FirstDetector, pins.Of(image), boxes, (nuint)boxes.Length, pointCount, jitters, found));

        var numbers = Array.ConvertAll(found, number => (double)number);
        return Chunks(numbers, FaceEncoding.Length).Select(values => new FaceEncoding(values)).ToArray();
    }

    /// <summary>The encoding with these numbers.</summary>
    /// <exception cref="ArgumentOutOfRangeException">They are not 128 finite numbers.</exception>
    public static FaceEncoding LoadFaceEncoding(double[] encoding)
    {
        Require.NotNull(encoding);
        if (FaceEncoding.FaultOf(encoding) is { } fault) throw new ArgumentOutOfRangeException(nameof(encoding), fault);
        return new FaceEncoding([.. encoding]);
    }

    /// <summary>The Euclidean distance. Up to 0.6 is usually one person.</summary>
    public static double FaceDistance(FaceEncoding faceEncoding, FaceEncoding faceToCompare)
    {
        Require.Usable(faceEncoding);
        Require.Usable(faceToCompare);
        return faceEncoding.DistanceTo(faceToCompare);
    }

    /// <summary>The distance from each of the encodings to the one.</summary>
    public static IEnumerable<double> FaceDistances(IEnumerable<FaceEncoding> faceEncodings, FaceEncoding faceToCompare)
    {
        Require.NotNull(faceEncodings);
        Require.Usable(faceToCompare);
        return faceEncodings.Select(encoding => FaceDistance(encoding, faceToCompare)).ToArray();
    }

    /// <summary>Whether two encodings are within <paramref name="tolerance"/> of each other.</summary>
    public static bool CompareFace(FaceEncoding knownFaceEncoding, FaceEncoding faceEncodingToCheck, double tolerance = 0.6)
    {
        Require.Usable(knownFaceEncoding);
        Require.Usable(faceEncodingToCheck);
        return knownFaceEncoding.DistanceTo(faceEncodingToCheck) <= tolerance;
    }

    /// <summary>Whether each of the known encodings is within <paramref name="tolerance"/> of the one to check.</summary>
    public static IEnumerable<bool> CompareFaces(IEnumerable<FaceEncoding> knownFaceEncodings, FaceEncoding faceEncodingToCheck, double tolerance = 0.6)
    {
        Require.NotNull(knownFaceEncodings);
        Require.Usable(faceEncodingToCheck);
        return knownFaceEncodings.Select(known => CompareFace(known, faceEncodingToCheck, tolerance)).ToArray();
    }

    private Location[] KnownOrFound(Image image, IEnumerable<Location>? locations, Model? model) =>
        locations is null ? UnclippedLocations(image, model ?? detectors.First) : Require.Items(locations);

    private static IEnumerable<T[]> Chunks<T>(T[] items, int length)
    {
        for (var start = 0; start < items.Length; start += length)
        {
            var chunk = new T[length];
            Array.Copy(items, start, chunk, 0, length);
            yield return chunk;
        }
    }
}
