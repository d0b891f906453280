namespace FaceLoc;

/// <summary>128 numbers that are close for two photos of one person. They are dlib's, so stored ones still match.</summary>
public sealed class FaceEncoding : IDisposable
{
    internal const int Length = 128;

    private double[]? values;

    internal FaceEncoding(double[] values) => this.values = values;

    /// <summary>How many numbers there are.</summary>
    public int Size => Values.Length;

    /// <summary>Whether <see cref="Dispose"/> was called.</summary>
    public bool IsDisposed => values is null;

    private double[] Values => values ?? throw new ObjectDisposedException(nameof(FaceEncoding));

    /// <summary>A copy of the numbers, to store. <see cref="FaceRecognition.LoadFaceEncoding"/> takes them back.</summary>
    public double[] GetRawEncoding() => [.. Values];

    internal double DistanceTo(FaceEncoding other)
    {
        var (ours, theirs, sum) = (Values, other.Values, 0.0);
        for (var at = 0; at < Length; at++) sum += (ours[at] - theirs[at]) * (ours[at] - theirs[at]);
        return Math.Sqrt(sum);
    }

    /// <summary>Lets go of the numbers. Nothing leaks without this.</summary>
    public void Dispose() => values = null;
}
