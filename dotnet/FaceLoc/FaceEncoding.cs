using System.Runtime.Serialization;

namespace FaceLoc;

/// <summary>
/// 128 numbers that are close for two photos of one person. They are dlib's, so stored ones still
/// match. Nothing leaks if an encoding is not disposed.
/// </summary>
[Serializable]
#if NET
[KnownType(typeof(double[]))]
#endif
public sealed class FaceEncoding : DisposableObject, ISerializable
{
    internal const int Length = 128;

    // The names under which FaceRecognitionDotNet serialises an encoding, which is a matrix of one
    // column there.
    private const string ValuesName = "_Encoding";
    private const string RowsName = "Rows";
    private const string ColumnsName = "Columns";

    private double[]? values;

    internal FaceEncoding(double[] values) => this.values = values;

    private FaceEncoding(SerializationInfo info, StreamingContext context)
    {
        var stored = info.GetValue(ValuesName, typeof(double[])) as double[] ?? [];
        if (FaultOf(stored) is { } fault) throw new SerializationException(fault);
        values = stored;
    }

    /// <summary>How many numbers there are.</summary>
    public int Size => Values.Length;

    private double[] Values => values ?? throw new ObjectDisposedException(GetType().FullName);

    /// <summary>
    /// A copy of the numbers, to store. <see cref="FaceRecognition.LoadFaceEncoding"/> takes them
    /// back.
    /// </summary>
    public double[] GetRawEncoding() => [.. Values];

    /// <summary>Gives the numbers to a serialiser.</summary>
    public void GetObjectData(SerializationInfo info, StreamingContext context)
    {
        Require.NotNull(info);
        info.AddValue(ValuesName, GetRawEncoding());
        info.AddValue(RowsName, Length);
        info.AddValue(ColumnsName, 1);
    }

    /// <summary>Why these numbers are not an encoding, or null if they are one.</summary>
    internal static string? FaultOf(double[] numbers)
    {
        if (numbers.Length != Length) return $"An encoding has {Length} numbers, and this has {numbers.Length}.";
        if (numbers.Any(number => double.IsNaN(number) || double.IsInfinity(number)))
        {
            return "An encoding's numbers are all finite.";
        }
        return null;
    }

    internal double DistanceTo(FaceEncoding other)
    {
        var ours = Values;
        var theirs = other.Values;
        var sum = 0.0;
        for (var index = 0; index < Length; index++)
        {
            var difference = ours[index] - theirs[index];
            sum += difference * difference;
        }
        return Math.Sqrt(sum);
    }

    /// <inheritdoc/>
    protected override void DisposeManaged() => values = null;
}
