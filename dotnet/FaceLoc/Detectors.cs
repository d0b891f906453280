namespace FaceLoc;

/// <summary>
/// The native detectors of one <see cref="FaceRecognition"/>: the one that its settings describe,
/// and one for each other model that a call has asked for.
/// </summary>
internal sealed class Detectors : IDisposable
{
    /// <summary>The detector's file in a folder of FaceRecognitionDotNet's models.</summary>
    internal const string CnnFile = "mmod_human_face_detector.dat";

    private const string HogWarning =
        "faceloc: warning: there is no HOG detector, so the CNN runs for Model.Hog. " +
        "Its boxes differ, and it finds more faces";

    /// <summary>
    /// These settings are meant for one model, so the detector of another does not get them.
    /// </summary>
    private static readonly string[] ModelSettings =
        ["model", "weights", "threshold", "pyramid", "single_scale", "screen", "det_size"];

    /// <summary>
    /// The files that a folder may have for a model, of which the first that exists is used. A
    /// model needs no entry here: without one, the C library looks for its default weights in the
    /// folder.
    /// </summary>
    private static readonly Dictionary<string, string[]> OptionalFiles = new()
    {
        ["yunet"] = ["yunet_n_dynamic.onnx", "yunet_s_640_640.onnx", "face_detection_yunet_2023mar.onnx"],
    };

    private static int hasWarnedOfHog;

    /// <summary>
    /// The detectors that have been built, by the C library's name for their model.
    /// </summary>
    private readonly Dictionary<string, Native.Detector> built = [];
    private readonly Dictionary<string, string> settings;
    private readonly string mainModel;
    private string? directory;
    private bool disposed;

    internal Detectors(string? directory, IReadOnlyDictionary<string, string>? settings)
    {
        // Models are loaded when they are first needed, and by then the working folder may be
        // another.
        this.directory = directory is null ? null : Path.GetFullPath(Path.Combine(".", directory));
        if (directory is not null && !Directory.Exists(this.directory))
        {
            throw new DirectoryNotFoundException($"{directory}: there is no such folder of models");
        }
        this.settings = settings?.ToDictionary(setting => setting.Key, setting => setting.Value) ?? [];
        var detector = Build(this.settings);
        mainModel = Native.FromUtf8(Native.faceloc_detector_model(detector))!;
        Encoder = Native.FromUtf8(Native.faceloc_detector_encoder(detector));
        built[mainModel] = detector;
    }

    /// <summary>The id of the encoder that they all have, or null.</summary>
    internal string? Encoder { get; }

    /// <summary>
    /// The detector of the settings, which also holds the models for landmarks and encodings.
    /// </summary>
    internal Native.Detector Main => Named(mainModel);

    /// <summary>The detector of a model, or for null that of the settings.</summary>
    internal Native.Detector For(Model? model) => model is { } given ? Named(NameOf(given)) : Main;

    /// <summary>
    /// Makes the detectors that are built later get their weights as if there were no folder.
    /// </summary>
    internal void ForgetDirectory() => directory = null;

    public void Dispose()
    {
        lock (built)
        {
            disposed = true;
            foreach (var detector in built.Values) detector.Dispose();
        }
    }

    /// <summary>The C library's name for a model.</summary>
    private static string NameOf(Model model)
    {
        if (model == Model.Hog)
        {
            if (Interlocked.Exchange(ref hasWarnedOfHog, 1) == 0) Console.Error.WriteLine(HogWarning);
            return NameOf(Model.Cnn);
        }
        if (model == Model.Custom || !Enum.IsDefined(typeof(Model), model))
        {
            throw new NotSupportedException($"There is no model with the number {(int)model}.");
        }
        return model.ToString().ToLowerInvariant();
    }

    /// <summary>
    /// The model that settings without weights mean. An embedding needs keypoints.
    /// </summary>
    private static string ModelOf(Dictionary<string, string> settings)
    {
        if (settings.TryGetValue("model", out var model) && model is not null) return model;
        var hasEmbeddings = settings.TryGetValue("encoder", out var encoder) && encoder != "dlib";
        return NameOf(hasEmbeddings ? Model.Yunet : Model.Cnn);
    }

    private Native.Detector Named(string model)
    {
        lock (built)
        {
            if (disposed) throw new ObjectDisposedException(typeof(FaceRecognition).FullName);
            if (built.TryGetValue(model, out var detector)) return detector;

            var shared = new Dictionary<string, string>(settings);
            foreach (var name in ModelSettings) shared.Remove(name);
            shared["model"] = model;
            detector = Build(shared);
            built[model] = detector;
            return detector;
        }
    }

    private Native.Detector Build(Dictionary<string, string> settings)
    {
        var namesAndValues = new List<string>();
        if (WeightsInDirectory(settings) is { } file) namesAndValues.AddRange(["weights", file]);
        if (directory is not null) namesAndValues.AddRange(["model_dir", directory]);
        foreach (var setting in settings)
        {
            Require.NotNull(setting.Value, setting.Key);
            namesAndValues.AddRange([setting.Key, setting.Value]);
        }
        using var pins = new Pins();
        IntPtr[] pointers = [.. namesAndValues.Select(pins.Of), IntPtr.Zero];
        Native.Check(Native.faceloc_detector_new(pointers, out var detector));
        return detector;
    }

    /// <summary>
    /// The detector's file in the folder, or null to let the C library find the weights.
    /// </summary>
    private string? WeightsInDirectory(Dictionary<string, string> settings)
    {
        if (directory is null || settings.ContainsKey("weights")) return null;
        // A folder of FaceRecognitionDotNet's models has to have the CNN, and need not have any
        // other.
        var model = ModelOf(settings);
        if (model != NameOf(Model.Cnn))
        {
            if (!OptionalFiles.TryGetValue(model, out var names)) return null;
            return names.Select(name => Path.Combine(directory, name)).FirstOrDefault(File.Exists);
        }
        var file = Path.Combine(directory, CnnFile);
        if (!File.Exists(file)) throw new FileNotFoundException($"{file}: there is no such file", file);
        return file;
    }
}
