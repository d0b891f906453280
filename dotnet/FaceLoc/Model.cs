namespace FaceLoc;

/// <summary>
/// The kind of detector. The setting "model" can name any that the C library has.
/// </summary>
public enum Model
{
    /// <summary>
    /// There is no HOG detector, so the CNN runs, with one warning that its boxes differ.
    /// </summary>
    Hog,
    /// <summary>dlib's MMOD network.</summary>
    Cnn,
    /// <summary>YuNet, which is faster, finds smaller faces, and gives keypoints.</summary>
    Yunet,
    /// <summary>Your <see cref="FaceRecognition.CustomFaceDetector"/>.</summary>
    Custom,
    /// <summary>
    /// InsightFace's SCRFD, which gives keypoints. Its weights are for non-commercial research.
    /// </summary>
    Scrfd,
}
