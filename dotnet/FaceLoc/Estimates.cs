namespace FaceLoc;

/// <summary>What an <see cref="Extensions.GenderEstimator"/> answers.</summary>
public enum Gender
{
    /// <summary>Female.</summary>
    Female,
    /// <summary>Male.</summary>
    Male,
}

/// <summary>
/// What an <see cref="Extensions.HeadPoseEstimator"/> answers, in that estimator's unit of angle.
/// </summary>
public record HeadPose
{
    /// <summary>The pose with these angles.</summary>
    public HeadPose(double roll, double pitch, double yaw)
    {
        Roll = roll;
        Pitch = pitch;
        Yaw = yaw;
    }

    /// <summary>The tilt towards a shoulder.</summary>
    public double Roll { get; }

    /// <summary>The nod up or down.</summary>
    public double Pitch { get; }

    /// <summary>The turn to a side.</summary>
    public double Yaw { get; }
}
