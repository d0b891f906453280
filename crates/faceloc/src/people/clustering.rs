//! Sorts faces into people.

use super::{neighbours, voting};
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
            tolerance: 0.5,
            threads: 0,
        }
    }
}

/// Sorts faces into people, and returns the number of each face's person.
///
/// A face joins the group that most of its near neighbours are in. People are numbered from 0:
/// first those with the most faces, and among equals in the order in which they appear. The result
/// is the same on every machine, and with any number of threads.
///
/// # Errors
///
/// [`Error::OutOfMemory`], if there are too many faces for this machine.
pub fn cluster(encodings: &[Encoding], options: ClusterOptions) -> Result<Vec<u32>, Error> {
    let settings = Settings {
        threads: options.threads,
        ..Settings::default()
    };
    let neighbours = neighbours::find(encodings, options.tolerance, settings.threads());
    let neighbours = neighbours.map_err(|error| {
        Error::OutOfMemory(format!(
            "there is not enough memory for so many faces: {error}"
        ))
    })?;
    Ok(voting::people(&neighbours))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_faces_are_no_people() {
        assert!(cluster(&[], ClusterOptions::default()).unwrap().is_empty());
    }

    #[test]
    fn the_person_with_the_most_faces_comes_first() {
        let faces = [0.0, 1.0, 2.0, 1.01, 2.01, 2.02].map(|value| Encoding::from([value; 128]));
        let people = cluster(&faces, ClusterOptions::default()).unwrap();
        assert_eq!(people, [2, 1, 0, 1, 0, 0]);
    }
}
