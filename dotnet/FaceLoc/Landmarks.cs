namespace FaceLoc;

/// <summary>A landmark model.</summary>
public enum PredictorModel
{
    /// <summary>68 points. Its training data forbids commercial use.</summary>
    Large,
    /// <summary>5 points: the corners of the eyes, and the base of the nose.</summary>
    Small,
    /// <summary>
    /// The points of <see cref="FaceRecognition.CustomFaceLandmarkDetector"/>. Encodings cannot be
    /// aligned by them.
    /// </summary>
    Custom,
}

/// <summary>A feature of a face. Left and right are as the picture shows them.</summary>
public enum FacePart
{
    /// <summary>The jaw, from ear to ear.</summary>
    Chin,
    /// <summary>Five points along the left eyebrow.</summary>
    LeftEyebrow,
    /// <summary>Five points along the right eyebrow.</summary>
    RightEyebrow,
    /// <summary>The ridge of the nose, from between the eyes downward.</summary>
    NoseBridge,
    /// <summary>The base of the nose.</summary>
    NoseTip,
    /// <summary>The outline of the left eye, or with 5 points its corners.</summary>
    LeftEye,
    /// <summary>The outline of the right eye, or with 5 points its corners.</summary>
    RightEye,
    /// <summary>The outline of the top lip.</summary>
    TopLip,
    /// <summary>The outline of the bottom lip.</summary>
    BottomLip,
    /// <summary>The whole nose, which only a custom landmark detector gives.</summary>
    Nose,
}

/// <summary>Which points make each feature.</summary>
internal static class Features
{
    private static readonly Dictionary<FacePart, int[]> LargeModel = new()
    {
        [FacePart.Chin] = Through(0, 16),
        [FacePart.LeftEyebrow] = Through(17, 21),
        [FacePart.RightEyebrow] = Through(22, 26),
        [FacePart.NoseBridge] = Through(27, 30),
        [FacePart.NoseTip] = Through(31, 35),
        [FacePart.LeftEye] = Through(36, 41),
        [FacePart.RightEye] = Through(42, 47),
        [FacePart.TopLip] = [.. Through(48, 54), 64, 63, 62, 61, 60],
        [FacePart.BottomLip] = [.. Through(54, 59), 48, 60, 67, 66, 65, 64],
    };

    private static readonly Dictionary<FacePart, int[]> SmallModel = new()
    {
        [FacePart.NoseTip] = [4],
        [FacePart.LeftEye] = [2, 3],
        [FacePart.RightEye] = [0, 1],
    };

    private static int[] Through(int first, int last) => [.. Enumerable.Range(first, last - first + 1)];

    internal static int PointCount(PredictorModel predictorModel) => predictorModel switch
    {
        PredictorModel.Large => 68,
        PredictorModel.Small => 5,
        _ => throw new ArgumentOutOfRangeException(nameof(predictorModel), predictorModel, "There is no such model."),
    };

    internal static FacePoint[] Numbered(IEnumerable<Point> points) =>
        [.. points.Select((point, index) => new FacePoint(point, index))];

    internal static IDictionary<FacePart, IEnumerable<FacePoint>> Of(FacePoint[] points)
    {
        var features = new Dictionary<FacePart, IEnumerable<FacePoint>>();
        foreach (var feature in points.Length == 5 ? SmallModel : LargeModel)
        {
            features[feature.Key] = Array.ConvertAll(feature.Value, index => points[index]);
        }
        return features;
    }
}
