using System.Runtime.Serialization;
using System.Text;

namespace FaceLoc.Tests;

/// <summary>Equality, serialisation, disposal and exceptions, as FaceRecognitionDotNet's programs expect them.</summary>
internal sealed class TypeTests : Tests
{
    public void LocationsAreEqualByTheirEdges()
    {
        var found = Recognition.FaceLocations(Load("face.png"), 0).Single();
        var stored = new Location(left: found.Left, top: found.Top, right: found.Right, bottom: found.Bottom);
        Check(found.Confidence > 1 && stored.Confidence == -1 && found == stored && new HashSet<Location> { found }.Contains(stored));
        Check(new Location(left: 1, top: 2, right: 3, bottom: 4, confidence: 0.5) == new Location(Left: 1, Top: 2, Right: 3, Bottom: 4));
        Location[] others = [found with { Left = 9 }, found with { Top = 9 }, found with { Right = 9 }, found with { Bottom = 9 }];
        Check(others.All(other => other != found) && !found.Equals(null));
    }

    public void PointsAreEqualByValueAndConvertToSystemDrawings()
    {
        var landmark = new FacePoint(point: new Point(x: 3, y: 4), index: 5);
        Check(landmark == new FacePoint(new System.Drawing.Point(3, 4), 5) && landmark != new FacePoint(new Point(3, 4), 6));
        System.Drawing.Point drawn = landmark.Point;
        Check(drawn.X == 3 && drawn.Y == 4);
    }

    public void AnEncodingIsSerialised()
    {
        var numbers = Numbers(Recorded[0], "encoding");
        var encoding = FaceRecognition.LoadFaceEncoding(numbers);
        using var stream = new MemoryStream();
#if NET
        var serializer = new DataContractSerializer(typeof(FaceEncoding));
        serializer.WriteObject(stream, encoding);
        var text = Encoding.UTF8.GetString(stream.ToArray());
        object? Read(string xml) => serializer.ReadObject(new MemoryStream(Encoding.UTF8.GetBytes(xml)));
        Check(((FaceEncoding)Read(text)!).GetRawEncoding().SequenceEqual(numbers));
        var shortened = new System.Text.RegularExpressions.Regex("<a:double>[^<]*</a:double>").Replace(text, "", 1);
        Check(Throws<SerializationException>(() => Read(shortened)).Message.Contains("127"));
#else
        var formatter = new System.Runtime.Serialization.Formatters.Binary.BinaryFormatter();
        formatter.Serialize(stream, encoding);
        stream.Position = 0;
        Check(((FaceEncoding)formatter.Deserialize(stream)).GetRawEncoding().SequenceEqual(numbers));
#endif
    }

#if !NET
    public void WhatFaceRecognitionDotNetSerialisedIsReadThroughABinder()
    {
        var formatter = new System.Runtime.Serialization.Formatters.Binary.BinaryFormatter();
        using var stream = new MemoryStream();
        formatter.Serialize(stream, new TheirEncoding());
        stream.Position = 0;
        formatter.Binder = new ToOurEncoding();
        Check(((FaceEncoding)formatter.Deserialize(stream)).GetRawEncoding().SequenceEqual(Numbers(Recorded[0], "encoding")));
    }

    [Serializable]
    private sealed class TheirEncoding : ISerializable
    {
        public void GetObjectData(SerializationInfo info, StreamingContext context)
        {
            info.AssemblyName = "FaceRecognitionDotNet";
            info.FullTypeName = "FaceRecognitionDotNet.FaceEncoding";
            info.AddValue("_Encoding", Numbers(Recorded[0], "encoding"));
            info.AddValue("Rows", 128);
            info.AddValue("Columns", 1);
        }
    }

    private sealed class ToOurEncoding : SerializationBinder
    {
        public override Type? BindToType(string assemblyName, string typeName) =>
            typeName == "FaceRecognitionDotNet.FaceEncoding" ? typeof(FaceEncoding) : null;
    }
#else
    public void LocationsAndPointsGoThroughJson()
    {
        static T Again<T>(T value) => System.Text.Json.JsonSerializer.Deserialize<T>(System.Text.Json.JsonSerializer.Serialize(value))!;
        Check(Again(new Location(1, 2, 3, 4, 0.5, "cat")) is (1, 2, 3, 4, 0.5, "cat"));
        Check(Again(new FacePoint(new Point(3, 4), 5)) == new FacePoint(new Point(3, 4), 5));
    }
#endif

    public void NumbersThatAreNoEncodingAreRefused()
    {
        Throws<ArgumentOutOfRangeException>(() => FaceRecognition.LoadFaceEncoding(new double[127]));
        Throws<ArgumentOutOfRangeException>(() => FaceRecognition.LoadFaceEncoding(new double[256]));
        Throws<ArgumentOutOfRangeException>(() => FaceRecognition.LoadFaceEncoding([.. new double[127], double.NaN]));
    }

    public void WhatIsMissingThrowsTheFileSystemsExceptions()
    {
        var missing = $"{Folder}/nö such.jpg";
        Check(Throws<FileNotFoundException>(() => FaceRecognition.LoadImageFile(missing)).FileName == missing);
        Throws<FileNotFoundException>(() => FaceRecognition.LoadImageFile($"{Folder}/no folder/a.jpg", Mode.Greyscale));
        Throws<DirectoryNotFoundException>(() => FaceRecognition.Create($"{Folder}/no folder"));
        Check(Throws<FileNotFoundException>(() => FaceRecognition.Create(Folder)).Message.Contains("mmod_human_face_detector.dat"));
        Check(Throws<FaceLocException>(() => FaceRecognition.LoadImageFile(Fixture("expected.jsonl"))).Status == 2);
    }

    public void NullsAndNonsenseAreRefused()
    {
        var image = Load("face.png");
        var encoding = FaceRecognition.LoadFaceEncoding(new double[128]);
        Check(Throws<ArgumentNullException>(() => Recognition.FaceLocations(null!)).ParamName == "image");
        Check(Throws<ArgumentNullException>(() => Recognition.FaceLandmark(null!)).ParamName == "faceImage");
        Check(Throws<ArgumentNullException>(() => FaceRecognition.CompareFaces([], null!)).ParamName == "faceEncodingToCheck");
        Check(Throws<ArgumentNullException>(() => FaceRecognition.FaceDistances(null!, encoding)).ParamName == "faceEncodings");
        Check(Throws<ArgumentNullException>(() => FaceRecognition.CropFaces(image, null!)).ParamName == "locations");
        Throws<ArgumentNullException>(() => FaceRecognition.Create((ModelParameter)null!));
        Throws<ArgumentException>(() => Recognition.FaceEncodings(image, [null!]));
        Throws<ArgumentOutOfRangeException>(() => Recognition.FaceLandmark(image, [], (PredictorModel)9));
        Throws<FaceLocException>(() => Recognition.FaceEncodings(image, [new Location(0, 0, int.MaxValue, 9)]));
    }

    public void WhatIsDisposedSaysSoAndCannotBeUsed()
    {
        var image = Load("face.png");
        var encoding = FaceRecognition.LoadFaceEncoding(new double[128]);
        var recognition = FaceRecognition.Create(null);
        foreach (var disposable in new DisposableObject[] { image, encoding, recognition })
        {
            Check(!disposable.IsDisposed);
            disposable.ThrowIfDisposed();
            disposable.Dispose();
            disposable.Dispose();
            Check(disposable.IsDisposed);
            Throws<ObjectDisposedException>(disposable.ThrowIfDisposed);
        }
        Throws<ObjectDisposedException>(() => _ = image.Width);
        Throws<ObjectDisposedException>(() => Recognition.FaceLocations(image));
        Throws<ObjectDisposedException>(() => FaceRecognition.FaceDistances([], encoding));
        Throws<ObjectDisposedException>(() => recognition.FaceEncodings(Load("face.png"), []));
    }

    public void APathBeyondAsciiOpensWhateverTheInternalEncoding()
    {
        File.Copy(Fixture("face.png"), $"{Folder}/顔.png");
        FaceRecognition.InternalEncoding = Encoding.ASCII;
        Check(FaceRecognition.InternalEncoding == Encoding.ASCII && FaceRecognition.LoadImageFile($"{Folder}/顔.png").Width > 0);
        FaceRecognition.InternalEncoding = null!;
        Check(FaceRecognition.InternalEncoding == Encoding.UTF8);
    }
}
