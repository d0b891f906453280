using System.Runtime.InteropServices;

namespace FaceLoc;

/// <summary>
/// Makes arguments for the C library, and keeps what they point to in place until it is disposed.
/// </summary>
internal sealed class Pins : IDisposable
{
    private readonly List<GCHandle> handles = [];
    private readonly List<BorrowedFrame> frames = [];

    internal Native.Pixels Of(Image image)
    {
        Require.Usable(image);
        if (image.Frame is { } frame) return Of(frame);
        var bytes = image.Bytes;
        return new Native.Pixels
        {
            Data = Pin(bytes),
            Length = (nuint)bytes.Length,
            Stride = (nuint)image.Stride,
            Width = (uint)image.Width,
            Height = (uint)image.Height,
            Order = (uint)image.Mode,
        };
    }

    private Native.Pixels Of(BorrowedFrame frame)
    {
        frame.StartReading();
        frames.Add(frame);
        return Native.faceloc_frame_pixels(Pin(new[] { frame.Describe(this) }));
    }

    internal Native.Box Of(Location face) => new()
    {
        Top = face.Top,
        Right = face.Right,
        Bottom = face.Bottom,
        Left = face.Left,
        Points = face.Keypoints is { } keypoints ? Pin(new[] { keypoints }) : IntPtr.Zero,
        QuarterTurns = face.QuarterTurns,
    };

    internal IntPtr Of(string text) => Pin(Native.ToUtf8(text));

    internal IntPtr Pin(Array values)
    {
        var handle = GCHandle.Alloc(values, GCHandleType.Pinned);
        handles.Add(handle);
        return handle.AddrOfPinnedObject();
    }

    public void Dispose()
    {
        foreach (var handle in handles) handle.Free();
        handles.Clear();
        foreach (var frame in frames) frame.StopReading();
        frames.Clear();
    }
}
