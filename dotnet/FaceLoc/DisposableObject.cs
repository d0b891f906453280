namespace FaceLoc;

/// <summary>
/// Something that cannot be used once it is disposed. Disposing of it again does nothing.
/// </summary>
public abstract class DisposableObject : IDisposable
{
    private int disposals;

    /// <summary>Whether <see cref="Dispose"/> was called.</summary>
    public bool IsDisposed => Volatile.Read(ref disposals) != 0;

    /// <summary>
    /// Throws an <see cref="ObjectDisposedException"/> if <see cref="Dispose"/> was called.
    /// </summary>
    public void ThrowIfDisposed()
    {
        if (IsDisposed) throw new ObjectDisposedException(GetType().FullName);
    }

    /// <summary>Lets go of what this holds.</summary>
    public void Dispose()
    {
        if (Interlocked.Exchange(ref disposals, 1) != 0) return;
        DisposeManaged();
        DisposeUnmanaged();
        GC.SuppressFinalize(this);
    }

    /// <summary>Lets go of managed objects. It is called once.</summary>
    protected virtual void DisposeManaged()
    {
    }

    /// <summary>
    /// Frees what the garbage collector does not. It is called once, after
    /// <see cref="DisposeManaged"/>.
    /// </summary>
    protected virtual void DisposeUnmanaged()
    {
    }
}
