using System.Runtime.CompilerServices;

namespace FaceLoc.Extensions;

/// <summary>
/// Tells closed eyes from landmarks, for <see cref="FaceRecognition.CustomEyeBlinkDetector"/>.
/// </summary>
public abstract class EyeBlinkDetector : DisposableObject
{
    /// <summary>Whether each eye is closed.</summary>
    protected abstract void RawDetect(
        IDictionary<FacePart, IEnumerable<FacePoint>> landmark, out bool leftBlink, out bool rightBlink);

    internal void Detect(
        IDictionary<FacePart, IEnumerable<FacePoint>> landmark, out bool leftBlink, out bool rightBlink) =>
        RawDetect(landmark, out leftBlink, out rightBlink);
}

/// <summary>
/// Takes an eye for closed if its aspect ratio, which is its height over its width, is below a
/// threshold.
/// </summary>
public abstract class EyeAspectRatioBaseEyeBlinkDetector : EyeBlinkDetector
{
    /// <summary>
    /// Each list of indices picks six of an eye's points, in order round it: a corner, two on one
    /// lid, the other corner, and two on the other lid.
    /// </summary>
    protected EyeAspectRatioBaseEyeBlinkDetector(
        double leftRatioThreshold, double rightRatioThreshold, int[] leftEyePointIndices, int[] rightEyePointIndices)
    {
        LeftRatioThreshold = leftRatioThreshold;
        RightRatioThreshold = rightRatioThreshold;
        LeftEyePointIndices = Six(leftEyePointIndices);
        RightEyePointIndices = Six(rightEyePointIndices);
    }

    /// <summary>Below this ratio the left eye is closed.</summary>
    public double LeftRatioThreshold { get; }

    /// <summary>Below this ratio the right eye is closed.</summary>
    public double RightRatioThreshold { get; }

    /// <summary>The six points of the left eye that are measured.</summary>
    protected int[] LeftEyePointIndices { get; }

    /// <summary>The six points of the right eye that are measured.</summary>
    protected int[] RightEyePointIndices { get; }

    /// <inheritdoc/>
    protected override void RawDetect(
        IDictionary<FacePart, IEnumerable<FacePoint>> landmark, out bool leftBlink, out bool rightBlink)
    {
        double RatioOf(FacePart eye, int[] indices)
        {
            FacePoint[] points = landmark.TryGetValue(eye, out var outline) ? [.. outline] : [];
            var needed = indices.Max() + 1;
            if (points.Length < needed)
            {
                throw new ArgumentException(
                    $"{eye} has {points.Length} points, and this detector needs {needed}.", nameof(landmark));
            }
            return GetEar(points, indices);
        }

        leftBlink = RatioOf(FacePart.LeftEye, LeftEyePointIndices) < LeftRatioThreshold;
        rightBlink = RatioOf(FacePart.RightEye, RightEyePointIndices) < RightRatioThreshold;
    }

    /// <summary>
    /// An eye's aspect ratio: the mean of the two gaps between its lids, over the distance between
    /// its corners.
    /// </summary>
    protected double GetEar(IList<FacePoint> eye, IList<int> eyePointIndices)
    {
        double Distance(int first, int second)
        {
            var from = eye[eyePointIndices[first]].Point;
            var to = eye[eyePointIndices[second]].Point;
            double across = to.X - from.X;
            double down = to.Y - from.Y;
            return Math.Sqrt(across * across + down * down);
        }

        var height = (Distance(1, 5) + Distance(2, 4)) / 2;
        return height / Distance(0, 3);
    }

    private static int[] Six(int[] indices, [CallerArgumentExpression(nameof(indices))] string name = "")
    {
        Require.NotNull(indices, name);
        if (indices.Length != 6)
        {
            throw new ArgumentException($"An eye is measured at 6 points, and {name} has {indices.Length}.", name);
        }
        return indices;
    }
}

/// <summary>
/// Tells closed eyes from the 68 points of <see cref="PredictorModel.Large"/>, where an eye has
/// six.
/// </summary>
public sealed class EyeAspectRatioLargeEyeBlinkDetector(double leftRatioThreshold, double rightRatioThreshold)
    : EyeAspectRatioBaseEyeBlinkDetector(leftRatioThreshold, rightRatioThreshold, Measured, Measured)
{
    private static readonly int[] Measured = [0, 1, 2, 3, 4, 5];
}

/// <summary>
/// Tells closed eyes from a custom landmark detector's points of the Helen data set, where an eye
/// has twenty.
/// </summary>
public sealed class EyeAspectRatioHelenEyeBlinkDetector(double leftRatioThreshold, double rightRatioThreshold)
    : EyeAspectRatioBaseEyeBlinkDetector(leftRatioThreshold, rightRatioThreshold, Measured, Measured)
{
    private static readonly int[] Measured = [0, 3, 7, 10, 13, 17];
}
