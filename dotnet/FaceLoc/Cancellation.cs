namespace FaceLoc;

/// <summary>Lets a <see cref="CancellationToken"/> stop the C library's calls.</summary>
internal static class Cancellation
{
    /// <summary>The C library's token that this thread is under, or zero.</summary>
    [ThreadStatic]
    private static IntPtr current;

    /// <summary>
    /// Runs <paramref name="work"/> on this thread, and stops it once the token is cancelled.
    /// </summary>
    internal static T Run<T>(CancellationToken cancellationToken, Func<T> work)
    {
        cancellationToken.ThrowIfCancellationRequested();
        if (!cancellationToken.CanBeCanceled) return work();

        Native.Check(Native.faceloc_cancel_token_new(out var token));
        // A program's own iterator or detector may make such a call in the middle of another.
        var outer = current;
        try
        {
            SetCurrent(token);
            // Disposing of the registration waits for its callback, so the token is not freed under
            // it.
            using var registration = cancellationToken.Register(() => Native.faceloc_cancel(token));
            return work();
        }
        catch (FaceLocException error) when (error.Status == Native.Cancelled)
        {
            throw new OperationCanceledException(error.Message, error, cancellationToken);
        }
        finally
        {
            SetCurrent(outer);
            Native.faceloc_cancel_token_free(token);
        }
    }

    private static void SetCurrent(IntPtr token)
    {
        current = token;
        Native.faceloc_set_cancel_token(token);
    }
}
