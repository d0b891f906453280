//! The kinds of points that a face can have.

/// The least preferred first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Points {
    Dlib5,
    Dlib68,
    Yunet,
}

impl Points {
    pub fn count(self) -> usize {
        if self == Self::Dlib68 { 68 } else { 5 }
    }

    /// Left and right are the person's.
    pub fn names(self) -> Vec<String> {
        let names = match self {
            Self::Yunet => [
                "right_eye",
                "left_eye",
                "nose",
                "right_mouth_corner",
                "left_mouth_corner",
            ],
            Self::Dlib5 => [
                "left_eye_outer",
                "left_eye_inner",
                "right_eye_outer",
                "right_eye_inner",
                "nose_base",
            ],
            Self::Dlib68 => return (0..68).map(|number| format!("point_{number}")).collect(),
        };
        names.map(Into::into).into()
    }

    /// What each point becomes in a mirrored image.
    pub fn mirrored(self) -> Vec<usize> {
        // Of the 68: the jaw, brows, nose, eyes and lips, as runs that a mirror reverses.
        const RUNS: [(usize, usize); 15] = [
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
        match self {
            Self::Yunet => vec![1, 0, 2, 4, 3],
            Self::Dlib5 => vec![2, 3, 0, 1, 4],
            Self::Dlib68 => RUNS
                .into_iter()
                .flat_map(|(first, last)| (last..=first).rev())
                .collect(),
        }
    }
}
