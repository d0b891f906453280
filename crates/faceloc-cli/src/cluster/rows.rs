//! Reads the encodings of rows, and writes the rows again with nothing changed but each face's `person`.

use std::io::{self, Write};
use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail, ensure};
use faceloc::Encoding;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::terminal::without_upper_controls;

/// Real encodings have a length of about 1.4.
const LARGEST_NUMBER: f32 = 1000.0;

pub struct Rows<'a> {
    lines: Vec<Line<'a>>,
    /// Of all faces, in order.
    pub encodings: Vec<Encoding>,
    was_cut_short: bool,
}

struct Line<'a> {
    text: &'a str,
    /// For each face, the text of its `person`, or else the empty place before its closing brace.
    places: Vec<Range<usize>>,
}

#[derive(Deserialize)]
struct JsonRow<'a> {
    #[serde(borrow)]
    faces: Option<Vec<&'a RawValue>>,
    error: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct JsonFace<'a> {
    encoding: Option<Encoding>,
    #[serde(borrow, default, deserialize_with = "even_null")]
    person: Option<&'a RawValue>,
}

fn even_null<'de, D: Deserializer<'de>>(value: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(value).map(Some)
}

impl<'a> Rows<'a> {
    /// A warning calls the text `name`.
    pub fn parse(text: &'a str, name: &str) -> Result<Self> {
        let mut rows = Self { lines: Vec::new(), encodings: Vec::new(), was_cut_short: false };
        for (number, line) in (1..).zip(text.split_inclusive('\n')).filter(|(_, line)| !line.trim().is_empty()) {
            let row = match serde_json::from_str::<JsonRow<'a>>(line) {
                Ok(row) => row,
                Err(error) if error.is_eof() && !line.ends_with('\n') && !rows.lines.is_empty() => {
                    log::warn!("{name}: its last line is cut short, and is left out");
                    rows.was_cut_short = true;
                    break;
                }
                Err(error) => bail!("line {number} is not a row of `faceloc detect --format jsonl`: {}", cause(&error)),
            };
            rows.add(line.trim_end(), row).with_context(|| format!("line {number}"))?;
        }
        Ok(rows)
    }

    pub fn was_cut_short(&self) -> bool {
        self.was_cut_short
    }

    fn add(&mut self, text: &'a str, row: JsonRow<'a>) -> Result<()> {
        ensure!(
            row.faces.is_some() || row.error.is_some(),
            "it has no \"faces\", so it is not a row of `faceloc detect`"
        );
        let place_of = |part: &RawValue| {
            let start = part.get().as_ptr().addr() - text.as_ptr().addr();
            start..start + part.get().len()
        };
        let mut places = Vec::new();
        for face in row.faces.into_iter().flatten() {
            ensure!(face.get().starts_with('{'), "a face is not an object");
            let JsonFace { encoding, person } =
                serde_json::from_str(face.get()).map_err(|error| anyhow!("a face is wrong: {}", cause(&error)))?;
            let encoding =
                encoding.context("a face has no \"encoding\"; make the rows with `faceloc detect --encodings`")?;
            ensure!(
                encoding.values().iter().all(|value| value.abs() <= LARGEST_NUMBER),
                "an encoding has huge numbers"
            );
            self.encodings.try_reserve(1).context("there is not enough memory for so many faces")?;
            self.encodings.push(encoding);
            let closing_brace = place_of(face).end - 1;
            places.push(person.map_or(closing_brace..closing_brace, place_of));
        }
        self.lines.try_reserve(1).context("there is not enough memory for so many rows")?;
        self.lines.push(Line { text, places });
        Ok(())
    }

    /// `people` has a number for each encoding.
    pub fn write(&self, people: &[u32], to: &mut impl Write) -> io::Result<()> {
        let mut people = people.iter();
        for Line { text, places } in &self.lines {
            let (mut line, mut done) = (String::new(), 0);
            for (place, person) in places.iter().zip(&mut people) {
                let key = if place.is_empty() { ",\"person\":" } else { "" };
                line += &format!("{}{key}{person}", &text[done..place.start]);
                done = place.end;
            }
            writeln!(to, "{}", without_upper_controls(line + &text[done..]))?;
        }
        Ok(())
    }
}

/// Without serde_json's place, which counts from the start of the line or of the face.
fn cause(error: &serde_json::Error) -> String {
    let place = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().trim_end_matches(&place).into()
}
