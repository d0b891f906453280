// Released PHOTO WEIGHTS_FOLDER: uses all of the released wrapper, and prints the photo's boxes at upsample 0.
using FaceLoc;

static void Check(bool holds, string what)
{
    if (!holds) throw new InvalidOperationException(what);
}

IReadOnlyDictionary<string, string> settings = new Dictionary<string, string> { ["kernels"] = "portable" };
using FaceRecognition recognition = FaceRecognition.Create(directory: args[1], settings: settings);
using FaceRecognition plain = FaceRecognition.Create();
string backend = recognition.Backend;
Check(backend.Contains("portable"), "the backend");

using Image image = FaceRecognition.LoadImageFile(file: args[0], orient: true);
IEnumerable<Location> faces = recognition.FaceLocations(image: image, numberOfTimesToUpsample: 0, model: Model.Cnn);
IEnumerable<Location[]> batch = recognition.BatchFaceLocations(images: [image], numberOfTimesToUpsample: 0, batchSize: 1);
Check(batch.Single().SequenceEqual(faces), "a batch");
Check(plain.BatchFaceLocations([image]).Single().SequenceEqual(plain.FaceLocations(image, 1)), "a batch's defaults");
Check(plain.FaceLocations(image).SequenceEqual(plain.FaceLocations(image, 1, Model.Cnn)), "the defaults");

// A program that is not compiled again has these numbers in it.
Mode[] modes = [Mode.Rgb, Mode.Bgr, Mode.Rgba, Mode.Bgra, Mode.Greyscale];
Check(modes.Select(mode => (int)mode).SequenceEqual([0, 1, 2, 3, 4]), "the modes");
Check((int)Model.Hog == 0 && (int)Model.Cnn == 1, "the models");
foreach (var mode in modes)
{
    using IDisposable disposable = FaceRecognition.LoadImage(array: new byte[24], row: 2, column: 3, stride: 12, mode: mode);
    var blank = (Image)disposable;
    Check(blank.Width == 3 && blank.Height == 2 && !recognition.FaceLocations(blank, 0).Any(), "a blank image");
}

var made = new Location(Left: 1, Top: 2, Right: 3, Bottom: 4, Confidence: 0.5, Label: "cat");
(int left, int top, int right, int bottom, double confidence, string? label) = made;
Check(new Location(left, top, right, bottom, confidence) with { Label = label } == made, "a location");

try
{
    FaceRecognition.LoadImageFile("no such file");
    Check(false, "a missing file");
}
catch (FileNotFoundException error)
{
    // Version 0.2.0 made this FaceRecognitionDotNet's exception.
    Check(error.Message.Contains("no such file"), "the error");
}

try
{
    FaceRecognition.LoadImageFile(typeof(Location).Assembly.Location);
    Check(false, "a file that is no image");
}
catch (FaceLocException error)
{
    Check(error.Status == 2 && error.Message.Contains("FaceLoc.dll"), "the error");
}

foreach (var face in faces)
{
    Check(face.Confidence > 0.5 && face.Label is null, "a face");
    Console.WriteLine($"{face.Top} {face.Right} {face.Bottom} {face.Left}");
}
