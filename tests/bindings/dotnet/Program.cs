// Yunet PHOTO WEIGHTS: prints each face's top, left and last keypoint.
using FaceLoc;

using var image = FaceRecognition.LoadImageFile(args[0]);
var settings = new Dictionary<string, string> { ["weights"] = args[1], ["threshold"] = "0.6", ["single_scale"] = "true" };
using var recognition = FaceRecognition.Create(settings: settings);
var faces = recognition.FaceLocations(image, 0, Model.Yunet).ToArray();
foreach (var face in faces)
{
    var corner = face.Keypoints!.Value.MouthLeft;
    Console.WriteLine($"{face.Top} {face.Left} {corner.X:F2} {corner.Y:F2}");
}
var isTheDefault = recognition.FaceLocations(image, 0).SequenceEqual(faces) && recognition.BatchFaceLocations([image], 0).Single().SequenceEqual(faces);
var hasTheCnnToo = recognition.FaceLocations(image, 0, Model.Cnn).Single().Keypoints is null;
return isTheDefault && hasTheCnnToo ? 0 : 1;
