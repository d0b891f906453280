using System.Text.RegularExpressions;

namespace FaceLoc.Tests;

/// <summary>Boxes, landmarks and encodings, against dlib's recorded results.</summary>
internal sealed class RecognitionTests : Tests
{
    private readonly Image group = Load("group.jpg");

    public void AnyBoxGivesDlibsPointsAndEncoding()
    {
        foreach (var face in Recorded)
        {
            var path = Regex.Match(face, "\"image\":\"([^\"]*)").Groups[1].Value;
            using var image = FaceRecognition.LoadImageFile($"{Root}/{path}");
            Check(IsNear(Recognition.FaceEncodings(image, [Box(face)]).Single(), Numbers(face, "encoding")));
            Check(Coordinates(Recognition.FaceLandmark(image, [Box(face)], PredictorModel.Small).Single()).SequenceEqual(Numbers(face, "5")));
            Check(Coordinates(Recognition.FaceLandmark(image, [Box(face)], PredictorModel.Large).Single()).SequenceEqual(Numbers(face, "68")));
        }
    }

    public void JittersAndAlignmentAreDlibs()
    {
        var face = Recorded[0];
        Check(IsNear(Recognition.FaceEncodings(group, [Box(face)], 7).Single(), Numbers(face, "jittered")));
        Check(IsNear(Recognition.FaceEncodings(group, [Box(face)], predictorModel: PredictorModel.Large).Single(), Numbers(face, "encoding_by_68")));
    }

    public void WithoutLocationsAFaceAtTheEdgeIsTakenFromItsUnclippedBox()
    {
        using var image = Load("face.png");
        Location[] dlibs = [new(left: -7, top: 2, right: 91, bottom: 101)];
        var clipped = Recognition.FaceLocations(image).ToArray();
        Check(clipped.Single().Left == 0);

        var encoding = Recognition.FaceEncodings(image).Single();
        Check(FaceRecognition.FaceDistance(encoding, Recognition.FaceEncodings(image, dlibs).Single()) == 0);
        Check(FaceRecognition.FaceDistance(encoding, Recognition.FaceEncodings(image, clipped).Single()) > 0.01);
        var points = Coordinates(Recognition.FaceLandmark(image).Single());
        Check(points.SequenceEqual(Coordinates(Recognition.FaceLandmark(image, dlibs).Single())));
    }

    public void BytesAreReadAsFilesAre()
    {
        var bytes = File.ReadAllBytes(Fixture("group.jpg"));
        var expected = Recognition.FaceLocations(group, 0).ToArray();
        Check(expected.Length == 2 && AreTheSame(Recognition.FaceLocationsInBytes(bytes, 0), expected));
        Check(AreTheSame(Recognition.FaceLocations(FaceRecognition.LoadImageBytes(bytes), 0), expected));
#if NET
        Check(AreTheSame(Recognition.FaceLocationsInBytes(bytes.AsSpan(), 0), expected));
        Check(FaceRecognition.LoadImageBytes(bytes.AsSpan()).GetPixels().SequenceEqual(group.GetPixels()));
#endif
        Throws<FaceLocException>(() => FaceRecognition.LoadImageBytes(bytes, maxPixels: 100));
        Throws<FaceLocException>(() => Recognition.FaceLocationsInBytes([]));
        Throws<FaceLocException>(() => Recognition.FaceLocationsInBytes(new byte[0]));
    }

    public void FacesAreFoundAndCompared()
    {
        var encodings = Recognition.FaceEncodings(group).ToArray();
        Check(encodings.Length == 4 && encodings.Select((encoding, index) => IsNear(encoding, Numbers(Recorded[index], "encoding"))).All(near => near));
        Check(FaceRecognition.CompareFaces(encodings, encodings[0]).SequenceEqual([true, true, false, false]));
        var stored = FaceRecognition.LoadFaceEncoding(encodings[1].GetRawEncoding());
        Check(FaceRecognition.FaceDistances(encodings, stored).ElementAt(1) == 0);
        Check(Recognition.FaceLandmark(group).First()[FacePart.Chin].Count() == 17);
        Check(!Recognition.FaceEncodings(group, []).Any() && !Recognition.FaceLandmark(group, []).Any());
    }

    public void ABatchTakesMixedSizesAndImagesThatAreDisposedOnTheWay()
    {
        static IEnumerable<Image> Images()
        {
            foreach (var name in new[] { "face.png", "group.jpg", "face.png" })
            {
                using var image = Load(name);
                yield return image;
            }
        }
        var alone = Images().SelectMany(image => Recognition.FaceLocations(image, 1)).ToArray();
        var batch = Recognition.BatchFaceLocations(Images(), 1, batchSize: 2).ToArray();
        Check(batch.Select(faces => faces.Length).SequenceEqual([1, 4, 1]) && AreTheSame(batch.SelectMany(faces => faces), alone));
    }

    public void HogIsServedByTheCnn()
    {
        var expected = Recognition.FaceLocations(group, 0, Model.Cnn);
        Check(Enumerable.Range(0, 2).All(_ => AreTheSame(Recognition.FaceLocations(group, 0, Model.Hog), expected)));
    }

    public void ModelsAreTakenFromMemory()
    {
        var parameter = new ModelParameter
        {
            CnnFaceDetectorModel = Weights("face_recognition", "mmod_human_face_detector.dat"),
            FaceRecognitionModel = Weights("encoder", "dlib_face_recognition_resnet_model_v1.dat"),
            PosePredictor5FaceLandmarksModel = Weights("landmarks_5", "shape_predictor_5_face_landmarks.dat"),
            // The small model stands in for the large one, which shows that the given bytes are what is loaded.
            PosePredictor68FaceLandmarksModel = Weights("landmarks_5", "shape_predictor_5_face_landmarks.dat"),
            Settings = new Dictionary<string, string> { ["threshold"] = "0.5" },
        };
        var foldersBefore = Directory.GetDirectories(Path.GetTempPath(), "faceloc-*");
        Check(Throws<FaceLocException>(() => FaceRecognition.Create(parameter)).Message.Contains("shape_predictor_68"));

        parameter.PosePredictor68FaceLandmarksModel = null;
        Check(Throws<ArgumentNullException>(() => FaceRecognition.Create(parameter)).ParamName == "PosePredictor68FaceLandmarksModel");

        parameter.PosePredictor68FaceLandmarksModel = Weights("landmarks_68", "shape_predictor_68_face_landmarks.dat");
        using var recognition = FaceRecognition.Create(parameter);
        Check(!Directory.GetDirectories(Path.GetTempPath(), "faceloc-*").Except(foldersBefore).Any());
        var face = Recorded[0];
        Check(recognition.FaceLocations(group, 0).Count() == 2);
        Check(IsNear(recognition.FaceEncodings(group, [Box(face)]).Single(), Numbers(face, "encoding")));
        Check(Coordinates(recognition.FaceLandmark(group, [Box(face)]).Single()).SequenceEqual(Numbers(face, "68")));
    }

    /// <summary>A model's bytes, from the folder that the other tests take it from.</summary>
    private static byte[] Weights(string set, string publishedName)
    {
        var folder = Environment.GetEnvironmentVariable("FACELOC_MODEL_DIR") ?? throw new InvalidOperationException("Set FACELOC_MODEL_DIR.");
        return File.ReadAllBytes(new[] { $"{folder}/{set}.dat", $"{folder}/{publishedName}" }.First(File.Exists));
    }

    /// <summary>The x and y of each point, in the model's order.</summary>
    private static double[] Coordinates(IDictionary<FacePart, IEnumerable<FacePoint>> face)
    {
        var points = face.Values.SelectMany(feature => feature).Distinct().OrderBy(point => point.Index);
        return [.. points.SelectMany(point => new double[] { point.Point.X, point.Point.Y })];
    }

    private static bool AreTheSame(IEnumerable<Location> first, IEnumerable<Location> second) =>
        first.Select(face => (face, face.Confidence)).SequenceEqual(second.Select(face => (face, face.Confidence)));
}
