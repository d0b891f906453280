using System.Runtime.InteropServices;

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
}

/// <summary>The native detector of the settings, and that of any other model once it is asked for.</summary>
internal sealed class Detectors : IDisposable
{
    /// <summary>The settings that mean something for one model alone.</summary>
    private static readonly string[] OfOneModel = ["model", "weights", "threshold", "pyramid", "single_scale", "screen"];

    private static readonly string[] YunetFiles = ["yunet_n_dynamic.onnx", "yunet_s_640_640.onnx", "face_detection_yunet_2023mar.onnx"];

    private const string HogWarning = "faceloc: warning: there is no HOG detector, so the CNN runs for Model.Hog. Its boxes differ, and it finds more faces";

    private static int hasWarnedOfHog;

    private readonly Dictionary<Model, Native.Detector> built = [];
    private readonly Dictionary<string, string> settings;
    private readonly string? directory;
    private bool disposed;

    internal Detectors(string? directory, IReadOnlyDictionary<string, string>? settings)
    {
        (this.directory, this.settings) = (directory, settings?.ToDictionary() ?? []);
        var detector = Build(this.settings);
        First = Enum.Parse<Model>(Marshal.PtrToStringUTF8(Native.faceloc_detector_model(detector))!, ignoreCase: true);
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
        if (model is not (Model.Cnn or Model.Yunet)) throw new NotSupportedException("faceloc offers only Model.Cnn and Model.Yunet.");
        lock (built)
        {
            ObjectDisposedException.ThrowIf(disposed, typeof(FaceRecognition));
            if (built.TryGetValue(model, out var detector)) return detector;
            var shared = settings.Where(setting => !OfOneModel.Contains(setting.Key)).ToDictionary();
            shared["model"] = model.ToString().ToLowerInvariant();
            return built[model] = Build(shared);
        }
    }

    private Native.Detector Build(Dictionary<string, string> settings)
    {
        var texts = new List<string>();
        if (FileInDirectory(settings.GetValueOrDefault("model")) is { } file) texts.AddRange(["weights", file]);
        if (directory is not null) texts.AddRange(["model_dir", Path.Combine(".", directory)]);
        texts.AddRange(settings.SelectMany(setting => new[] { setting.Key, setting.Value }));
        var pointers = texts.ConvertAll(Native.Whole).Select(Marshal.StringToCoTaskMemUTF8).Append(IntPtr.Zero).ToArray();
        try
        {
            Native.Check(Native.faceloc_detector_new(pointers, out var detector));
            return detector;
        }
        finally
        {
            Array.ForEach(pointers, Marshal.FreeCoTaskMem);
        }
    }

    /// <summary>A folder of FaceRecognitionDotNet's models has no YuNet, which then comes as it does without a folder.</summary>
    private string? FileInDirectory(string? model)
    {
        if (directory is null) return null;
        if (model != "yunet") return Path.Combine(directory, "mmod_human_face_detector.dat");
        return YunetFiles.Select(name => Path.Combine(directory, name)).FirstOrDefault(File.Exists);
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
