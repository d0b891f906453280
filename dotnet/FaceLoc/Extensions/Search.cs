namespace FaceLoc.Extensions;

/// <summary>Finds the known encodings that are nearest to another.</summary>
public abstract class Search : DisposableObject
{
    /// <summary>Adds a known encoding under a number of your choice.</summary>
    public abstract void Add(int item, FaceEncoding encoding);

    /// <summary>Prepares for queries, once all encodings are added.</summary>
    public abstract void Build();

    /// <summary>
    /// The numbers of the <paramref name="topK"/> nearest encodings with their distances, nearest
    /// first.
    /// </summary>
    public abstract IDictionary<int, double> Query(FaceEncoding encoding, uint topK);
}

/// <summary>
/// Compares an encoding with every known one. It keeps copies of them, and a number that is added
/// again gets the new one.
/// </summary>
public class KNearestNeighborSearch : Search
{
    private readonly Dictionary<int, FaceEncoding> known = [];

    /// <inheritdoc/>
    public override void Add(int item, FaceEncoding encoding)
    {
        Require.Usable(encoding);
        ThrowIfDisposed();
        known[item] = new FaceEncoding(encoding.GetRawEncoding());
    }

    /// <summary>This search has no index to build.</summary>
    public override void Build() => ThrowIfDisposed();

    /// <inheritdoc/>
    public override IDictionary<int, double> Query(FaceEncoding encoding, uint topK)
    {
        Require.Usable(encoding);
        ThrowIfDisposed();
        return known
            .Select(entry => (Item: entry.Key, Distance: entry.Value.DistanceTo(encoding)))
            .OrderBy(neighbour => neighbour.Distance)
            .Take((int)Math.Min(topK, known.Count))
            .ToDictionary(neighbour => neighbour.Item, neighbour => neighbour.Distance);
    }

    /// <inheritdoc/>
    protected override void DisposeManaged() => known.Clear();
}

/// <summary>
/// FaceRecognitionDotNet's approximate search. Here it is the exact one, so a query takes time in
/// proportion to the number of known encodings.
/// </summary>
public sealed class AnnoySearch : KNearestNeighborSearch
{
    /// <summary>Makes a search with no known encodings.</summary>
    public AnnoySearch()
    {
    }

    /// <summary>
    /// Makes a search with no known encodings. The number of trees has to be positive, and changes
    /// no result.
    /// </summary>
    public AnnoySearch(int treeSize)
    {
        if (treeSize <= 0)
        {
            throw new ArgumentOutOfRangeException(
                nameof(treeSize), treeSize, "The number of trees has to be positive.");
        }
    }
}
