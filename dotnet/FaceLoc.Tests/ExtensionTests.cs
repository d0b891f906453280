using System.Collections.ObjectModel;
using FaceLoc.Extensions;

namespace FaceLoc.Tests;

/// <summary>A program's own detectors and estimators, blinks, and the search for neighbours.</summary>
internal sealed class ExtensionTests : Tests
{
    private readonly Image image = Load("face.png");

    public void ACustomDetectorsBoxesAreClippedButEncodedWhole()
    {
        using var recognition = FaceRecognition.Create();
        Throws<NotSupportedException>(() => recognition.FaceLocations(image, 1, Model.Custom));

        recognition.CustomFaceDetector = new WiderThanTheImage();
        var found = recognition.FaceLocations(image, 2, Model.Custom).Single();
        Check(found == new Location(0, 2, image.Width, 90) && found.Confidence == 0.7);
        var expected = recognition.FaceEncodings(image, [new Location(-9, 1, image.Width + 9, 90)]).Single();
        Check(FaceRecognition.FaceDistance(recognition.FaceEncodings(image, model: Model.Custom).Single(), expected) == 0);

        recognition.CustomFaceDetector.Dispose();
        Throws<ObjectDisposedException>(() => recognition.FaceLocations(image, 1, Model.Custom));
    }

    public void CustomLandmarksAreNumberedAndSorted()
    {
        using var recognition = FaceRecognition.Create();
        recognition.CustomFaceLandmarkDetector = new Corners();
        var face = recognition.FaceLandmark(image, [new Location(1, 2, 3, 4)], PredictorModel.Custom).Single();
        Check(face[FacePart.Nose].SequenceEqual([new FacePoint(new Point(1, 2), 0), new FacePoint(new Point(3, 4), 1)]));
        Throws<NotSupportedException>(() => recognition.FaceEncodings(image, predictorModel: PredictorModel.Custom));
    }

    public void EstimatorsGetTheFaceAndGiveTheAnswer()
    {
        using var recognition = FaceRecognition.Create();
        var face = new Location(1, 2, 3, 4);
        Check(Throws<NotSupportedException>(() => recognition.PredictAge(image, face)).Message.Contains("CustomAgeEstimator"));

        recognition.CustomAgeEstimator = new Ages();
        recognition.CustomEmotionEstimator = new Emotions();
        recognition.CustomGenderEstimator = new Genders();
        recognition.CustomHeadPoseEstimator = new Poses();
        Check(recognition.PredictAge(image, face) == 1 && recognition.PredictProbabilityAge(image, face)[1] == image.Width);
        Check(recognition.PredictEmotion(image, face) == "calm" && recognition.PredictProbabilityEmotion(image, face)["calm"] == 2);
        Check(recognition.PredictGender(image, face) == Gender.Male && recognition.PredictProbabilityGender(image, face)[Gender.Male] == 3);
        Check(recognition.PredictHeadPose(Eyes(6, 1, 1)) == new HeadPose(roll: 2, pitch: 0, yaw: 0));
        Throws<ArgumentNullException>(() => recognition.PredictGender(image, null!));
    }

    public void AnEyeIsClosedBelowItsThreshold()
    {
        using var recognition = FaceRecognition.Create();
        (bool Left, bool Right) Blinks(IDictionary<FacePart, IEnumerable<FacePoint>> face)
        {
            recognition.EyeBlinkDetect(face, out var left, out var right);
            return (left, right);
        }
        Throws<NotSupportedException>(() => Blinks(Eyes(6, 1, 1)));

        recognition.CustomEyeBlinkDetector = new EyeAspectRatioLargeEyeBlinkDetector(0.2, 0.3);
        Check(Blinks(Eyes(6, 0.19, 0.31)) == (true, false) && Blinks(Eyes(6, 0.21, 0.29)) == (false, true));
        Throws<ArgumentException>(() => Blinks(recognition.FaceLandmark(image, predictorModel: PredictorModel.Small).Single()));

        recognition.CustomEyeBlinkDetector = new EyeAspectRatioLargeEyeBlinkDetector(0.2, 0.2);
        Check(Blinks(recognition.FaceLandmark(image).Single()) == (false, false));
        recognition.CustomEyeBlinkDetector = new EyeAspectRatioHelenEyeBlinkDetector(0.2, 0.2);
        Check(Blinks(Eyes(20, 0.19, 0.21)) == (true, false));
    }

    public void ASearchGivesTheNearestFirst()
    {
        static FaceEncoding At(double place) => FaceRecognition.LoadFaceEncoding([place, .. new double[127]]);
        foreach (var search in new Search[] { new KNearestNeighborSearch(), new AnnoySearch() })
        {
            foreach (var item in new[] { 7, -1, 3 })
            {
                using var encoding = At(item);
                search.Add(item, encoding);
            }
            search.Build();
            Check(search.Query(At(0), 2).Select(found => (found.Key, found.Value)).SequenceEqual([(-1, 1.0), (3, 3.0)]));
            Check(search.Query(At(0), uint.MaxValue).Count == 3);
        }
    }

    /// <summary>Two eyes with these aspect ratios, each of so many points round it from one corner.</summary>
    private static Dictionary<FacePart, IEnumerable<FacePoint>> Eyes(int points, double leftRatio, double rightRatio)
    {
        const int Width = 600;
        var half = points / 2;
        FacePoint Outline(int index, double ratio)
        {
            var isUpperLid = index < half;
            var x = (isUpperLid ? index : points - index) * Width / half;
            var y = index % half == 0 ? 0 : (int)(ratio * Width / 2);
            return new FacePoint(new Point(x, isUpperLid ? -y : y), index);
        }
        return new()
        {
            [FacePart.LeftEye] = Enumerable.Range(0, points).Select(index => Outline(index, leftRatio)),
            [FacePart.RightEye] = Enumerable.Range(0, points).Select(index => Outline(index, rightRatio)),
        };
    }

    private sealed class WiderThanTheImage : FaceDetector
    {
        protected override IEnumerable<Location> RawDetect(Image image, int numberOfTimesToUpsample) =>
            [new Location(-9, numberOfTimesToUpsample, image.Width + 9, 90, 0.7)];
    }

    private sealed class Corners : FaceLandmarkDetector
    {
        protected override IEnumerable<Point> RawDetect(Image image, Location location) =>
            [new(location.Left, location.Top), new(location.Right, location.Bottom)];

        protected override IEnumerable<Dictionary<FacePart, IEnumerable<FacePoint>>> RawGetLandmarks(IEnumerable<FacePoint[]> landmarkTuples) =>
            landmarkTuples.Select(points => new Dictionary<FacePart, IEnumerable<FacePoint>> { [FacePart.Nose] = points });
    }

    private sealed class Ages : AgeEstimator
    {
        public override AgeRange[] Groups => [new(start: 0, end: 18), new(start: 18, end: 120)];

        protected override uint RawPredict(Image image, Location location) => (uint)location.Left;

        protected override IDictionary<uint, float> RawPredictProbability(Image image, Location location) =>
            new Dictionary<uint, float> { [1] = image.Width };
    }

    private sealed class Emotions : EmotionEstimator
    {
        public override ReadOnlyCollection<string> Labels => new(["glad", "calm"]);

        protected override string RawPredict(Image image, Location location) => Labels[location.Left];

        protected override IDictionary<string, float> RawPredictProbability(Image image, Location location) =>
            new Dictionary<string, float> { ["calm"] = location.Top };
    }

    private sealed class Genders : GenderEstimator
    {
        public override Gender[] Labels => [Gender.Female, Gender.Male];

        protected override Gender RawPredict(Image image, Location location) => Labels[location.Left];

        protected override IDictionary<Gender, float> RawPredictProbability(Image image, Location location) =>
            new Dictionary<Gender, float> { [Gender.Male] = location.Right };
    }

    private sealed class Poses : HeadPoseEstimator
    {
        protected override HeadPose RawPredict(IDictionary<FacePart, IEnumerable<FacePoint>> landmark) => new(landmark.Count, 0, 0);
    }
}
