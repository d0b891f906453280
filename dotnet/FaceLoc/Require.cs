using System.Runtime.CompilerServices;

namespace FaceLoc;

/// <summary>Checks of arguments.</summary>
internal static class Require
{
    internal static void NotNull(object? value, [CallerArgumentExpression(nameof(value))] string name = "")
    {
        if (value is null) throw new ArgumentNullException(name);
    }

    internal static void NotNegative(long value, [CallerArgumentExpression(nameof(value))] string name = "")
    {
        if (value < 0) throw new ArgumentOutOfRangeException(name, value, $"{name} is negative.");
    }

    /// <summary>Refuses an object that is null or disposed.</summary>
    internal static void Usable(DisposableObject value, [CallerArgumentExpression(nameof(value))] string name = "")
    {
        NotNull(value, name);
        value.ThrowIfDisposed();
    }

    /// <summary>The items of a list that is not null and holds no null.</summary>
    internal static T[] Items<T>(IEnumerable<T> items, [CallerArgumentExpression(nameof(items))] string name = "")
    {
        NotNull(items, name);
        var array = items.ToArray();
        if (array.Any(item => item is null)) throw new ArgumentException($"{name} holds a null.", name);
        return array;
    }
}
