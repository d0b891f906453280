using System.Drawing;
using System.Runtime.InteropServices;

namespace FaceLoc;

/// <summary>A box in pixels, clipped to the image. A clear face has a confidence of about 1, or 0.9 with YuNet.</summary>
public sealed record Location(int Left, int Top, int Right, int Bottom, double Confidence, string? Label = null)
{
    /// <summary>Only YuNet gives them.</summary>
    public Keypoints? Keypoints { get; init; }
}

/// <summary>Five points of a face, in pixels. Right and left are the person's own.</summary>
[StructLayout(LayoutKind.Sequential)]
public readonly record struct Keypoints(PointF RightEye, PointF LeftEye, PointF Nose, PointF MouthRight, PointF MouthLeft);
