namespace FaceLoc;

/// <summary>An error of the C library.</summary>
public sealed class FaceLocException : Exception
{
    internal FaceLocException(int status, string? message) : base(message) => Status = status;

    /// <summary>One of the FACELOC_ERROR values in faceloc.h.</summary>
    public int Status { get; }
}
