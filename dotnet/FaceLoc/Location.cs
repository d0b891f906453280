using System.Drawing;
using System.Runtime.InteropServices;

namespace FaceLoc;

/// <summary>
/// A box in pixels, clipped to the image. A clear face has a confidence of about 1, or 0.9 with
/// YuNet. Two locations are equal if their four edges are.
/// </summary>
#if NET
[method: System.Text.Json.Serialization.JsonConstructor]
#endif
public sealed record Location(int Left, int Top, int Right, int Bottom, double Confidence = -1, string? Label = null)
{
    /// <summary>A box of your own, whose confidence is -1.</summary>
    public Location(int left, int top, int right, int bottom) : this(left, top, right, bottom, -1, null)
    {
    }

    /// <summary>A box of your own, with a confidence.</summary>
    public Location(int left, int top, int right, int bottom, double confidence)
        : this(left, top, right, bottom, confidence, null)
    {
    }

    /// <summary>
    /// The eyes, the nose and the corners of the mouth, if the model gives them, as YuNet and
    /// SCRFD do.
    /// </summary>
    public Keypoints? Keypoints { get; init; }

    /// <summary>
    /// How often the image has to be turned clockwise by a quarter for the face to be upright. It
    /// is 0 without the setting rotations.
    /// </summary>
    public int QuarterTurns { get; init; }

    /// <summary>The face's embedding, if it was found with the setting encoder.</summary>
#if NET
    [System.Text.Json.Serialization.JsonIgnore(
        Condition = System.Text.Json.Serialization.JsonIgnoreCondition.WhenWritingNull)]
#endif
    public FaceEmbedding? Embedding { get; init; }

    /// <summary>Whether the four edges are the same.</summary>
    public bool Equals(Location? other) =>
        other is not null && Left == other.Left && Top == other.Top && Right == other.Right && Bottom == other.Bottom;

    /// <inheritdoc/>
    public override int GetHashCode() => (Left, Top, Right, Bottom).GetHashCode();

    internal Location ClippedTo(Image image) => this with
    {
        Left = Math.Max(Left, 0),
        Top = Math.Max(Top, 0),
        Right = Math.Min(Right, image.Width),
        Bottom = Math.Min(Bottom, image.Height),
    };
}

/// <summary>Five points of a face, in pixels. Right and left are the person's own.</summary>
[StructLayout(LayoutKind.Sequential)]
public readonly record struct Keypoints(
    PointF RightEye, PointF LeftEye, PointF Nose, PointF MouthRight, PointF MouthLeft);
