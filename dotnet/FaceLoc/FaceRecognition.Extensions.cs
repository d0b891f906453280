using System.Runtime.CompilerServices;
using FaceLoc.Extensions;

namespace FaceLoc;

// The calls that a program's own detectors and estimators answer. Each throws a
// NotSupportedException until its property is set. Disposing of a FaceRecognition does not dispose
// of them.
public sealed partial class FaceRecognition
{
    /// <summary>Your detector, which finds the faces for <see cref="Model.Custom"/>.</summary>
    public FaceDetector? CustomFaceDetector { get; set; }

    /// <summary>
    /// Your landmark model, which finds the points for <see cref="PredictorModel.Custom"/>.
    /// </summary>
    public FaceLandmarkDetector? CustomFaceLandmarkDetector { get; set; }

    /// <summary>Your model, which answers <see cref="EyeBlinkDetect"/>.</summary>
    public EyeBlinkDetector? CustomEyeBlinkDetector { get; set; }

    /// <summary>
    /// Your model, which answers <see cref="PredictAge"/> and <see cref="PredictProbabilityAge"/>.
    /// </summary>
    public AgeEstimator? CustomAgeEstimator { get; set; }

    /// <summary>
    /// Your model, which answers <see cref="PredictEmotion"/> and
    /// <see cref="PredictProbabilityEmotion"/>.
    /// </summary>
    public EmotionEstimator? CustomEmotionEstimator { get; set; }

    /// <summary>
    /// Your model, which answers <see cref="PredictGender"/> and
    /// <see cref="PredictProbabilityGender"/>.
    /// </summary>
    public GenderEstimator? CustomGenderEstimator { get; set; }

    /// <summary>Your model, which answers <see cref="PredictHeadPose"/>.</summary>
    public HeadPoseEstimator? CustomHeadPoseEstimator { get; set; }

    /// <summary>Whether each eye is closed. Left and right are as the picture shows them.</summary>
    public void EyeBlinkDetect(
        IDictionary<FacePart, IEnumerable<FacePoint>> landmark, out bool leftBlink, out bool rightBlink)
    {
        Require.NotNull(landmark);
        Ready(CustomEyeBlinkDetector).Detect(landmark, out leftBlink, out rightBlink);
    }

    /// <summary>The index of the face's group in <see cref="AgeEstimator.Groups"/>.</summary>
    public uint PredictAge(Image image, Location location)
    {
        CheckFace(image, location);
        return Ready(CustomAgeEstimator).Predict(image, location);
    }

    /// <summary>The probability of each group, by its index.</summary>
    public IDictionary<uint, float> PredictProbabilityAge(Image image, Location location)
    {
        CheckFace(image, location);
        return Ready(CustomAgeEstimator).PredictProbability(image, location);
    }

    /// <summary>The likeliest of <see cref="EmotionEstimator.Labels"/>.</summary>
    public string PredictEmotion(Image image, Location location)
    {
        CheckFace(image, location);
        return Ready(CustomEmotionEstimator).Predict(image, location);
    }

    /// <summary>The probability of each emotion.</summary>
    public IDictionary<string, float> PredictProbabilityEmotion(Image image, Location location)
    {
        CheckFace(image, location);
        return Ready(CustomEmotionEstimator).PredictProbability(image, location);
    }

    /// <summary>The likeliest of <see cref="GenderEstimator.Labels"/>.</summary>
    public Gender PredictGender(Image image, Location location)
    {
        CheckFace(image, location);
        return Ready(CustomGenderEstimator).Predict(image, location);
    }

    /// <summary>The probability of each gender.</summary>
    public IDictionary<Gender, float> PredictProbabilityGender(Image image, Location location)
    {
        CheckFace(image, location);
        return Ready(CustomGenderEstimator).PredictProbability(image, location);
    }

    /// <summary>How the head with these landmarks is turned.</summary>
    public HeadPose PredictHeadPose(IDictionary<FacePart, IEnumerable<FacePoint>> landmark)
    {
        Require.NotNull(landmark);
        return Ready(CustomHeadPoseEstimator).Predict(landmark);
    }

    private Location[] CustomLocations(Image image, int numberOfTimesToUpsample)
    {
        Require.Usable(image);
        return [.. Ready(CustomFaceDetector).Detect(image, numberOfTimesToUpsample)];
    }

    private static void CheckFace(Image image, Location location)
    {
        Require.Usable(image);
        Require.NotNull(location);
    }

    /// <summary>
    /// The value of one of the Custom properties, which has to be set and not disposed.
    /// </summary>
    private T Ready<T>(T? extension, [CallerArgumentExpression(nameof(extension))] string property = "")
        where T : DisposableObject
    {
        ThrowIfDisposed();
        if (extension is null) throw new NotSupportedException($"Set {property} first.");
        extension.ThrowIfDisposed();
        return extension;
    }
}
