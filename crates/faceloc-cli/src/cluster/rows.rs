//! Reads the encodings of rows, and writes the rows again with nothing changed but each face's `person`.

use std::io::{self, Write};
use std::ops::Range;

use anyhow::{Context, Result, anyhow, ensure};
use faceloc::Encoding;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::row_text::{RowText, cause};
use crate::terminal::without_upper_controls;

/// Real encodings have a length of about 1.4.
const LARGEST_NUMBER: f32 = 1000.0;

pub struct Rows<'a> {
    lines: Vec<Line<'a>>,
    /// Of all faces, in order.
    pub encodings: Vec<Encoding>,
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
    pub fn parse(text: &'a RowText) -> Result<Self> {
        let mut rows = Self {
            lines: Vec::new(),
            encodings: Vec::new(),
        };
        text.for_each(|line, row| rows.add(line, row))?;
        Ok(rows)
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
            let JsonFace { encoding, person } = serde_json::from_str(face.get())
                .map_err(|error| anyhow!("a face is wrong: {}", cause(&error)))?;
            let encoding = encoding.context(
                "a face has no \"encoding\"; make the rows with `faceloc detect --encodings`",
            )?;
            ensure!(
                encoding
                    .values()
                    .iter()
                    .all(|value| value.abs() <= LARGEST_NUMBER),
                "an encoding has huge numbers"
            );
            self.encodings
                .try_reserve(1)
                .context("there is not enough memory for so many faces")?;
            self.encodings.push(encoding);
            let closing_brace = place_of(face).end - 1;
            places.push(person.map_or(closing_brace..closing_brace, place_of));
        }
        self.lines
            .try_reserve(1)
            .context("there is not enough memory for so many rows")?;
        self.lines.push(Line { text, places });
        Ok(())
    }

    /// `people` has a number for each encoding.
    pub fn write(&self, people: &[u32], to: &mut dyn Write) -> io::Result<()> {
        let mut people = people.iter();
        for Line { text, places } in &self.lines {
            let mut line = String::new();
            let mut done = 0;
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
