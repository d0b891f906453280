using System.Runtime.CompilerServices;

namespace FaceLoc;

/// <summary>
/// The contents of dlib's four model files, for a program that keeps them in its resources or in a
/// database.
/// </summary>
public sealed class ModelParameter
{
    /// <summary>The contents of mmod_human_face_detector.dat.</summary>
    public byte[]? CnnFaceDetectorModel { get; set; }

    /// <summary>The contents of dlib_face_recognition_resnet_model_v1.dat.</summary>
    public byte[]? FaceRecognitionModel { get; set; }

    /// <summary>The contents of shape_predictor_5_face_landmarks.dat.</summary>
    public byte[]? PosePredictor5FaceLandmarksModel { get; set; }

    /// <summary>The contents of shape_predictor_68_face_landmarks.dat.</summary>
    public byte[]? PosePredictor68FaceLandmarksModel { get; set; }

    /// <summary>
    /// Names and values that faceloc.h lists, such as device and threshold. This may be left out.
    /// </summary>
    public IReadOnlyDictionary<string, string>? Settings { get; set; }

    /// <summary>Writes the models into a folder, under their published names.</summary>
    internal void WriteTo(string folder)
    {
        Write(Path.Combine(folder, Detectors.CnnFile), CnnFaceDetectorModel);
        Write(Path.Combine(folder, "dlib_face_recognition_resnet_model_v1.dat"), FaceRecognitionModel);
        Write(Path.Combine(folder, "shape_predictor_5_face_landmarks.dat"), PosePredictor5FaceLandmarksModel);
        Write(Path.Combine(folder, "shape_predictor_68_face_landmarks.dat"), PosePredictor68FaceLandmarksModel);
    }

    private static void Write(string path, byte[]? model, [CallerArgumentExpression(nameof(model))] string name = "") =>
        File.WriteAllBytes(path, model ?? throw new ArgumentNullException(name));
}
