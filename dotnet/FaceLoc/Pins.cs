using System.Runtime.InteropServices;

namespace FaceLoc;

/// <summary>
/// Makes arguments for the C library, and keeps what they point to in place until it is disposed.
/// </summary>
internal sealed class Pins : IDisposable
{
    private readonly List<GCHandle> handles = [];

    internal Native.Pixels Of(Image image)
    {
        Require.Usable(image);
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
    }
}
