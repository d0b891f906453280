namespace FaceLoc;

/// <summary>The kind of detector.</summary>
public enum Model
{
    /// <summary>Served by the CNN, with one warning that the boxes differ.</summary>
    Hog,
    /// <summary>dlib's MMOD network.</summary>
    Cnn,
    /// <summary>YuNet, which is faster, finds smaller faces, and gives keypoints.</summary>
    Yunet,
    /// <summary>Your <see cref="FaceRecognition.CustomFaceDetector"/>.</summary>
    Custom,
}

/// <summary>The native detector of the settings, and that of any other model once it is asked for.</summary>
internal sealed class Detectors : IDisposable
{
    internal const string CnnFile = "mmod_human_face_detector.dat";

    private const string HogWarning = "faceloc: warning: there is no HOG detector, so the CNN runs for Model.Hog. Its boxes differ, and it finds more faces";

    /// <summary>The settings that mean something for one model alone.</summary>
    private static readonly string[] OfOneModel = ["model", "weights", "threshold", "pyramid", "single_scale", "screen"];

    private static readonly string[] YunetFiles = ["yunet_n_dynamic.onnx", "yunet_s_640_640.onnx", "face_detection_yunet_2023mar.onnx"];

    private static int hasWarnedOfHog;

    private readonly Dictionary<Model, Native.Detector> built = [];
    private readonly Dictionary<string, string> settings;
    private string? directory;
    private bool disposed;

    internal Detectors(string? directory, IReadOnlyDictionary<string, string>? settings)
    {
        // Models are loaded when they are first needed, and by then the working folder may be another.
        this.directory = directory is null ? null : Path.GetFullPath(Path.Combine(".", directory));
        if (directory is not null && !Directory.Exists(this.directory))
        {
            throw new DirectoryNotFoundException($"{directory}: there is no such folder of models");
        }
        this.settings = settings?.ToDictionary(setting => setting.Key, setting => setting.Value) ?? [];
        var detector = Build(this.settings);
        First = (Model)Enum.Parse(typeof(Model), Native.FromUtf8(Native.faceloc_detector_model(detector))!, ignoreCase: true);
        built[First] = detector;
    }

    /// <summary>The model of the settings.</summary>
    internal Model First { get; }

    internal Native.Detector For(Model model)
    {
        if (model == Model.Hog)
        {
            if (Interlocked.Exchange(ref hasWarnedOfHog, 1) == 0) Console.Error.WriteLine(HogWarning);
            model = Model.Cnn;
        }
        if (model is not (Model.Cnn or Model.Yunet)) throw new NotSupportedException($"There is no model with the number {(int)model}.");
        lock (built)
        {
            if (disposed) throw new ObjectDisposedException(typeof(FaceRecognition).FullName);
            if (built.TryGetValue(model, out var detector)) return detector;
            var shared = settings.Where(setting => !OfOneModel.Contains(setting.Key)).ToDictionary(setting => setting.Key, setting => setting.Value);
            shared["model"] = model.ToString().ToLowerInvariant();
            return built[model] = Build(shared);
        }
    }

    /// <summary>Detectors that are built from here on get their weights as they do without a folder.</summary>
    internal void ForgetDirectory() => directory = null;

    private Native.Detector Build(Dictionary<string, string> settings)
    {
        var texts = new List<string>();
        if (WeightsInDirectory(settings) is { } file) texts.AddRange(["weights", file]);
        if (directory is not null) texts.AddRange(["model_dir", directory]);
        foreach (var setting in settings)
        {
            Require.NotNull(setting.Value, setting.Key);
            texts.AddRange([setting.Key, setting.Value]);
        }
        using var pins = new Pins();
        IntPtr[] pointers = [.. texts.Select(pins.Of), IntPtr.Zero];
        Native.Check(Native.faceloc_detector_new(pointers, out var detector));
        return detector;
    }

    private string? WeightsInDirectory(Dictionary<string, string> settings)
    {
        if (directory is null || settings.ContainsKey("weights")) return null;
        if (settings.TryGetValue("model", out var model) && model == "yunet")
        {
            // A folder of FaceRecognitionDotNet's models has no YuNet, which then comes as it does without a folder.
            return YunetFiles.Select(name => Path.Combine(directory, name)).FirstOrDefault(File.Exists);
        }
        var file = Path.Combine(directory, CnnFile);
        if (!File.Exists(file)) throw new FileNotFoundException($"{file}: there is no such file", file);
        return file;
    }

    public void Dispose()
    {
        lock (built)
        {
            disposed = true;
            foreach (var detector in built.Values) detector.Dispose();
        }
    }
}
