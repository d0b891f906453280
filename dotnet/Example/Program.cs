// Prints the faces in a photo: Example PHOTO
using FaceLoc;

try
{
    using var image = FaceRecognition.LoadImageFile(args.FirstOrDefault() ?? "photo.jpg");
    using var recognition = FaceRecognition.Create();
    Console.Error.WriteLine($"running on {recognition.Backend}");
    foreach (var face in recognition.FaceLocations(image, 1, Model.Cnn))
    {
        Console.WriteLine($"{face.Top} {face.Right} {face.Bottom} {face.Left} {face.Confidence:F2}");
    }
    return 0;
}
catch (FileNotFoundException error)
{
    Console.Error.WriteLine(error.Message);
    return 2;
}
catch (FaceLocException error)
{
    Console.Error.WriteLine(error.Message);
    return error.Status;
}
