namespace FaceLoc;

// The calls that compare encodings. They need no model.
public sealed partial class FaceRecognition
{
    /// <summary>Makes an encoding from numbers that were stored.</summary>
    /// <exception cref="ArgumentOutOfRangeException">
    /// The array is not 128 finite numbers.
    /// </exception>
    public static FaceEncoding LoadFaceEncoding(double[] encoding)
    {
        Require.NotNull(encoding);
        if (FaceEncoding.FaultOf(encoding) is { } fault) throw new ArgumentOutOfRangeException(nameof(encoding), fault);
        return new FaceEncoding([.. encoding]);
    }

    /// <summary>
    /// The Euclidean distance between two encodings. Up to 0.6 usually means one person.
    /// </summary>
    public static double FaceDistance(FaceEncoding faceEncoding, FaceEncoding faceToCompare)
    {
        Require.Usable(faceEncoding);
        Require.Usable(faceToCompare);
        return faceEncoding.DistanceTo(faceToCompare);
    }

    /// <summary>
    /// The distance from each of the encodings to <paramref name="faceToCompare"/>.
    /// </summary>
    public static IEnumerable<double> FaceDistances(IEnumerable<FaceEncoding> faceEncodings, FaceEncoding faceToCompare)
    {
        Require.NotNull(faceEncodings);
        Require.Usable(faceToCompare);
        return faceEncodings.Select(encoding => FaceDistance(encoding, faceToCompare)).ToArray();
    }

    /// <summary>
    /// Whether two encodings are within <paramref name="tolerance"/> of each other.
    /// </summary>
    public static bool CompareFace(
        FaceEncoding knownFaceEncoding, FaceEncoding faceEncodingToCheck, double tolerance = 0.6)
    {
        Require.Usable(knownFaceEncoding);
        Require.Usable(faceEncodingToCheck);
        return knownFaceEncoding.DistanceTo(faceEncodingToCheck) <= tolerance;
    }

    /// <summary>
    /// Whether each of the known encodings is within <paramref name="tolerance"/> of the one to
    /// check.
    /// </summary>
    public static IEnumerable<bool> CompareFaces(
        IEnumerable<FaceEncoding> knownFaceEncodings, FaceEncoding faceEncodingToCheck, double tolerance = 0.6)
    {
        Require.NotNull(knownFaceEncodings);
        Require.Usable(faceEncodingToCheck);
        return knownFaceEncodings.Select(known => CompareFace(known, faceEncodingToCheck, tolerance)).ToArray();
    }
}
