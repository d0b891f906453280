using System.Runtime.CompilerServices;
using System.Text.Json;
using System.Text.Json.Nodes;

namespace FaceLoc.Tests;

/// <summary>FaceRecognitionDotNet's calls, against dlib's recorded results. The first four faces are those of group.jpg.</summary>
internal sealed class RecognitionTests(string root) : IDisposable
{
    private readonly FaceRecognition recognition = FaceRecognition.Create();
    private readonly Image group = FaceRecognition.LoadImageFile($"{root}/tests/fixtures/group.jpg");
    private readonly JsonNode[] recorded = [.. File.ReadLines($"{root}/tests/fixtures/expected_faces.jsonl").Select(line => JsonNode.Parse(line)!)];

    public void AnyBoxGivesDlibsPointsAndEncoding()
    {
        foreach (var face in recorded)
        {
            using var image = FaceRecognition.LoadImageFile($"{root}/{face["image"]}");
            Check(IsNear(recognition.FaceEncodings(image, [Box(face)]).Single(), face["encoding"]));
            foreach (var (model, count) in new[] { (PredictorModel.Small, 5), (PredictorModel.Large, 68) })
            {
                var points = recognition.FaceLandmark(image, [Box(face)], model).Single().Values.SelectMany(part => part).Distinct();
                var expected = face[$"{count}"].Deserialize<int[][]>()!.Select((point, index) => new FacePoint(new(point[0], point[1]), index));
                Check(points.OrderBy(point => point.Index).SequenceEqual(expected));
            }
        }
    }

    public void JittersAndAlignmentAreDlibs()
    {
        var face = recorded[0];
        Check(IsNear(recognition.FaceEncodings(group, [Box(face)], 7).Single(), face["jittered"]));
        Check(IsNear(recognition.FaceEncodings(group, [Box(face)], predictorModel: PredictorModel.Large).Single(), face["encoding_by_68"]));
    }

    public void BytesAreReadAsFilesAre()
    {
        var bytes = File.ReadAllBytes($"{root}/tests/fixtures/group.jpg");
        var expected = recognition.FaceLocations(group, 0).ToArray();
        Check(expected.Length == 2 && recognition.FaceLocationsInBytes(bytes, 0).SequenceEqual(expected));
        Check(recognition.FaceLocations(FaceRecognition.LoadImageBytes(bytes), 0).SequenceEqual(expected));

        var turned = File.ReadAllBytes($"{root}/tests/fixtures/formats/turned_by_xmp.jpg");
        Check(FaceRecognition.LoadImageBytes(turned, orient: true).Width == FaceRecognition.LoadImageBytes(turned).Height);
        Check(Throws<FaceLocException>(() => FaceRecognition.LoadImageBytes(bytes, maxPixels: 100)));
        Check(Throws<FaceLocException>(() => recognition.FaceLocationsInBytes([])));
    }

    public void FacesAreFoundAndCompared()
    {
        var encodings = recognition.FaceEncodings(group).ToArray();
        Check(encodings.Length == 4 && encodings.Zip(recorded).All(pair => IsNear(pair.First, pair.Second["encoding"])));
        Check(FaceRecognition.CompareFaces(encodings, encodings[0]).SequenceEqual([true, true, false, false]));
        var stored = FaceRecognition.LoadFaceEncoding(encodings[1].GetRawEncoding());
        Check(FaceRecognition.FaceDistances(encodings, stored).ElementAt(1) == 0);
        Check(recognition.FaceLandmark(group).First()[FacePart.Chin].Count() == 17);
        Check(!recognition.FaceEncodings(group, []).Any() && !recognition.FaceLandmark(group, []).Any());
    }

    public void ABatchTakesMixedSizesAndImagesThatAreDisposedOnTheWay()
    {
        IEnumerable<Image> Images()
        {
            foreach (var name in new[] { "face.png", "group.jpg", "face.png" })
            {
                using var image = FaceRecognition.LoadImageFile($"{root}/tests/fixtures/{name}");
                yield return image;
            }
        }
        var alone = Images().SelectMany(image => recognition.FaceLocations(image, 1)).ToArray();
        var batch = recognition.BatchFaceLocations(Images(), 1, batchSize: 2).ToArray();
        Check(batch.Select(faces => faces.Length).SequenceEqual([1, 4, 1]) && batch.SelectMany(faces => faces).SequenceEqual(alone));
    }

    public void HogIsServedByTheCnn()
    {
        var expected = recognition.FaceLocations(group, 0, Model.Cnn);
        Check(Enumerable.Range(0, 2).All(_ => recognition.FaceLocations(group, 0, Model.Hog).SequenceEqual(expected)));
    }

    public void MisuseThrows()
    {
        Check(Throws<ArgumentOutOfRangeException>(() => FaceRecognition.LoadFaceEncoding(new double[127])));
        var encoding = FaceRecognition.LoadFaceEncoding(new double[128]);
        encoding.Dispose();
        Check(Throws<ObjectDisposedException>(() => FaceRecognition.FaceDistance(encoding, encoding)));
        Check(Throws<FaceLocException>(() => recognition.FaceEncodings(group, [new Location(0, 0, int.MaxValue, 9)])));
    }

    public void Dispose()
    {
        group.Dispose();
        recognition.Dispose();
    }

    private static Location Box(JsonNode face)
    {
        var edges = face["box"].Deserialize<int[]>()!;
        return new Location(edges[3], edges[0], edges[1], edges[2]);
    }

    private static bool IsNear(FaceEncoding encoding, JsonNode? dlibs) =>
        FaceRecognition.CompareFace(FaceRecognition.LoadFaceEncoding(dlibs.Deserialize<double[]>()!), encoding, 0.001);

    private static bool Throws<T>(Action action) where T : Exception
    {
        try
        {
            action();
            return false;
        }
        catch (T)
        {
            return true;
        }
    }

    private static void Check(bool holds, [CallerArgumentExpression(nameof(holds))] string claim = "")
    {
        if (!holds) throw new InvalidOperationException($"not so: {claim}");
    }
}
