//! How the numbers that an encoder gives two faces are compared.

/// The number of known faces that a tolerance for naming is meant for.
const USUAL_KNOWN_FACES: f64 = 60.0;

/// Fewer known faces than this do not loosen the tolerance any further.
const FEWEST_KNOWN_FACES: f64 = 28.0;

/// A measure of how far apart two faces are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// The length of the difference.
    Euclidean,
    /// 1 − cosine, for vectors of length 1.
    Cosine,
}

impl Metric {
    /// The distance between two faces, summed in f64 as face_recognition sums it.
    pub fn distance(self, first: &[f32], second: &[f32]) -> f64 {
        let mut squares = 0.0;
        for (&ours, &theirs) in first.iter().zip(second) {
            let difference = f64::from(ours) - f64::from(theirs);
            squares += difference * difference;
        }
        match self {
            Self::Euclidean => squares.sqrt(),
            // Unlike 1 minus a dot product, this is never negative, and is 0 for equal faces.
            Self::Cosine => squares / 2.0,
        }
    }

    /// The Euclidean distance between two faces that are `distance` apart by this metric.
    pub(crate) fn as_euclidean(self, distance: f32) -> f32 {
        match self {
            Self::Euclidean => distance,
            Self::Cosine => (2.0 * distance).sqrt(),
        }
    }
}

/// An encoder's metric, and the distances within which it takes two faces for one person.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Comparison {
    /// How distances are measured.
    pub metric: Metric,
    /// The default for giving a face a known person's name, among 60 known faces.
    pub naming_tolerance: f64,
    /// Lowering that tolerance by this much halves the strangers who are named. It is 0 where the
    /// tolerance is to be the same for any number of known faces.
    halving_step: f64,
    /// A face that was given a person's name earlier keeps it within this distance.
    pub keeping_tolerance: f64,
    /// The default for taking two faces as neighbours, when faces are sorted into people.
    pub grouping_tolerance: f32,
    /// Two good photos of one person from the front are hardly ever further apart than this.
    strangers_beyond: f64,
    /// The same, where one of the photos is in profile or a little blurred.
    hard_strangers_beyond: f64,
    /// Whether the encoder can tell people apart in profile.
    pub knows_profiles: bool,
}

impl Comparison {
    /// For dlib's encodings. The tolerance for naming is face_recognition's.
    pub const OF_ENCODINGS: Self = Self {
        metric: Metric::Euclidean,
        naming_tolerance: 0.6,
        halving_step: 0.0,
        keeping_tolerance: 0.6,
        grouping_tolerance: 0.5,
        strangers_beyond: 0.66,
        hard_strangers_beyond: 0.85,
        knows_profiles: false,
    };

    /// For the embeddings of an ONNX encoder. The tolerances were measured with SFace.
    pub const OF_EMBEDDINGS: Self = Self {
        metric: Metric::Cosine,
        naming_tolerance: 0.55,
        halving_step: 0.023,
        keeping_tolerance: 0.7,
        grouping_tolerance: 0.55,
        strangers_beyond: 0.75,
        hard_strangers_beyond: 0.85,
        knows_profiles: true,
    };

    /// For embeddings of faces that are aligned by dlib's landmarks, with which all faces come out
    /// a little nearer to each other.
    pub const OF_EMBEDDINGS_BY_LANDMARKS: Self = Self {
        naming_tolerance: 0.535,
        ..Self::OF_EMBEDDINGS
    };

    /// The tolerance for naming among so many known faces.
    ///
    /// Each known face is one more chance for a stranger to match. So the tolerance falls as they
    /// grow in number, which keeps the share of strangers who are named about the same.
    pub fn naming_tolerance_among(&self, known_faces: usize) -> f64 {
        let known_faces = (known_faces as f64).max(FEWEST_KNOWN_FACES);
        let doublings = (known_faces / USUAL_KNOWN_FACES).log2();
        self.naming_tolerance - self.halving_step * doublings
    }

    /// The distance beyond which a face is surely not that of a person who has so many known faces.
    /// With more of them, one is always nearer to the person's own.
    pub fn stranger_distance(&self, known_faces: usize, is_hard_to_know: bool) -> f64 {
        let for_one = if is_hard_to_know {
            self.hard_strangers_beyond
        } else {
            self.strangers_beyond
        };
        let doublings = (known_faces.max(1) as f64).log2();
        (for_one - self.halving_step * doublings).max(self.naming_tolerance)
    }
}

/// The Euclidean distance in f32, which is the same on every machine.
pub fn euclidean(first: &[f32], second: &[f32]) -> f32 {
    // There are eight sums, so that they can be the lanes of a vector.
    let mut sums = [0.0; 8];
    let (our_parts, our_rest) = first.as_chunks::<8>();
    let (their_parts, their_rest) = second.as_chunks::<8>();
    for (ours, theirs) in our_parts.iter().zip(their_parts) {
        for lane in 0..8 {
            sums[lane] += (ours[lane] - theirs[lane]).powi(2);
        }
    }
    for (sum, (ours, theirs)) in sums.iter_mut().zip(our_rest.iter().zip(their_rest)) {
        *sum += (ours - theirs).powi(2);
    }
    sums.iter().sum::<f32>().sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_known_faces_tighten_the_tolerance_of_embeddings_alone() {
        let in_thousandths = |comparison: Comparison| {
            let counts = [0, 28, 60, 100, 1000];
            counts.map(|faces| (1e3 * comparison.naming_tolerance_among(faces)).round() as u32)
        };
        assert_eq!(
            in_thousandths(Comparison::OF_EMBEDDINGS),
            [575, 575, 550, 533, 457]
        );
        assert_eq!(in_thousandths(Comparison::OF_ENCODINGS), [600; 5]);
    }
}
