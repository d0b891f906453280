//! Where rows go.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use faceloc_rows::Row;
use faceloc_rows::format::RowFormatter;
use faceloc_rows::store::{EarlierRows, OpenMode, RowStore, StoreOptions};
use faceloc_saving::paths;

use crate::terminal::{self, CANNOT_WRITE_RESULTS};

pub enum Output<'a> {
    Stream(RowStream),
    File(RowStore<'a>),
}

impl<'a> Output<'a> {
    /// Opens `path`, or without one standard output.
    pub fn open(path: Option<&Path>, options: StoreOptions<'a>) -> Result<Self> {
        let Some(path) = path else {
            let failure = CANNOT_WRITE_RESULTS.into();
            return RowStream::start(io::stdout(), options.formatter, failure).map(Self::Stream);
        };
        if !paths::is_special(path) {
            return Ok(Self::File(RowStore::open(path, options)?));
        }
        let name = path.display();
        ensure!(
            matches!(options.mode, OpenMode::New | OpenMode::Overwrite),
            "{name}: only an ordinary file can be resumed"
        );
        let device = File::options().write(true).open(path);
        let device = device.with_context(|| name.to_string())?;
        let failure = format!("cannot write to {name}");
        RowStream::start(device, options.formatter, failure).map(Self::Stream)
    }

    pub fn is_ordinary_file(&self) -> bool {
        matches!(self, Self::File(_))
    }

    pub fn earlier_rows(&self) -> EarlierRows {
        match self {
            Self::Stream(_) => EarlierRows::default(),
            Self::File(store) => store.earlier_rows(),
        }
    }

    pub fn write(&mut self, row: &Row) -> Result<()> {
        match self {
            Self::Stream(stream) => stream.write(&stream.formatter.lines(row)?),
            Self::File(store) => Ok(store.write(row)?),
        }
    }

    /// Ends a run that has been through all its inputs.
    pub fn finish(self) -> Result<()> {
        match self {
            Self::Stream(_) => Ok(()),
            Self::File(store) => Ok(store.finish()?),
        }
    }
}

/// Standard output, a terminal, a pipe or another device.
pub struct RowStream {
    to: Box<dyn Write>,
    formatter: RowFormatter,
    /// The start of the error for a write that fails.
    failure: String,
}

impl RowStream {
    fn start(
        to: impl Write + IsTerminal + 'static,
        mut formatter: RowFormatter,
        failure: String,
    ) -> Result<Self> {
        formatter.on_terminal = to.is_terminal();
        let mut stream = Self {
            to: Box::new(to),
            formatter,
            failure,
        };
        stream.write(formatter.header().as_bytes())?;
        Ok(stream)
    }

    fn write(&mut self, lines: &[u8]) -> Result<()> {
        terminal::write_lines(&mut self.to, lines, self.formatter.on_terminal)
            .with_context(|| self.failure.clone())
    }
}
