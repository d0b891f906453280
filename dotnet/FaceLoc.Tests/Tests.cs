using System.Globalization;
using System.Runtime.CompilerServices;
using System.Text.RegularExpressions;

namespace FaceLoc.Tests;

/// <summary>What the tests share. Each public method of a class that derives from this one is a test.</summary>
internal abstract class Tests : IDisposable
{
    private static readonly Lazy<FaceRecognition> Shared = new(() => FaceRecognition.Create());

    /// <summary>The repository.</summary>
    internal static string Root { get; set; } = ".";

    protected static FaceRecognition Recognition => Shared.Value;

    /// <summary>dlib's points and encodings, a face to a line of JSON. The first four faces are those of group.jpg.</summary>
    protected static string[] Recorded => File.ReadAllLines(Fixture("expected_faces.jsonl"));

    /// <summary>An empty folder of this test's own.</summary>
    protected string Folder { get; } = Directory.CreateDirectory(Path.Combine(Path.GetTempPath(), Path.GetRandomFileName())).FullName;

    public void Dispose() => Directory.Delete(Folder, recursive: true);

    protected static string Fixture(string name) => $"{Root}/tests/fixtures/{name}";

    protected static Image Load(string name) => FaceRecognition.LoadImageFile(Fixture(name));

    /// <summary>All the numbers under a key of a recorded face. .NET Framework has no reader of JSON to do this.</summary>
    protected static double[] Numbers(string face, string key)
    {
        var value = Regex.Match(face, $"\"{key}\":([^\"]*)").Groups[1].Value;
        return [.. Regex.Matches(value, "[-+.0-9e]+").Cast<Match>().Select(number => double.Parse(number.Value, CultureInfo.InvariantCulture))];
    }

    protected static Location Box(string face)
    {
        var edges = Array.ConvertAll(Numbers(face, "box"), edge => (int)edge);
        return new Location(top: edges[0], right: edges[1], bottom: edges[2], left: edges[3]);
    }

    protected static bool IsNear(FaceEncoding encoding, double[] dlibs) =>
        FaceRecognition.CompareFace(FaceRecognition.LoadFaceEncoding(dlibs), encoding, 0.001);

    protected static T Throws<T>(Action action, [CallerArgumentExpression(nameof(action))] string call = "") where T : Exception
    {
        try
        {
            action();
        }
        catch (T error)
        {
            return error;
        }
        throw new InvalidOperationException($"no {typeof(T).Name}: {call}");
    }

    protected static void Check(bool holds, [CallerArgumentExpression(nameof(holds))] string claim = "")
    {
        if (!holds) throw new InvalidOperationException($"not so: {claim}");
    }
}
