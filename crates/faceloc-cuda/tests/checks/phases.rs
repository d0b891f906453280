//! Checks that a lone frame, whose first layers start before all of it is there, gives the same
//! bits as in a batch.

use faceloc_tensor::testing::{Case, FORMATS};
use faceloc_tensor::{Graph, Job, Program, RunOptions};

use super::frames::Noise;
use super::notes;
use super::subject::{Subject, listed};

const ALL: RunOptions<'_> = RunOptions::above(f32::MIN);

/// The number of launches in the early phase that a note tells of.
fn early_launches(note: &str) -> Option<usize> {
    let (count, _) = note.split_once(" launches need only the first ")?;
    count.parse().ok()
}

impl Subject {
    /// At least so many launches have to start early. Two images take turns for some `rounds`, so
    /// a launch that starts too soon reads the rows of the wrong one.
    pub fn runs_frames_in_phases(
        self,
        graph: &Graph,
        case: &Case,
        least_early: usize,
        rounds: usize,
    ) {
        let in_rgb = case.job();
        let noise = Noise::new(in_rgb.pixels.size(), FORMATS[5], true);
        let in_nv12 = Job {
            pixels: noise.pixels(),
            ..in_rgb
        };
        let jobs = [in_rgb, in_nv12];
        let in_a_batch = self.open(graph, None).unwrap().run(&jobs, ALL).unwrap();

        let program = self.open(graph, None).unwrap();
        let ((), notes) = notes::during(|| {
            for round in 0..rounds {
                for (&job, expected) in jobs.iter().zip(&in_a_batch) {
                    let cells = program.run(&[job], ALL).unwrap();
                    assert!(
                        listed(&cells[0]) == listed(expected),
                        "{self:?}: round {round}"
                    );
                }
            }
        });
        let early = notes.iter().find_map(|note| early_launches(note));
        assert!(early >= Some(least_early), "{self:?}: {notes:?}");
    }
}
