namespace FaceLoc;

/// <summary>A face in one frame, with the number of its track.</summary>
/// <param name="Track">
/// Tracks are counted from 0, in the order in which their faces appeared.
/// </param>
/// <param name="Location">The face as it was given, or with its box and keypoints steadied.</param>
public sealed record TrackedFace(long Track, Location Location);

/// <summary>
/// Gives each face of one video a number that it keeps from frame to frame. It goes by place, size
/// and speed, and a track outlasts a second without its face.
/// </summary>
public sealed class FaceTracker : DisposableObject
{
    /// <summary>
    /// The C library lets one thread at a time use a tracker, so each call locks it.
    /// </summary>
    private readonly Native.Tracker tracker;

    /// <summary>Makes a tracker with no tracks.</summary>
    /// <param name="smooth">
    /// Also steadies boxes and keypoints. Those of a still face then hardly move, and those of a
    /// moving face lag by up to a tenth of its width.
    /// </param>
    public FaceTracker(bool smooth = false) => Native.Check(Native.faceloc_tracker_new(smooth ? 1 : 0, out tracker));

    /// <summary>
    /// Takes the faces of the next frame, which is at <paramref name="seconds"/>, and returns them
    /// in the same order with their tracks. Call it for the frames without faces too.
    /// </summary>
    public IReadOnlyList<TrackedFace> Follow(IEnumerable<Location> faces, double seconds)
    {
        ThrowIfDisposed();
        var locations = Require.Items(faces);
        using var pins = new Pins();
        var boxes = Array.ConvertAll(locations, pins.Of);
        var results = new Native.Tracked[boxes.Length];
        lock (tracker)
        {
            Native.Check(Native.faceloc_tracker_follow(tracker, boxes, (nuint)boxes.Length, seconds, results));
        }
        return locations.Zip(results, Combine).ToArray();
    }

    /// <summary>
    /// Ends all tracks. Call it before the first frame of a new shot, whose faces then get new
    /// numbers.
    /// </summary>
    public void Cut()
    {
        ThrowIfDisposed();
        lock (tracker)
        {
            Native.faceloc_tracker_cut(tracker);
        }
    }

    private static TrackedFace Combine(Location given, Native.Tracked result)
    {
        var location = given with
        {
            Left = result.Left,
            Top = result.Top,
            Right = result.Right,
            Bottom = result.Bottom,
            Keypoints = given.Keypoints is null ? null : result.Keypoints,
        };
        return new TrackedFace((long)result.Track, location);
    }

    /// <inheritdoc/>
    protected override void DisposeUnmanaged() => tracker.Dispose();
}
