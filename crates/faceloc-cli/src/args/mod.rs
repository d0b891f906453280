//! The command line, and the libraries' options that it stands for.
//!
//! The doc comments on commands, flags and their values are the text of `--help`.

mod blur;
mod commands;
mod detect;
mod identify;
mod rows;
mod serve;
mod shared;
mod tools;
mod values;
mod wildcards;
mod words;

pub use blur::BlurArgs;
pub use commands::{Cli, Command};
pub use detect::DetectArgs;
pub use identify::{IdentifyArgs, NameFormat};
pub use rows::{ClusterArgs, ExportArgs, Labels};
pub use serve::ServeArgs;
pub use shared::ModelArgs;
pub use tools::{BenchArgs, DoctorArgs, ModelsCommand, Source};
pub use words::{join_show_distance, suggest_detect};
