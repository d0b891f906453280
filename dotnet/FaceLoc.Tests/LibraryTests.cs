using System.Text.RegularExpressions;

namespace FaceLoc.Tests;

/// <summary>What FaceLoc has beyond FaceRecognitionDotNet: settings, tracks, chips and cancelling.</summary>
internal sealed class LibraryTests : Tests
{
    private readonly Image group = Load("group.jpg");

    public void TheVersionIsTheWorkspaces()
    {
        var manifest = File.ReadAllText($"{Root}/Cargo.toml");
        Check(FaceRecognition.Version == Regex.Match(manifest, "(?m)^version = \"(.*)\"").Groups[1].Value);
    }

    public void SettingsKeepOnlySomeFaces()
    {
        var all = Recognition.FaceLocations(group, 1).ToArray();
        using var best = FaceRecognition.Create(settings: new Dictionary<string, string> { ["max_faces"] = "2" });
        Check(all.Length == 4 && best.FaceLocations(group, 1).SequenceEqual(all.Take(2)));
        using var huge = FaceRecognition.Create(settings: new Dictionary<string, string> { ["larger_than"] = "999" });
        Check(!huge.FaceLocations(group, 0).Any());
    }

    public void ATrackerNumbersAndSteadiesFaces()
    {
        var keypoints = new Keypoints(new(20, 20), new(70, 20), new(45, 45), new(25, 70), new(65, 70));
        var first = new Location(0, 0, 100, 100, 0.9, "cat") { Keypoints = keypoints };
        var second = new Location(500, 0, 600, 100);
        var tracker = new FaceTracker(smooth: true);
        Check(tracker.Follow([first, second], 0).Select(face => face.Track).SequenceEqual([0L, 1L]));

        var next = tracker.Follow([second, first with { Left = 4, Right = 104 }], 0.04);
        Check(next[0].Track == 1 && next[0].Location == second && next[0].Location.Keypoints is null);
        Check(next[1].Track == 0 && next[1].Location.Left < 4);
        Check(next[1].Location.Keypoints == keypoints && next[1].Location.Label == "cat");

        Check(tracker.Follow([], 0.08).Count == 0);
        tracker.Cut();
        Check(tracker.Follow([first], 0.12).Single().Track == 2);
        Throws<FaceLocException>(() => tracker.Follow([first], double.NaN));
        tracker.Dispose();
        Throws<ObjectDisposedException>(() => tracker.Follow([first], 1));
    }

    public void ABatchOfEncodingsHasDlibsNumbers()
    {
        var boxes = Recorded.Take(3).Select(Box).ToArray();
        Location[][] lists = [[boxes[0]], [], [boxes[1], boxes[2]]];
        var batch = Recognition.BatchFaceEncodings([group, group, group], lists).ToArray();
        Check(batch.Select(encodings => encodings.Length).SequenceEqual([1, 0, 2]));
        var inOrder = batch.SelectMany(encodings => encodings).ToArray();
        Check(Enumerable.Range(0, 3).All(index => IsNear(inOrder[index], Numbers(Recorded[index], "encoding"))));
        Throws<ArgumentException>(() => Recognition.BatchFaceEncodings([group], lists));
    }

    public void ChipsShowEachFace()
    {
        var chips = Recognition.FaceChips(group, Recorded.Take(2).Select(Box)).ToArray();
        Check(chips.Length == 2 && chips.All(chip => chip.Width == 150 && chip.Height == 150));
        Check(Recognition.FaceLocations(chips[0], 0).Count() == 1);
        Check(!chips[0].GetPixels().SequenceEqual(chips[1].GetPixels()));
    }

    public void ALongCallIsCancelledAndTheNextOneWorks()
    {
        var box = Box(Recorded[0]);
        var before = Recognition.FaceEncodings(group, [box]).Single();
        using var timeout = new CancellationTokenSource(TimeSpan.FromMilliseconds(300));
        // These encodings would take many minutes.
        var error = Throws<OperationCanceledException>(() =>
            Recognition.FaceEncodings(group, Enumerable.Repeat(box, 10), 100_000, PredictorModel.Small, timeout.Token));
        Check(error.CancellationToken == timeout.Token);
        Throws<OperationCanceledException>(() => Recognition.FaceLocations(group, 1, timeout.Token));
        Check(FaceRecognition.FaceDistance(before, Recognition.FaceEncodings(group, [box]).Single()) == 0);
    }

    public void ABatchIsCancelledAfterItHasBegun()
    {
        using var source = new CancellationTokenSource();
        IEnumerable<Image> Images()
        {
            yield return group;
            source.Cancel();
            yield return group;
        }
        Check(Recognition.FaceLocations(group, 0, source.Token).Count() == 2);
        Throws<OperationCanceledException>(() => Recognition.BatchFaceLocations(Images(), 0, 1, source.Token));
    }

#if NET
    public void PixelsAreTakenFromASpan()
    {
        byte[] padded = [9, 1, 2, 0, 3, 4];
        var image = FaceRecognition.LoadImage(padded.AsSpan(1), 2, 2, 3, Mode.Greyscale);
        Check(image.GetPixels(Mode.Greyscale).SequenceEqual(new byte[] { 1, 2, 3, 4 }));
        Throws<ArgumentOutOfRangeException>(() => FaceRecognition.LoadImage(padded.AsSpan(2), 2, 2, 3, Mode.Greyscale));
    }
#endif
}
