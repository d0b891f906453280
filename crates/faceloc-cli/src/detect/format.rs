//! The format that the flags and the output's name mean.

use std::path::Path;

use anyhow::{Result, ensure};
use faceloc_formats::has_image_ending;
use faceloc_rows::format::Format;
use faceloc_video::is_video;

use crate::args::DetectArgs;

/// Endings that promise something that faceloc does not write.
const OTHER_FORMATS: &str = "\
    parquet parq pq arrow arrows ipc feather orc avro lance h5 hdf hdf5 nc mat npy npz pkl pickle \
    pt tfrecord safetensors rds rdata dta sav db db3 sqlite sqlite3 duckdb sql mdb accdb dbf xls \
    xlsx xlsm xlsb ods numbers tsv tab psv xml xmp html htm yaml yml toml ini plist json5 geojson \
    bson cbor msgpack pb proto coco yolo voc md rst tex pdf doc docx odt rtf svg gz bz2 xz zst \
    zstd lz4 br zip 7z rar tar tgz mp4 mov mkv avi webm";

/// Chooses the format, and refuses one that cannot hold what the other flags ask for.
pub fn choose(args: &DetectArgs) -> Result<Format> {
    let format = match args.format {
        Some(format) => format.into(),
        None => default_format(args),
    };
    if format != Format::Jsonl {
        ensure!(
            !args.resumes(),
            "{} needs --format jsonl, which also has rows for images without faces",
            if args.update { "--update" } else { "--resume" }
        );
        ensure!(
            args.encoder.is_none(),
            "--encoder needs --format jsonl, since no other format holds embeddings"
        );
        ensure!(
            !describes_faces(args),
            "--landmarks and --encodings need --format jsonl"
        );
    }
    Ok(format)
}

/// Whether the arguments show that some of the rows may be a video's.
pub fn may_have_videos(args: &DetectArgs) -> bool {
    args.video || args.live || args.paths.iter().any(|path| is_video(path))
}

fn is_meant_for_videos(args: &DetectArgs) -> bool {
    let names_only_videos =
        || !args.paths.is_empty() && args.paths.iter().all(|path| is_video(path));
    args.video || args.live || names_only_videos()
}

fn describes_faces(args: &DetectArgs) -> bool {
    args.landmarks.is_some() || args.encodings || args.encoder.is_some()
}

fn default_format(args: &DetectArgs) -> Format {
    match args.output.as_deref().map(ending_of).as_deref() {
        Some("csv") => Format::Csv,
        Some("jsonl" | "json") => Format::Jsonl,
        _ if args.resumes() || describes_faces(args) || is_meant_for_videos(args) => Format::Jsonl,
        _ => Format::Plain,
    }
}

fn ending_of(path: &Path) -> String {
    let ending = path.extension().unwrap_or_default();
    ending.to_string_lossy().to_ascii_lowercase()
}

/// Warns if the ending of the output promises another format than it will hold.
pub fn warn_of_misleading_name(output: &Path, format: Format) {
    let ending = ending_of(output);
    let misleads = if ending == "ndjson" {
        format != Format::Jsonl
    } else {
        OTHER_FORMATS.split(' ').any(|other| other == ending) || has_image_ending(output)
    };
    if !misleads {
        return;
    }
    let written = match format {
        Format::Plain => "plain text",
        Format::Csv => "CSV",
        Format::Jsonl => "JSON Lines",
    };
    log::warn!(
        "{} will hold {written}, not {ending}; --format offers plain, csv and jsonl",
        output.display()
    );
}
