//! The format that the flags and the output's name mean.

use std::path::Path;

use anyhow::{Result, ensure};
use faceloc_formats::has_image_ending;

use crate::args::{DetectArgs, Format};
use faceloc_video::is_video;

/// Endings that promise something that faceloc does not write.
const OTHER_FORMATS: &str = "\
    parquet parq pq arrow arrows ipc feather orc avro lance h5 hdf hdf5 nc mat npy npz pkl pickle pt tfrecord \
    safetensors rds rdata dta sav db db3 sqlite sqlite3 duckdb sql mdb accdb dbf xls xlsx xlsm xlsb ods numbers tsv tab \
    psv xml xmp html htm yaml yml toml ini plist json5 geojson bson cbor msgpack pb proto coco yolo voc md rst tex pdf \
    doc docx odt rtf svg gz bz2 xz zst zstd lz4 br zip 7z rar tar tgz mp4 mov mkv avi webm";

pub fn choose(args: &DetectArgs) -> Result<Format> {
    let ending = args
        .output
        .as_deref()
        .and_then(Path::extension)
        .unwrap_or_default();
    let ending = ending.to_string_lossy().to_ascii_lowercase();
    let describes_faces = args.landmarks.is_some() || args.encodings;
    let is_for_videos = args.video
        || args.live
        || (!args.paths.is_empty() && args.paths.iter().all(|path| is_video(path)));
    let format = args.format.unwrap_or(match &*ending {
        "csv" => Format::Csv,
        "jsonl" | "json" => Format::Jsonl,
        _ if args.resumes() || describes_faces || is_for_videos => Format::Jsonl,
        _ => Format::Plain,
    });
    ensure!(
        !args.resumes() || format == Format::Jsonl,
        "{} needs --format jsonl, which also has rows for images without faces",
        if args.update { "--update" } else { "--resume" }
    );
    ensure!(
        !describes_faces || format == Format::Jsonl,
        "--landmarks and --encodings need --format jsonl"
    );

    let misleads = |path: &&Path| match &*ending {
        "ndjson" => format != Format::Jsonl,
        _ => OTHER_FORMATS.split(' ').any(|other| other == ending) || has_image_ending(path),
    };
    if let Some(path) = args.output.as_deref().filter(misleads) {
        let written = match format {
            Format::Plain => "plain text",
            Format::Csv => "CSV",
            Format::Jsonl => "JSON Lines",
        };
        log::warn!(
            "{} will hold {written}, not {ending}; --format offers plain, csv and jsonl",
            path.display()
        );
    }
    Ok(format)
}
