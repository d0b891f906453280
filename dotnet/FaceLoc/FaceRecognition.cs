using System.Runtime.CompilerServices;
using System.Text;

namespace FaceLoc;

/// <summary>A model on a device. Any number of threads may use one at once.</summary>
public sealed partial class FaceRecognition : DisposableObject
{
    private static Encoding internalEncoding = Encoding.UTF8;

    private readonly Detectors detectors;

    private FaceRecognition(Detectors detectors) => this.detectors = detectors;

    /// <summary>
    /// FaceRecognitionDotNet's programs set this so that dlib can open paths beyond ASCII. FaceLoc
    /// opens any path, whatever this is.
    /// </summary>
    public static Encoding InternalEncoding
    {
        get => internalEncoding;
        set => internalEncoding = value ?? Encoding.UTF8;
    }

    /// <summary>The version of the C library that is loaded, such as "0.2.0".</summary>
    public static string Version => Native.FromUtf8(Native.faceloc_version())!;

    /// <summary>
    /// What the detector runs on, with a line for each faster backend that it cannot use.
    /// </summary>
    public string Backend
    {
        get
        {
            var length = Native.faceloc_detector_backend(detectors.Main, [], 0);
            var text = new byte[length + 1];
            Native.faceloc_detector_backend(detectors.Main, text, (nuint)text.Length);
            return Encoding.UTF8.GetString(text).TrimEnd('\0');
        }
    }

    /// <summary>Loads the weights, and chooses and tests the kernels.</summary>
    /// <param name="directory">
    /// A folder with the models' files under their published names. Without one, each is downloaded
    /// once.
    /// </param>
    /// <param name="settings">
    /// Names and values that faceloc.h lists, such as model, encoder, device and threshold.
    /// </param>
    /// <exception cref="DirectoryNotFoundException">There is no such folder.</exception>
    /// <exception cref="FileNotFoundException">The folder lacks the detector's file.</exception>
    // The priority makes Create(null) mean "no folder", and not "no ModelParameter".
    [OverloadResolutionPriority(1)]
    public static FaceRecognition Create(
        string? directory = null, IReadOnlyDictionary<string, string>? settings = null) =>
        new(new Detectors(directory, settings));

    /// <summary>
    /// Loads all four models from memory. They pass through a temporary folder, which is gone when
    /// this returns.
    /// </summary>
    public static FaceRecognition Create(ModelParameter parameter)
    {
        Require.NotNull(parameter);
        var folder = Directory.CreateDirectory(Path.Combine(Path.GetTempPath(), $"faceloc-{Guid.NewGuid():N}"));
        FaceRecognition? recognition = null;
        try
        {
            parameter.WriteTo(folder.FullName);
            recognition = Create(folder.FullName, parameter.Settings);
            recognition.LoadAllModels();
            recognition.detectors.ForgetDirectory();
            return recognition;
        }
        catch
        {
            recognition?.Dispose();
            throw;
        }
        finally
        {
            folder.Delete(recursive: true);
        }
    }

    /// <summary>
    /// Each model is loaded by the first call that needs it, so this makes one such call for each.
    /// </summary>
    private void LoadAllModels()
    {
        using var pixel = LoadImage(new byte[1], 1, 1, 1, Mode.Greyscale);
        Location[] box = [new(0, 0, 1, 1)];
        detectors.For(Model.Cnn);
        FaceEncodings(pixel, box);
        FaceLandmark(pixel, box, PredictorModel.Large);
    }

    /// <inheritdoc/>
    protected override void DisposeUnmanaged() => detectors.Dispose();
}
