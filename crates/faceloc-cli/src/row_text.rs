//! The rows of `faceloc detect` as another command is given them, which may be from an editor or from PowerShell.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

/// Over a million faces with their encodings.
const MOST_BYTES: u64 = 1 << 32;

pub struct RowText {
    /// What messages call it.
    pub name: String,
    text: String,
    is_garbled: bool,
}

impl RowText {
    /// `-` is standard input.
    pub fn read(path: &Path) -> Result<Self> {
        let name = if path.as_os_str() == "-" { "standard input".into() } else { path.display().to_string() };
        let bytes = read(path).context(name.clone())?;
        let (text, is_garbled) = match encoding_rs::UTF_8.decode(&bytes) {
            (Cow::Borrowed(text), ..) if text.len() == bytes.len() => (String::from_utf8(bytes)?, false),
            (text, _, is_garbled) => (text.into_owned(), is_garbled),
        };
        Ok(Self { name, text, is_garbled })
    }

    /// Calls `visit` with each line and its row. A last line that is cut short is left out, with a warning.
    pub fn for_each<'a, T: Deserialize<'a>>(&'a self, mut visit: impl FnMut(&'a str, T) -> Result<()>) -> Result<()> {
        let Self { name, text, is_garbled } = self;
        let lines = (1..).zip(text.split_inclusive('\n')).filter(|(_, line)| !line.trim().is_empty());
        for (index, (number, line)) in lines.enumerate() {
            match serde_json::from_str(line) {
                Ok(row) => visit(line.trim_end(), row).with_context(|| format!("{name}: line {number}"))?,
                Err(error) if error.is_eof() && !line.ends_with('\n') && index > 0 => {
                    log::warn!("{name}: its last line is cut short, and is left out");
                    return Ok(());
                }
                Err(error) => {
                    bail!("{name}: line {number} is not a row of `faceloc detect --format jsonl`: {}", cause(&error))
                }
            }
        }
        ensure!(!is_garbled, "{name}: it is not UTF-8 or UTF-16 text");
        Ok(())
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let too_large = || format!("it is past the limit of {} MB", MOST_BYTES >> 20);
    let mut bytes = Vec::new();
    if path.as_os_str() == "-" {
        io::stdin().take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    } else {
        let file = File::open(path)?;
        let len = file.metadata()?.len();
        ensure!(len <= MOST_BYTES, too_large());
        bytes.try_reserve_exact(len as usize + 1).context("there is not enough memory to read it")?;
        file.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    }
    ensure!(bytes.len() as u64 <= MOST_BYTES, too_large());
    Ok(bytes)
}

/// Without serde_json's place, which counts from the start of the line or of the face.
pub fn cause(error: &serde_json::Error) -> String {
    let place = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().trim_end_matches(&place).into()
}
