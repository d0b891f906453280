using System.Drawing;
using System.Runtime.InteropServices;
using System.Text;

namespace FaceLoc;

/// <summary>The declarations of faceloc.h, which says what each of them means.</summary>
internal static class Native
{
    internal const int Ok = 0;
    internal const int Cancelled = 8;

    private const string Library = "faceloc_c";

    /// <summary>What <see cref="FirstOf"/> points to for an empty array.</summary>
    private static readonly byte NoByte = 0;

    internal enum Format : uint
    {
        Png = 0,
        Jpeg = 1,
        Bmp = 2,
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct Pixels
    {
        public IntPtr Data;
        public nuint Length, Stride;
        public uint Width, Height, Order;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct Plane
    {
        public IntPtr Data;
        public nuint Length, Stride;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct Frame
    {
        public Plane First, Second, Third;
        public uint Width, Height, Order, ColorSpace;
        public int BottomUp;
        public uint Memory;
        public IntPtr Stream;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct Face
    {
        public int Top, Right, Bottom, Left;
        public float Score;
        public IntPtr Label, Points;
        public int QuarterTurns;
        public Box Unclipped;

        public readonly Location ToLocation() => new(Left, Top, Right, Bottom, Score, FromUtf8(Label))
        {
            Keypoints = Points == IntPtr.Zero ? null : Marshal.PtrToStructure<Keypoints>(Points),
            QuarterTurns = QuarterTurns,
        };

        public readonly Location ToUnclippedLocation() => ToLocation() with
        {
            Left = Unclipped.Left,
            Top = Unclipped.Top,
            Right = Unclipped.Right,
            Bottom = Unclipped.Bottom,
        };
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct Box
    {
        public int Top, Right, Bottom, Left;
        public IntPtr Points;
        public int QuarterTurns;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct Tracked
    {
        public ulong Track;
        public int Top, Right, Bottom, Left;
        public Keypoints Keypoints;
    }

    /// <summary>Something that the C library has made, and that it has to free.</summary>
    internal abstract class Handle() : SafeHandle(IntPtr.Zero, ownsHandle: true)
    {
        public override bool IsInvalid => handle == IntPtr.Zero;
    }

    internal sealed class Detector : Handle
    {
        protected override bool ReleaseHandle()
        {
            faceloc_detector_free(handle);
            return true;
        }
    }

    internal sealed class Tracker : Handle
    {
        protected override bool ReleaseHandle()
        {
            faceloc_tracker_free(handle);
            return true;
        }
    }

    /// <summary>
    /// Throws the error of the call that returned <paramref name="status"/>, if it failed.
    /// </summary>
    internal static void Check(int status)
    {
        if (status != Ok) throw new FaceLocException(status, FromUtf8(faceloc_last_error()));
    }

    /// <summary>Where an array starts, even an empty one.</summary>
    internal static ref readonly byte FirstOf(byte[] bytes) => ref bytes.Length == 0 ? ref NoByte : ref bytes[0];

    /// <summary>The text as C takes it, with a zero at its end.</summary>
    internal static byte[] ToUtf8(string text)
    {
        if (text.IndexOf('\0') >= 0) throw new ArgumentException("A path or a setting holds a zero character.");
        return Encoding.UTF8.GetBytes(text + '\0');
    }

    internal static string? FromUtf8(IntPtr text)
    {
        if (text == IntPtr.Zero) return null;
        var length = 0;
        while (Marshal.ReadByte(text, length) != 0) length++;
        var bytes = new byte[length];
        Marshal.Copy(text, bytes, 0, length);
        return Encoding.UTF8.GetString(bytes);
    }

    [DllImport(Library)]
    internal static extern IntPtr faceloc_version();

    [DllImport(Library)]
    private static extern IntPtr faceloc_last_error();

    // Detectors.

    [DllImport(Library)]
    internal static extern int faceloc_detector_new(IntPtr[] settings, out Detector detector);

    [DllImport(Library)]
    internal static extern nuint faceloc_detector_backend(Detector detector, [Out] byte[] buffer, nuint size);

    [DllImport(Library)]
    internal static extern IntPtr faceloc_detector_model(Detector detector);

    [DllImport(Library)]
    internal static extern IntPtr faceloc_detector_encoder(Detector detector);

    [DllImport(Library)]
    private static extern void faceloc_detector_free(IntPtr detector);

    // Faces.

    [DllImport(Library)]
    internal static extern int faceloc_batch_face_locations(
        Detector detector, Pixels[] images, nuint count, uint upsample, [Out] IntPtr[] faces);

    [DllImport(Library)]
    internal static extern int faceloc_face_locations_in_bytes(
        Detector detector, in byte data, nuint length, uint upsample, out IntPtr faces);

    [DllImport(Library)]
    internal static extern nuint faceloc_faces_count(IntPtr faces);

    [DllImport(Library)]
    internal static extern IntPtr faceloc_faces_get(IntPtr faces, nuint index);

    [DllImport(Library)]
    internal static extern IntPtr faceloc_faces_embedding(IntPtr faces, nuint index);

    [DllImport(Library)]
    internal static extern void faceloc_faces_free(IntPtr faces);

    // Landmarks, chips and encodings.

    [DllImport(Library)]
    internal static extern int faceloc_face_landmarks(
        Detector detector, in Pixels pixels, Box[] boxes, nuint count, uint points, [Out] PointF[] landmarks);

    [DllImport(Library)]
    internal static extern int faceloc_face_chips(
        Detector detector, in Pixels pixels, Box[] boxes, nuint count, uint points, [Out] IntPtr[] chips);

    [DllImport(Library)]
    internal static extern int faceloc_batch_face_encodings(
        Detector detector, Pixels[] images, nuint[] boxCounts, nuint count, Box[] boxes, uint points, uint jitters,
        [Out] float[] encodings);

    // Embeddings.

    [DllImport(Library)]
    internal static extern int faceloc_face_embeddings(
        Detector detector, in Pixels pixels, Box[] boxes, nuint count, [Out] IntPtr[] embeddings);

    [DllImport(Library)]
    internal static extern int faceloc_embedding_new(
        byte[] encoder, float[] values, nuint length, out IntPtr embedding);

    [DllImport(Library)]
    internal static extern nuint faceloc_embedding_length(IntPtr embedding);

    [DllImport(Library)]
    internal static extern IntPtr faceloc_embedding_values(IntPtr embedding);

    [DllImport(Library)]
    internal static extern IntPtr faceloc_embedding_encoder(IntPtr embedding);

    [DllImport(Library)]
    internal static extern double faceloc_embedding_tolerance(IntPtr embedding);

    [DllImport(Library)]
    internal static extern void faceloc_embedding_free(IntPtr embedding);

    // Images and files.

    [DllImport(Library)]
    internal static extern int faceloc_image_load(byte[] path, int orient, out IntPtr image);

    [DllImport(Library)]
    internal static extern int faceloc_image_load_bytes(
        in byte data, nuint length, int orient, ulong maxPixels, out IntPtr image);

    [DllImport(Library)]
    internal static extern int faceloc_image_from_pixels(in Pixels pixels, out IntPtr image);

    [DllImport(Library)]
    internal static extern Pixels faceloc_frame_pixels(IntPtr frame);

    [DllImport(Library)]
    internal static extern Pixels faceloc_image_pixels(IntPtr image);

    [DllImport(Library)]
    internal static extern void faceloc_image_free(IntPtr image);

    [DllImport(Library)]
    internal static extern int faceloc_pixels_encode(in Pixels pixels, Format format, out IntPtr file);

    [DllImport(Library)]
    internal static extern IntPtr faceloc_file_bytes(IntPtr file, out nuint length);

    [DllImport(Library)]
    internal static extern void faceloc_file_free(IntPtr file);

    // Trackers.

    [DllImport(Library)]
    internal static extern int faceloc_tracker_new(int smooth, out Tracker tracker);

    [DllImport(Library)]
    internal static extern int faceloc_tracker_follow(
        Tracker tracker, Box[] boxes, nuint count, double seconds, [Out] Tracked[] tracked);

    [DllImport(Library)]
    internal static extern void faceloc_tracker_cut(Tracker tracker);

    [DllImport(Library)]
    private static extern void faceloc_tracker_free(IntPtr tracker);

    // Cancelling.

    [DllImport(Library)]
    internal static extern int faceloc_cancel_token_new(out IntPtr token);

    [DllImport(Library)]
    internal static extern void faceloc_set_cancel_token(IntPtr token);

    [DllImport(Library)]
    internal static extern void faceloc_cancel(IntPtr token);

    [DllImport(Library)]
    internal static extern void faceloc_cancel_token_free(IntPtr token);
}
