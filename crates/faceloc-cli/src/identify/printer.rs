//! Writes the rows that are wanted, in one of the three formats.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use faceloc_people::NamedRow;
use faceloc_rows::format::NameFormatter;

use crate::args::{IdentifyArgs, NameFormat};
use crate::terminal;

pub struct Printer<'a> {
    format: NameFormat,
    formatter: NameFormatter,
    /// A row is wanted if it shows all of these.
    people: &'a [OsString],
    /// A video has many rows, and is listed once.
    last_listed: Option<PathBuf>,
}

impl<'a> Printer<'a> {
    pub fn new(args: &'a IdentifyArgs) -> Self {
        Self {
            format: args.format(),
            formatter: NameFormatter {
                show_distance: args.show_distance,
                on_terminal: args.output.is_none() && io::stdout().is_terminal(),
            },
            people: &args.people,
            last_listed: None,
        }
    }

    pub fn print(&mut self, row: &NamedRow<'_>, to: &mut dyn Write) -> io::Result<()> {
        if !self.people.iter().all(|name| row.shows(name)) {
            return Ok(());
        }
        let lines = self.lines(row)?;
        terminal::write_lines(to, &lines, self.formatter.on_terminal)
    }

    /// A photo that has failed has a line only in JSON.
    fn lines(&mut self, row: &NamedRow<'_>) -> io::Result<Vec<u8>> {
        match (self.format, row.matches) {
            (NameFormat::Jsonl, _) => Ok((row.to_json()? + "\n").into()),
            (_, None) => Ok(Vec::new()),
            (NameFormat::Csv, Some(matches)) => self.formatter.lines(row.path, matches),
            (NameFormat::Paths, Some(matches)) => {
                let is_listed = self.last_listed.as_deref() == Some(row.path);
                if is_listed || matches.iter().all(Option::is_none) {
                    return Ok(Vec::new());
                }
                self.last_listed = Some(row.path.into());
                Ok(self.formatter.path_line(row.path))
            }
        }
    }
}
