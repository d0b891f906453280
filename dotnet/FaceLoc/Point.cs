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

    /// <summary>From the left.</summary>
    public int X { get; }

    /// <summary>From the top.</summary>
    public int Y { get; }

    /// <summary>The same place.</summary>
    public static implicit operator Point(System.Drawing.Point point) => new(point.X, point.Y);

    /// <summary>The same place.</summary>
    public static implicit operator System.Drawing.Point(Point point) => new(point.X, point.Y);

    /// <summary>The same place.</summary>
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

    /// <summary>Where it is in the image.</summary>
    public Point Point { get; init; }

    /// <summary>Its number among the model's points, from 0.</summary>
    public int Index { get; init; }

    /// <summary>The point and the index.</summary>
    public void Deconstruct(out Point point, out int index)
    {
        point = Point;
        index = Index;
    }
}
