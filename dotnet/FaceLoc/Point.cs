namespace FaceLoc;

/// <summary>A pixel's place. It converts to and from System.Drawing's points.</summary>
public readonly record struct Point
{
    /// <summary>The point at these distances from the image's top left corner.</summary>
#if NET
    [System.Text.Json.Serialization.JsonConstructor]
#endif
    public Point(int x, int y)
    {
        X = x;
        Y = y;
    }

    /// <summary>The distance from the left edge.</summary>
    public int X { get; }

    /// <summary>The distance from the top edge.</summary>
    public int Y { get; }

    /// <summary>Converts from System.Drawing's point.</summary>
    public static implicit operator Point(System.Drawing.Point point) => new(point.X, point.Y);

    /// <summary>Converts to System.Drawing's point.</summary>
    public static implicit operator System.Drawing.Point(Point point) => new(point.X, point.Y);

    /// <summary>Converts to System.Drawing's point.</summary>
    public static implicit operator System.Drawing.PointF(Point point) => new(point.X, point.Y);
}

/// <summary>A landmark, and its place among the model's points.</summary>
public record FacePoint
{
    /// <summary>The landmark of this number.</summary>
    public FacePoint(Point point, int index)
    {
        Point = point;
        Index = index;
    }

    /// <summary>Where the landmark is in the image.</summary>
    public Point Point { get; init; }

    /// <summary>The landmark's number among the model's points, from 0.</summary>
    public int Index { get; init; }

    /// <summary>The point and the index.</summary>
    public void Deconstruct(out Point point, out int index)
    {
        point = Point;
        index = Index;
    }
}
