namespace FaceLoc;

// Landmarks, chips and encodings. Each model is loaded by the first call that needs it.
public sealed partial class FaceRecognition
{
    /// <summary>Finds the points of each face, and sorts them by feature.</summary>
    /// <param name="faceImage">The image.</param>
    /// <param name="faceLocations">
    /// The faces. If this is null, they are found with one upsampling, and their boxes are not
    /// clipped.
    /// </param>
    /// <param name="predictorModel">
    /// 68 points, whose model is not for commercial use, or 5, or your own.
    /// </param>
    /// <param name="model">What finds the faces. The default is the model of the settings.</param>
    public IEnumerable<IDictionary<FacePart, IEnumerable<FacePoint>>> FaceLandmark(
        Image faceImage,
        IEnumerable<Location>? faceLocations = null,
        PredictorModel predictorModel = PredictorModel.Large,
        Model? model = null)
    {
        Require.Usable(faceImage);
        if (predictorModel == PredictorModel.Custom)
        {
            return Ready(CustomFaceLandmarkDetector).Detect(faceImage, KnownOrFound(faceImage, faceLocations, model));
        }
        var pointCount = Features.PointCount(predictorModel);
        using var pins = new Pins();
        var boxes = Array.ConvertAll(KnownOrFound(faceImage, faceLocations, model), pins.Of);
        var found = new System.Drawing.PointF[checked(boxes.Length * pointCount)];
        Native.Check(Native.faceloc_face_landmarks(
            detectors.Main, pins.Of(faceImage), boxes, (nuint)boxes.Length, (uint)pointCount, found));

        // The library gives whole numbers.
        var points = Array.ConvertAll(found, point => new Point((int)point.X, (int)point.Y));
        return Chunks(points, pointCount).Select(Features.Numbered).Select(Features.Of).ToArray();
    }

    /// <summary>
    /// Cuts out each face as the encoder sees it: upright, and 150 by 150 pixels.
    /// </summary>
    /// <param name="image">The image.</param>
    /// <param name="faceLocations">The faces.</param>
    /// <param name="predictorModel">The points that a face is aligned by.</param>
    /// <param name="cancellationToken">
    /// Stops the call with an <see cref="OperationCanceledException"/>.
    /// </param>
    public IEnumerable<Image> FaceChips(
        Image image,
        IEnumerable<Location> faceLocations,
        PredictorModel predictorModel = PredictorModel.Small,
        CancellationToken cancellationToken = default)
    {
        Require.Usable(image);
        var faces = Require.Items(faceLocations);
        var pointCount = AligningPointCount(predictorModel);
        return Cancellation.Run(cancellationToken, () => CutChips(image, faces, pointCount));
    }

    /// <summary>Computes the encoding of each face.</summary>
    /// <param name="image">The image.</param>
    /// <param name="knownFaceLocation">
    /// The faces. If this is null, they are found with one upsampling, and their boxes are not
    /// clipped.
    /// </param>
    /// <param name="numJitters">
    /// Above 1, an encoding is the mean of that many slightly changed copies.
    /// </param>
    /// <param name="predictorModel">The points that a face is aligned by.</param>
    /// <param name="model">What finds the faces. The default is the model of the settings.</param>
    public IEnumerable<FaceEncoding> FaceEncodings(
        Image image,
        IEnumerable<Location>? knownFaceLocation = null,
        int numJitters = 1,
        PredictorModel predictorModel = PredictorModel.Small,
        Model? model = null)
    {
        Require.Usable(image);
        var pointCount = AligningPointCount(predictorModel);
        var faces = KnownOrFound(image, knownFaceLocation, model);
        using var pins = new Pins();
        return Encode([pins.Of(image)], [faces], pointCount, numJitters)[0];
    }

    /// <summary>
    /// Computes the encodings of the faces in several images. This is faster than a call for each
    /// image, and gives the same numbers.
    /// </summary>
    /// <param name="images">The images, which are all held in memory during the call.</param>
    /// <param name="knownFaceLocations">A list of faces for each image.</param>
    /// <param name="numJitters">
    /// Above 1, an encoding is the mean of that many slightly changed copies.
    /// </param>
    /// <param name="predictorModel">The points that a face is aligned by.</param>
    /// <param name="cancellationToken">
    /// Stops the call with an <see cref="OperationCanceledException"/>.
    /// </param>
    public IEnumerable<FaceEncoding[]> BatchFaceEncodings(
        IEnumerable<Image> images,
        IEnumerable<IEnumerable<Location>> knownFaceLocations,
        int numJitters = 1,
        PredictorModel predictorModel = PredictorModel.Small,
        CancellationToken cancellationToken = default)
    {
        Require.NotNull(images);
        var pointCount = AligningPointCount(predictorModel);
        var faces = Array.ConvertAll(
            Require.Items(knownFaceLocations), list => Require.Items(list, nameof(knownFaceLocations)));
        using var pins = new Pins();
        var pixels = Lasting(images).Select(pins.Of).ToArray();
        if (pixels.Length != faces.Length)
        {
            var message = $"There are {pixels.Length} images, and {faces.Length} lists of locations.";
            throw new ArgumentException(message, nameof(knownFaceLocations));
        }
        return Cancellation.Run(cancellationToken, () => Encode(pixels, faces, pointCount, numJitters));
    }

    private Image[] CutChips(Image image, Location[] faces, uint pointCount)
    {
        using var pins = new Pins();
        var boxes = Array.ConvertAll(faces, pins.Of);
        var chips = new IntPtr[boxes.Length];
        try
        {
            Native.Check(Native.faceloc_face_chips(
                detectors.Main, pins.Of(image), boxes, (nuint)boxes.Length, pointCount, chips));
            return Array.ConvertAll(chips, Image.CopyOfNative);
        }
        finally
        {
            foreach (var chip in chips) Native.faceloc_image_free(chip);
        }
    }

    private FaceEncoding[][] Encode(Native.Pixels[] images, Location[][] faces, uint pointCount, int numJitters)
    {
        using var pins = new Pins();
        var boxes = faces.SelectMany(inImage => inImage).Select(pins.Of).ToArray();
        var boxCounts = Array.ConvertAll(faces, inImage => (nuint)inImage.Length);
        var jitters = (uint)Math.Max(numJitters, 1);
        var found = new float[checked(boxes.Length * FaceEncoding.Length)];
        Native.Check(Native.faceloc_batch_face_encodings(
            detectors.Main, images, boxCounts, (nuint)images.Length, boxes, pointCount, jitters, found));

        var numbers = Array.ConvertAll(found, number => (double)number);
        var inOrder = new Queue<double[]>(Chunks(numbers, FaceEncoding.Length));
        return Array.ConvertAll(faces, inImage => Array.ConvertAll(inImage, _ => new FaceEncoding(inOrder.Dequeue())));
    }

    private static uint AligningPointCount(PredictorModel predictorModel)
    {
        if (predictorModel == PredictorModel.Custom)
        {
            throw new NotSupportedException("A face is aligned by dlib's 5 or 68 points alone.");
        }
        return (uint)Features.PointCount(predictorModel);
    }

    private Location[] KnownOrFound(Image image, IEnumerable<Location>? locations, Model? model) =>
        locations is null ? UnclippedLocations(image, model) : Require.Items(locations);

    private static IEnumerable<T[]> Chunks<T>(T[] items, int length)
    {
        for (var start = 0; start < items.Length; start += length)
        {
            var chunk = new T[length];
            Array.Copy(items, start, chunk, 0, length);
            yield return chunk;
        }
    }
}
