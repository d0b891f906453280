namespace FaceLoc;

/// <summary>
/// Pixels in their owner's memory. This counts the calls that read them, so that the owner gets the
/// memory back only once those have ended.
/// </summary>
internal sealed class BorrowedFrame
{
    private const int MostPlanes = 3;

    private readonly FrameLayout layout;
    private readonly Native.Plane[] planes = new Native.Plane[MostPlanes];

    /// <summary>The managed array that holds the frame, if there is one. Each call pins it.</summary>
    private readonly byte[]? array;

    private int readers;
    private bool isGivenBack;

    internal BorrowedFrame(byte[] array, FrameLayout layout) : this(layout)
    {
        this.array = array;
        planes[0] = PlaneOf(IntPtr.Zero, array.Length, layout.FirstStride);
    }

    internal BorrowedFrame(IntPtr data, long length, FrameLayout layout) : this(layout)
    {
        planes[0] = PlaneOf(NotZero(data), length, layout.FirstStride);
    }

    internal BorrowedFrame(FramePlane[] given, FrameLayout layout) : this(layout)
    {
        if (given.Length is 0 or > MostPlanes)
        {
            throw new ArgumentException($"There are {given.Length} planes, and a frame has 1 to {MostPlanes}.");
        }
        for (var number = 0; number < given.Length; number++)
        {
            var plane = given[number];
            planes[number] = PlaneOf(NotZero(plane.Data), plane.Length, plane.Stride);
        }
    }

    private BorrowedFrame(FrameLayout layout)
    {
        Require.NotNull(layout);
        Require.NotNegative(layout.Width);
        Require.NotNegative(layout.Height);
        this.layout = layout;
    }

    internal int Width => layout.Width;

    internal int Height => layout.Height;

    /// <summary>The frame as the C library takes it, for as long as the pins are held.</summary>
    internal Native.Frame Describe(Pins pins) => new()
    {
        First = array is null ? planes[0] : planes[0] with { Data = pins.Pin(array) },
        Second = planes[1],
        Third = planes[2],
        Width = (uint)layout.Width,
        Height = (uint)layout.Height,
        Order = (uint)layout.Format,
        ColorSpace = (uint)layout.ColorSpace,
        BottomUp = layout.BottomUp ? 1 : 0,
    };

    internal void StartReading()
    {
        lock (planes)
        {
            if (isGivenBack) throw new ObjectDisposedException(typeof(Image).FullName);
            readers++;
        }
    }

    internal void StopReading()
    {
        lock (planes)
        {
            readers--;
            Monitor.PulseAll(planes);
        }
    }

    /// <summary>Refuses later calls, and waits for those of other threads.</summary>
    internal void GiveBack()
    {
        lock (planes)
        {
            isGivenBack = true;
            while (readers > 0) Monitor.Wait(planes);
        }
    }

    private static IntPtr NotZero(IntPtr data) =>
        data != IntPtr.Zero ? data : throw new ArgumentException("The pointer to the pixels is zero.", nameof(data));

    private static Native.Plane PlaneOf(IntPtr data, long length, long stride)
    {
        Require.NotNegative(length);
        if (stride < 0)
        {
            const string fix = "For rows that run upward, give the start of the bottom row, and set BottomUp.";
            throw new ArgumentOutOfRangeException(nameof(stride), stride, $"The stride is negative. {fix}");
        }
        return new Native.Plane { Data = data, Length = (nuint)length, Stride = (nuint)stride };
    }
}
