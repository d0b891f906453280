using System.Collections.ObjectModel;

namespace FaceLoc.Extensions;

/// <summary>The ages of one group.</summary>
public readonly struct AgeRange(int start, int end)
{
    /// <summary>The lowest age in the group.</summary>
    public int Start { get; } = start;

    /// <summary>The first age above the group.</summary>
    public int End { get; } = end;
}

/// <summary>A model of your own, for <see cref="FaceRecognition.CustomAgeEstimator"/>.</summary>
public abstract class AgeEstimator : DisposableObject
{
    /// <summary>The groups that this model tells apart.</summary>
    public abstract AgeRange[] Groups { get; }

    /// <summary>The index of a face's group.</summary>
    protected abstract uint RawPredict(Image image, Location location);

    /// <summary>The probability of each group, by its index.</summary>
    protected abstract IDictionary<uint, float> RawPredictProbability(Image image, Location location);

    internal uint Predict(Image image, Location location) => RawPredict(image, location);

    internal IDictionary<uint, float> PredictProbability(Image image, Location location) =>
        RawPredictProbability(image, location);
}

/// <summary>
/// A model of your own, for <see cref="FaceRecognition.CustomEmotionEstimator"/>.
/// </summary>
public abstract class EmotionEstimator : DisposableObject
{
    /// <summary>The emotions that this model tells apart.</summary>
    public abstract ReadOnlyCollection<string> Labels { get; }

    /// <summary>A face's likeliest emotion.</summary>
    protected abstract string RawPredict(Image image, Location location);

    /// <summary>The probability of each emotion.</summary>
    protected abstract IDictionary<string, float> RawPredictProbability(Image image, Location location);

    internal string Predict(Image image, Location location) => RawPredict(image, location);

    internal IDictionary<string, float> PredictProbability(Image image, Location location) =>
        RawPredictProbability(image, location);
}

/// <summary>A model of your own, for <see cref="FaceRecognition.CustomGenderEstimator"/>.</summary>
public abstract class GenderEstimator : DisposableObject
{
    /// <summary>The genders that this model tells apart.</summary>
    public abstract Gender[] Labels { get; }

    /// <summary>A face's likeliest gender.</summary>
    protected abstract Gender RawPredict(Image image, Location location);

    /// <summary>The probability of each gender.</summary>
    protected abstract IDictionary<Gender, float> RawPredictProbability(Image image, Location location);

    internal Gender Predict(Image image, Location location) => RawPredict(image, location);

    internal IDictionary<Gender, float> PredictProbability(Image image, Location location) =>
        RawPredictProbability(image, location);
}

/// <summary>
/// A model of your own, for <see cref="FaceRecognition.CustomHeadPoseEstimator"/>.
/// </summary>
public abstract class HeadPoseEstimator : DisposableObject
{
    /// <summary>How the head with these landmarks is turned.</summary>
    protected abstract HeadPose RawPredict(IDictionary<FacePart, IEnumerable<FacePoint>> landmark);

    internal HeadPose Predict(IDictionary<FacePart, IEnumerable<FacePoint>> landmark) => RawPredict(landmark);
}
