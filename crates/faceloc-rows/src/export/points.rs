//! The kinds of points that a face in a row can have.

/// In a mirrored image, the 68 points of the jaw, brows, nose, eyes and lips come in this order.
/// Each pair is a run that counts down from its first number to its second.
const MIRRORED_RUNS_OF_68: [(usize, usize); 15] = [
    (16, 0),
    (26, 17),
    (27, 27),
    (28, 28),
    (29, 29),
    (30, 30),
    (35, 31),
    (45, 42),
    (47, 46),
    (39, 36),
    (41, 40),
    (54, 48),
    (59, 55),
    (64, 60),
    (67, 65),
];

const KEYPOINT_NAMES: [&str; 5] = [
    "right_eye",
    "left_eye",
    "nose",
    "right_mouth_corner",
    "left_mouth_corner",
];

const DLIB_5_NAMES: [&str; 5] = [
    "left_eye_outer",
    "left_eye_inner",
    "right_eye_outer",
    "right_eye_inner",
    "nose_base",
];

/// A data set gets the greatest kind that any of its faces has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PointKind {
    Dlib5,
    Dlib68,
    /// The five points that a detector gives.
    Keypoints,
}

impl PointKind {
    pub fn count(self) -> usize {
        match self {
            Self::Dlib5 | Self::Keypoints => 5,
            Self::Dlib68 => 68,
        }
    }

    /// The name of each point. Left and right are the person's, and not the viewer's.
    pub fn names(self) -> Vec<String> {
        match self {
            Self::Keypoints => KEYPOINT_NAMES.map(String::from).into(),
            Self::Dlib5 => DLIB_5_NAMES.map(String::from).into(),
            Self::Dlib68 => (0..68).map(|number| format!("point_{number}")).collect(),
        }
    }

    /// The number that each point has in a mirrored image.
    pub fn mirrored(self) -> Vec<usize> {
        match self {
            Self::Keypoints => vec![1, 0, 2, 4, 3],
            Self::Dlib5 => vec![2, 3, 0, 1, 4],
            Self::Dlib68 => MIRRORED_RUNS_OF_68
                .into_iter()
                .flat_map(|(highest, lowest)| (lowest..=highest).rev())
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mirroring_twice_gives_each_point_back() {
        for kind in [PointKind::Dlib5, PointKind::Dlib68, PointKind::Keypoints] {
            let mirrored = kind.mirrored();
            let twice: Vec<usize> = mirrored.iter().map(|&point| mirrored[point]).collect();
            assert_eq!(twice, Vec::from_iter(0..kind.count()));
            assert_eq!(kind.names().len(), kind.count());
        }
    }
}
