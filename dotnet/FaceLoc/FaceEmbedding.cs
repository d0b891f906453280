using System.Runtime.InteropServices;

namespace FaceLoc;

/// <summary>
/// The numbers that SFace, ArcFace or another encoder in an ONNX file gives a face. They are close
/// for two photos of one person, which makes them biometric data.
/// </summary>
public sealed class FaceEmbedding
{
    private readonly float[] values;

    /// <summary>Makes an embedding from what was stored of one.</summary>
    /// <param name="encoder">Its <see cref="Encoder"/>.</param>
    /// <param name="values">Its numbers, which are copied and scaled to length 1.</param>
    /// <exception cref="FaceLocException">
    /// The encoder is not an id, or the numbers are all zero or not finite.
    /// </exception>
#if NET
    [System.Text.Json.Serialization.JsonConstructor]
#endif
    public FaceEmbedding(string encoder, IReadOnlyList<float> values)
    {
        Require.NotNull(encoder);
        Require.NotNull(values);
        float[] numbers = [.. values];
        Native.Check(Native.faceloc_embedding_new(
            Native.ToUtf8(encoder), numbers, (nuint)numbers.Length, out var native));
        try
        {
            Encoder = EncoderOf(native);
            Tolerance = Native.faceloc_embedding_tolerance(native);
            this.values = ValuesOf(native);
        }
        finally
        {
            Native.faceloc_embedding_free(native);
        }
    }

    private FaceEmbedding(IntPtr native)
    {
        Encoder = EncoderOf(native);
        Tolerance = Native.faceloc_embedding_tolerance(native);
        values = ValuesOf(native);
    }

    /// <summary>The id of the network that made it, such as "sface:fb143eea07838aa5".</summary>
    public string Encoder { get; }

    /// <summary>The numbers, whose squares add up to 1. SFace gives 128, and ArcFace 512.</summary>
    public IReadOnlyList<float> Values => Array.AsReadOnly(values);

    /// <summary>
    /// The greatest distance at which two embeddings of this encoder are taken for one person. It
    /// suits up to 60 known faces, and more of them need a lower one.
    /// </summary>
#if NET
    [System.Text.Json.Serialization.JsonIgnore]
#endif
    public double Tolerance { get; }

    /// <summary>The distance to another embedding, which is 1 minus their cosine.</summary>
    /// <exception cref="ArgumentException">The other is of another encoder.</exception>
    public double DistanceTo(FaceEmbedding other)
    {
        Require.NotNull(other);
        if (!HasSameEncoder(other))
        {
            var message = $"Embeddings of {Encoder} and of {other.Encoder} cannot be compared.";
            throw new ArgumentException(message, nameof(other));
        }
        if (values.Length != other.values.Length)
        {
            var message = $"Embeddings of {values.Length} and of {other.values.Length} numbers cannot be compared.";
            throw new ArgumentException(message, nameof(other));
        }
        var cosine = 0.0;
        for (var index = 0; index < values.Length; index++) cosine += (double)values[index] * other.values[index];
        return Math.Max(1 - cosine, 0);
    }

    /// <summary>Whether another embedding is within <see cref="Tolerance"/> of this one.</summary>
    /// <exception cref="ArgumentException">The other is of another encoder.</exception>
    public bool IsSamePerson(FaceEmbedding other) => DistanceTo(other) <= Tolerance;

    /// <summary>A copy of one of the C library's embeddings, or null for zero.</summary>
    internal static FaceEmbedding? CopyOf(IntPtr native) => native == IntPtr.Zero ? null : new FaceEmbedding(native);

    /// <summary>
    /// One file is the same encoder under any name, so only the hash in its id counts.
    /// </summary>
    private bool HasSameEncoder(FaceEmbedding other) =>
        Encoder == other.Encoder || HashIn(Encoder) == HashIn(other.Encoder);

    private static string HashIn(string encoder) => encoder.Substring(encoder.LastIndexOf(':') + 1);

    private static string EncoderOf(IntPtr native) => Native.FromUtf8(Native.faceloc_embedding_encoder(native))!;

    private static float[] ValuesOf(IntPtr native)
    {
        var copy = new float[(int)Native.faceloc_embedding_length(native)];
        Marshal.Copy(Native.faceloc_embedding_values(native), copy, 0, copy.Length);
        return copy;
    }
}
