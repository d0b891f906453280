//! Sorts faces into people.

use super::sorting::Sorter;
use super::tiles::BLOCK_SIZE;
use super::workers::Workers;
use super::{groups, voting};
use crate::comparison::Comparison;
use crate::embedding::Embedding;
use crate::encoder_id::EncoderId;
use crate::encoding::Encoding;
use crate::error::Error;
use crate::settings::Settings;

/// How [`cluster`] works.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ClusterOptions {
    /// The greatest distance at which two faces are neighbours. A lower one splits people more, and
    /// mixes them less. The default is 0.5.
    pub tolerance: f32,
    /// The most threads to use. The default, 0, is one for each core.
    pub threads: usize,
}

impl Default for ClusterOptions {
    fn default() -> Self {
        Self {
            tolerance: Comparison::OF_ENCODINGS.grouping_tolerance,
            threads: 0,
        }
    }
}

impl ClusterOptions {
    /// The default options for the embeddings of an encoder.
    pub fn for_encoder(encoder: &EncoderId) -> Self {
        Self {
            tolerance: encoder.grouping_tolerance(),
            ..Self::default()
        }
    }
}

/// Sorts faces into people, and returns the number of each face's person.
///
/// A face joins the group that most of its near neighbours are in. People are numbered from 0:
/// first those with the most faces, and among equals in the order in which they appear. The result
/// is the same on every run, and with any number of threads.
///
/// # Errors
///
/// [`Error::OutOfMemory`], if there are too many faces for this machine.
pub fn cluster(encodings: &[Encoding], options: ClusterOptions) -> Result<Vec<u32>, Error> {
    let faces = encodings.iter().map(|face| face.values().as_slice());
    group(faces, Comparison::OF_ENCODINGS, options)
}

/// Sorts faces into people by their embeddings, as [`cluster`] does by encodings. Start from
/// [`ClusterOptions::for_encoder`].
///
/// # Errors
///
/// [`Error::InvalidInput`], if the embeddings are not all from one encoder, and
/// [`Error::OutOfMemory`], if there are too many for this machine.
pub fn cluster_embeddings(
    embeddings: &[Embedding],
    options: ClusterOptions,
) -> Result<Vec<u32>, Error> {
    for embedding in embeddings {
        embeddings[0].check_comparable(embedding)?;
    }
    let faces = embeddings.iter().map(Embedding::values);
    group(faces, Comparison::OF_EMBEDDINGS, options)
}

fn group<'a>(
    faces: impl Iterator<Item = &'a [f32]>,
    comparison: Comparison,
    options: ClusterOptions,
) -> Result<Vec<u32>, Error> {
    let faces: Vec<&[f32]> = faces.collect();
    let settings = Settings {
        threads: options.threads,
        ..Settings::default()
    };
    let threads = settings.threads().min(faces.len().div_ceil(BLOCK_SIZE));
    let sorter = Sorter::new(comparison, options.tolerance);
    let groups = sorter.group(&faces, &mut Workers::new(threads, &mut |_| {}))?;
    Ok(voting::numbered_by_size(&groups::labels_of(&groups)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_faces_are_no_people() {
        assert!(cluster(&[], ClusterOptions::default()).unwrap().is_empty());
    }

    #[test]
    fn embeddings_are_grouped_by_their_cosine_and_only_within_one_encoder() {
        let at_angle = |id: &str, degrees: f32| {
            let (sin, cos) = degrees.to_radians().sin_cos();
            Embedding::new(id.parse().unwrap(), &[cos, sin, 0.0]).unwrap()
        };
        // The default tolerance of 0.5 is an angle of 60 degrees.
        let mut faces = [0.0, 59.0, 120.0].map(|degrees| at_angle("a:0123456789abcdef", degrees));
        let options = ClusterOptions::default();
        assert_eq!(cluster_embeddings(&faces, options).unwrap(), [0, 0, 1]);
        faces[2] = at_angle("a:fedcba9876543210", 120.0);
        assert!(cluster_embeddings(&faces, options).is_err());
    }

    #[test]
    fn the_person_with_the_most_faces_comes_first() {
        let faces = [0.0, 1.0, 2.0, 1.01, 2.01, 2.02].map(|value| Encoding::from([value; 128]));
        let people = cluster(&faces, ClusterOptions::default()).unwrap();
        assert_eq!(people, [2, 1, 0, 1, 0, 0]);
    }
}
