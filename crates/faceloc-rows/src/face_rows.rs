//! Reads the encodings in rows, and writes the rows again with a `person` on each face.

use std::io::{self, Write};
use std::ops::Range;

use faceloc::Encoding;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::escape::escape_upper_controls;
use crate::row_text::{ReadError, RowError, RowText, without_position};

/// The largest number that an encoding may hold. A real encoding has a length of about 1.4.
const LARGEST_NUMBER: f32 = 1000.0;

/// Rows whose faces all have encodings. Their text is kept, so that writing changes nothing else.
pub struct FaceRows<'a> {
    lines: Vec<Line<'a>>,
    encodings: Vec<Encoding>,
}

struct Line<'a> {
    text: &'a str,
    /// Where each face's `person` goes: the bytes of its present value, or else an empty range
    /// before the face's closing brace.
    person_spans: Vec<Range<usize>>,
}

#[derive(Deserialize)]
struct JsonRow<'a> {
    #[serde(borrow)]
    faces: Option<Vec<&'a RawValue>>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct JsonFace<'a> {
    encoding: Option<Encoding>,
    #[serde(borrow, default, deserialize_with = "some_even_if_null")]
    person: Option<&'a RawValue>,
}

fn some_even_if_null<'de, D>(value: D) -> Result<Option<&'de RawValue>, D::Error>
where
    D: Deserializer<'de>,
{
    Deserialize::deserialize(value).map(Some)
}

impl<'a> FaceRows<'a> {
    /// Finds the faces in some text, and fails if one has no encoding.
    pub fn parse(text: &'a RowText) -> Result<Self, ReadError> {
        let mut rows = Self {
            lines: Vec::new(),
            encodings: Vec::new(),
        };
        text.for_each_row(|line, row| rows.add(line, row))?;
        Ok(rows)
    }

    /// The encodings of all faces, in order.
    pub fn encodings(&self) -> &[Encoding] {
        &self.encodings
    }

    fn add(&mut self, text: &'a str, row: JsonRow<'a>) -> Result<(), RowError> {
        if row.faces.is_none() && row.error.is_none() {
            return Err(RowError::MissingFields("\"faces\""));
        }
        let mut person_spans = Vec::new();
        for face in row.faces.into_iter().flatten() {
            let (encoding, person) = parse_face(face)?;
            self.encodings
                .try_reserve(1)
                .map_err(RowError::TooManyFaces)?;
            self.encodings.push(encoding);

            let closing_brace = span_in(text, face).end - 1;
            person_spans.push(match person {
                Some(person) => span_in(text, person),
                None => closing_brace..closing_brace,
            });
        }
        self.lines.try_reserve(1).map_err(RowError::TooManyRows)?;
        self.lines.push(Line { text, person_spans });
        Ok(())
    }

    /// Writes the rows. `people` has a number for each of the [encodings](Self::encodings).
    pub fn write_with_people(&self, people: &[u32], to: &mut dyn Write) -> io::Result<()> {
        let mut people = people.iter();
        for Line { text, person_spans } in &self.lines {
            let mut line = String::new();
            let mut copied = 0;
            for (span, person) in person_spans.iter().zip(&mut people) {
                line += &text[copied..span.start];
                if span.is_empty() {
                    line += ",\"person\":";
                }
                line += &person.to_string();
                copied = span.end;
            }
            line += &text[copied..];
            writeln!(to, "{}", escape_upper_controls(line))?;
        }
        Ok(())
    }
}

/// A face's encoding, and the text of its `person` if it has one.
fn parse_face(face: &RawValue) -> Result<(Encoding, Option<&RawValue>), RowError> {
    if !face.get().starts_with('{') {
        return Err(RowError::FaceIsNoObject);
    }
    let face: JsonFace<'_> = serde_json::from_str(face.get())
        .map_err(|error| RowError::BadFace(without_position(&error)))?;
    let encoding = face.encoding.ok_or(RowError::NoEncoding)?;
    let values = encoding.values();
    if values.iter().any(|value| value.abs() > LARGEST_NUMBER) {
        return Err(RowError::HugeEncoding);
    }
    Ok((encoding, face.person))
}

/// The bytes of `line` that `value` was borrowed from.
fn span_in(line: &str, value: &RawValue) -> Range<usize> {
    let start = value.get().as_ptr().addr() - line.as_ptr().addr();
    start..start + value.get().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_person_is_added_or_replaced_and_nothing_else_changes() {
        let row = |first: &str, second: &str| {
            let encoding = format!("\"encoding\":{:?}", [0; 128]);
            format!("{{\"x\": 1.50,\"faces\":[{{{encoding}{first}}}, {{{second},{encoding}}}]}}\n")
        };
        let text = RowText::decode("rows".into(), row("", "\"person\":null").into());
        let rows = FaceRows::parse(&text).unwrap();
        assert_eq!(rows.encodings().len(), 2);

        let mut written = Vec::new();
        rows.write_with_people(&[7, 8], &mut written).unwrap();
        assert_eq!(written, row(",\"person\":7", "\"person\":8").as_bytes());
    }
}
