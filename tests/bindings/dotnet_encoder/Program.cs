// Encoder PHOTO SCRFD ENCODER THRESHOLD SIZE: prints the encoder, and each face's top, left and first number.
using System.Runtime.CompilerServices;
using System.Text.Json;
using FaceLoc;

var settings = new Dictionary<string, string>
{
    ["weights"] = args[1],
    ["encoder"] = args[2],
    ["threshold"] = args[3],
    ["det_size"] = args[4],
    ["precision"] = "f32",
};
using var recognition = FaceRecognition.Create(settings: settings);
var faces = recognition.FaceLocationsInBytes(File.ReadAllBytes(args[0]), 0).ToArray();
Console.WriteLine(recognition.Encoder);
foreach (var face in faces) Console.WriteLine($"{face.Top} {face.Left} {face.Embedding!.Values[0]:F3}");

var first = faces[0].Embedding!;
using var image = FaceRecognition.LoadImageFile(args[0]);
Check(recognition.FaceLocations(image, 0, Model.Scrfd).First().Embedding!.DistanceTo(first) < 1e-6);
Check(recognition.FaceEmbeddings(image, faces).First().DistanceTo(first) < 1e-6);
using var tracker = new FaceTracker();
Check(tracker.Follow(faces, 0)[0].Location.Embedding == first);

var stored = JsonSerializer.Deserialize<Location>(JsonSerializer.Serialize(faces[0]))!.Embedding!;
Check(stored.Encoder == first.Encoder && stored.Values.SequenceEqual(first.Values) && stored.IsSamePerson(first));
Check(!JsonSerializer.Serialize(new Location(1, 2, 3, 4)).Contains("Embedding"));

var opposite = new FaceEmbedding($"renamed:{first.Encoder.Split(':')[1]}", [.. first.Values.Select(value => -3 * value)]);
Check(Math.Abs(opposite.DistanceTo(first) - 2) < 1e-6 && !opposite.IsSamePerson(first));
Check(Throws<ArgumentException>(() => new FaceEmbedding("other:0123456789abcdef", first.Values).DistanceTo(first)));
Check(Throws<ArgumentException>(() => new FaceEmbedding(first.Encoder, [1]).DistanceTo(first)));
Check(Throws<FaceLocException>(() => new FaceEmbedding(first.Encoder, [float.NaN])));

// The CNN has no det_size and no keypoints, and its faces are embedded all the same.
Check(recognition.FaceLocations(image, 0, Model.Cnn).First() is { Keypoints: null, Embedding: not null });

static void Check(bool holds, [CallerArgumentExpression(nameof(holds))] string claim = "")
{
    if (!holds) throw new InvalidOperationException($"not so: {claim}");
}

static bool Throws<T>(Func<object> call) where T : Exception
{
    try
    {
        call();
        return false;
    }
    catch (T)
    {
        return true;
    }
}
