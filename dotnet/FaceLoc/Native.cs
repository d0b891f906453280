using System.Drawing;
using System.Runtime.InteropServices;

namespace FaceLoc;

/// <summary>An error of the C library.</summary>
public sealed class FaceLocException : Exception
{
    internal FaceLocException(int status, string? message) : base(message) => Status = status;

    /// <summary>One of the FACELOC_ERROR values in faceloc.h.</summary>
    public int Status { get; }
}

/// <summary>The declarations of faceloc.h.</summary>
internal static class Native
{
    private const string Library = "faceloc_c";

    [StructLayout(LayoutKind.Sequential)]
    internal struct Pixels
    {
        public IntPtr Data;
        public nuint Length, Stride;
        public uint Width, Height, Order;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct Face
    {
        public int Top, Right, Bottom, Left;
        public float Score;
        public IntPtr Label, Points;
        public int QuarterTurns;

        public readonly Location ToLocation() => new(Left, Top, Right, Bottom, Score, Marshal.PtrToStringUTF8(Label))
        {
            Keypoints = Points == IntPtr.Zero ? null : Marshal.PtrToStructure<Keypoints>(Points),
            QuarterTurns = QuarterTurns,
        };
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct Box
    {
        public int Top, Right, Bottom, Left;
        public IntPtr Points;
        public int QuarterTurns;
    }

    internal sealed class Detector() : SafeHandle(IntPtr.Zero, true)
    {
        public override bool IsInvalid => handle == IntPtr.Zero;

        protected override bool ReleaseHandle()
        {
            faceloc_detector_free(handle);
            return true;
        }
    }

    internal static void Check(int status)
    {
        if (status != 0) throw new FaceLocException(status, Marshal.PtrToStringUTF8(faceloc_last_error()));
    }

    /// <summary>C would take the text to end at a zero.</summary>
    internal static string Whole(string text) =>
        text.Contains('\0') ? throw new ArgumentException("A path or a setting holds a zero character.") : text;

    [DllImport(Library)] private static extern IntPtr faceloc_last_error();
    [DllImport(Library)] internal static extern int faceloc_detector_new(IntPtr[] settings, out Detector detector);
    [DllImport(Library)] internal static extern nuint faceloc_detector_backend(Detector detector, byte[] buffer, nuint size);
    [DllImport(Library)] internal static extern IntPtr faceloc_detector_model(Detector detector);
    [DllImport(Library)] private static extern void faceloc_detector_free(IntPtr detector);
    [DllImport(Library)] internal static extern int faceloc_batch_face_locations(Detector detector, Pixels[] images, nuint count, uint upsample, [Out] IntPtr[] faces);
    [DllImport(Library)] internal static extern int faceloc_face_locations_in_bytes(Detector detector, in byte data, nuint length, uint upsample, out IntPtr faces);
    [DllImport(Library)] internal static extern int faceloc_face_landmarks(Detector detector, in Pixels pixels, Box[] boxes, nuint count, uint points, [Out] PointF[] landmarks);
    [DllImport(Library)] internal static extern int faceloc_face_encodings(Detector detector, in Pixels pixels, Box[] boxes, nuint count, uint points, uint jitters, [Out] float[] encodings);
    [DllImport(Library)] internal static extern nuint faceloc_faces_count(IntPtr faces);
    [DllImport(Library)] internal static extern IntPtr faceloc_faces_get(IntPtr faces, nuint index);
    [DllImport(Library)] internal static extern void faceloc_faces_free(IntPtr faces);
    [DllImport(Library)] internal static extern int faceloc_image_load([MarshalAs(UnmanagedType.LPUTF8Str)] string path, int orient, out IntPtr image);
    [DllImport(Library)] internal static extern int faceloc_image_load_bytes(in byte data, nuint length, int orient, ulong maxPixels, out IntPtr image);
    [DllImport(Library)] internal static extern Pixels faceloc_image_pixels(IntPtr image);
    [DllImport(Library)] internal static extern void faceloc_image_free(IntPtr image);
}
