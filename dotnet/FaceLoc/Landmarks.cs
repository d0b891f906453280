namespace FaceLoc;

/// <summary>A landmark model.</summary>
public enum PredictorModel
{
    /// <summary>68 points. Its training data forbids commercial use.</summary>
    Large,
    /// <summary>5 points: the corners of the eyes, and the base of the nose.</summary>
    Small,
    /// <summary>Those of <see cref="FaceRecognition.CustomFaceLandmarkDetector"/>. Encodings cannot be aligned by them.</summary>
    Custom,
}

/// <summary>A feature of a face. Left and right are as the picture shows them.</summary>
public enum FacePart
{
    /// <summary>The jaw, from ear to ear.</summary>
    Chin,
    /// <summary>Five points along it.</summary>
    LeftEyebrow,
    /// <summary>Five points along it.</summary>
    RightEyebrow,
    /// <summary>From between the eyes down.</summary>
    NoseBridge,
    /// <summary>The base of the nose.</summary>
    NoseTip,
    /// <summary>Its outline, or its corners.</summary>
    LeftEye,
    /// <summary>Its outline, or its corners.</summary>
    RightEye,
    /// <summary>Its outline.</summary>
    TopLip,
    /// <summary>Its outline.</summary>
    BottomLip,
    /// <summary>Only a custom landmark detector gives it.</summary>
    Nose,
}

/// <summary>Which points make each feature.</summary>
internal static class Features
{
    private static readonly Dictionary<FacePart, int[]> OfLarge = new()
    {
        [FacePart.Chin] = Run(0, 16),
        [FacePart.LeftEyebrow] = Run(17, 21),
        [FacePart.RightEyebrow] = Run(22, 26),
        [FacePart.NoseBridge] = Run(27, 30),
        [FacePart.NoseTip] = Run(31, 35),
        [FacePart.LeftEye] = Run(36, 41),
        [FacePart.RightEye] = Run(42, 47),
        [FacePart.TopLip] = [.. Run(48, 54), 64, 63, 62, 61, 60],
        [FacePart.BottomLip] = [.. Run(54, 59), 48, 60, 67, 66, 65, 64],
    };

    private static readonly Dictionary<FacePart, int[]> OfSmall = new()
    {
        [FacePart.NoseTip] = [4],
        [FacePart.LeftEye] = [2, 3],
        [FacePart.RightEye] = [0, 1],
    };

    private static int[] Run(int first, int last) => [.. Enumerable.Range(first, last - first + 1)];

    internal static int PointCount(PredictorModel predictorModel) => predictorModel switch
    {
        PredictorModel.Large => 68,
        PredictorModel.Small => 5,
        _ => throw new ArgumentOutOfRangeException(nameof(predictorModel), predictorModel, "There is no such model."),
    };

    internal static FacePoint[] Numbered(IEnumerable<Point> points) => [.. points.Select((point, index) => new FacePoint(point, index))];

    internal static IDictionary<FacePart, IEnumerable<FacePoint>> Of(FacePoint[] points)
    {
        var features = new Dictionary<FacePart, IEnumerable<FacePoint>>();
        foreach (var feature in points.Length == 5 ? OfSmall : OfLarge)
        {
            features[feature.Key] = Array.ConvertAll(feature.Value, index => points[index]);
        }
        return features;
    }
}
