//! Drives the search over a run's inputs.
//!
//! Files go through the library's pipeline: `steps` is its source, and `work` is what its workers
//! do. A live stream and a piped image need no pipeline. All of them search an image by `searcher`.

mod postponed;
mod run;
mod scanner;
mod searcher;
mod steps;
mod streams;
mod work;

pub use postponed::PostponedPhoto;
pub use scanner::Scanner;
