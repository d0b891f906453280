//! The rows of `faceloc detect` as another command is given them, which may be from an editor or from PowerShell.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;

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
        let name = if path.as_os_str() == "-" {
            "standard input".into()
        } else {
            path.display().to_string()
        };
        let bytes = read(path).context(name.clone())?;
        let (text, is_garbled) = match encoding_rs::UTF_8.decode(&bytes) {
            (Cow::Borrowed(text), ..) if text.len() == bytes.len() => {
                (String::from_utf8(bytes)?, false)
            }
            (text, _, is_garbled) => (text.into_owned(), is_garbled),
        };
        Ok(Self {
            name,
            text,
            is_garbled,
        })
    }

    /// Calls `visit` with each line and its row. A last line that is cut short is left out, with a warning.
    pub fn for_each<'a, T: Deserialize<'a>>(
        &'a self,
        mut visit: impl FnMut(&'a str, T) -> Result<()>,
    ) -> Result<()> {
        let Self {
            name,
            text,
            is_garbled,
        } = self;
        let lines = (1..)
            .zip(lines_of(text))
            .filter(|(_, line)| !line.trim().is_empty());
        for (index, (number, line)) in lines.enumerate() {
            match serde_json::from_str(line) {
                Ok(row) => {
                    visit(line.trim_end(), row).with_context(|| format!("{name}: line {number}"))?
                }
                Err(_)
                    if index > 0
                        && !line.ends_with(['\n', '\r'])
                        && is_cut_short(line.as_bytes()) =>
                {
                    log::warn!("{name}: its last line is cut short, and is left out");
                    return Ok(());
                }
                Err(error) => {
                    bail!(
                        "{name}: line {number} is not a row of `faceloc detect --format jsonl`: {}",
                        cause(&error)
                    )
                }
            }
        }
        ensure!(!is_garbled, "{name}: it is not UTF-8 or UTF-16 text");
        Ok(())
    }
}

/// Each line with its end, which is a line feed, a carriage return, or both.
fn lines_of(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let end = match memchr::memchr2(b'\n', b'\r', rest.as_bytes()) {
            Some(at) if rest[at..].starts_with("\r\n") => at + 2,
            Some(at) => at + 1,
            None => rest.len(),
        };
        let line;
        (line, rest) = rest.split_at(end);
        (!line.is_empty()).then_some(line)
    })
}

/// Whether a file's last line is the start of a row and no more, as a kill or a full disk leaves it. After a power cut
/// some of its bytes can be zeros.
pub fn is_cut_short(line: &[u8]) -> bool {
    if line.contains(&0) {
        return line
            .iter()
            .zip(b"{\"path\":")
            .all(|(&byte, &expected)| byte == expected || byte == 0);
    }
    let ends_early =
        |text: &[u8]| serde_json::from_slice::<IgnoredAny>(text).is_err_and(|error| error.is_eof());
    // A number that is cut after its sign or its point is an error of another kind, until a digit follows.
    line.starts_with(b"{") && (ends_early(line) || ends_early(&[line, b"0"].concat()))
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
        bytes
            .try_reserve_exact(len as usize + 1)
            .context("there is not enough memory to read it")?;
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
