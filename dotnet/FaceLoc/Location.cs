using System.Drawing;
using System.Runtime.InteropServices;

namespace FaceLoc;

/// <summary>A box in pixels, clipped to the image. A clear face has a confidence of about 1, or 0.9 with YuNet.</summary>
public sealed record Location(int Left, int Top, int Right, int Bottom, double Confidence = -1, string? Label = null)
{
    /// <summary>Only YuNet gives them.</summary>
    public Keypoints? Keypoints { get; init; }

    /// <summary>How often the image has to be turned clockwise for the face to be upright. It is 0 without rotations.</summary>
    public int QuarterTurns { get; init; }
}

/// <summary>Five points of a face, in pixels. Right and left are the person's own.</summary>
[StructLayout(LayoutKind.Sequential)]
public readonly record struct Keypoints(PointF RightEye, PointF LeftEye, PointF Nose, PointF MouthRight, PointF MouthLeft);
