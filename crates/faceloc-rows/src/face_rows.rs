//! Reads the embeddings or encodings in rows, and writes the rows again with a `person` on each
//! face.

use std::io::{self, Write};
use std::ops::Range;

use faceloc::internal::DLIB_ENCODER;
use faceloc::{Embedding, EncoderId, Encoding};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::escape::escape_upper_controls;
use crate::row_text::{ReadError, RowError, RowText, without_position};

/// The largest number that an encoding may hold. A real encoding has a length of about 1.4.
const LARGEST_NUMBER: f32 = 1000.0;

/// Rows whose faces can all be compared. Their text is kept, so that writing changes nothing else.
pub struct FaceRows<'a> {
    lines: Vec<Line<'a>>,
    numbers: FaceNumbers,
}

/// What the faces of some rows are compared by, in their order.
///
/// The first face decides the encoder. If it has both, its embedding counts and not its encoding.
pub enum FaceNumbers {
    /// dlib's encodings, or no faces at all.
    Encodings(Vec<Encoding>),
    /// At least one embedding. All are from one encoder.
    Embeddings(Vec<Embedding>),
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
    encoder: Option<String>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct JsonFace<'a> {
    encoding: Option<Encoding>,
    embedding: Option<Vec<f32>>,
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
    /// Finds the faces in some text, and fails if one cannot be compared with the first.
    pub fn parse(text: &'a RowText) -> Result<Self, ReadError> {
        let mut rows = Self {
            lines: Vec::new(),
            numbers: FaceNumbers::Encodings(Vec::new()),
        };
        text.for_each_row(|line, row| rows.add(line, row))?;
        Ok(rows)
    }

    /// The embeddings or the encodings of all faces.
    pub fn numbers(&self) -> &FaceNumbers {
        &self.numbers
    }

    fn add(&mut self, text: &'a str, row: JsonRow<'a>) -> Result<(), RowError> {
        if row.faces.is_none() && row.error.is_none() {
            return Err(RowError::MissingFields("\"faces\""));
        }
        let mut person_spans = Vec::new();
        for face in row.faces.into_iter().flatten() {
            let parsed = parse_face(face)?;
            let embedding = embedding_of(&parsed, row.encoder.as_deref())?;
            self.numbers.add(parsed.encoding, embedding)?;

            let closing_brace = span_in(text, face).end - 1;
            person_spans.push(match parsed.person {
                Some(person) => span_in(text, person),
                None => closing_brace..closing_brace,
            });
        }
        self.lines.try_reserve(1).map_err(RowError::TooManyRows)?;
        self.lines.push(Line { text, person_spans });
        Ok(())
    }

    /// Writes the rows. `people` has a number for each face.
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

impl FaceNumbers {
    fn add(
        &mut self,
        encoding: Option<Encoding>,
        embedding: Option<Embedding>,
    ) -> Result<(), RowError> {
        let mixed = |earlier: &str, found: &str| RowError::MixedEncoders {
            earlier: earlier.into(),
            found: found.into(),
        };
        match (&mut *self, encoding, embedding) {
            (_, None, None) => Err(RowError::NoEncoding),
            (Self::Encodings(all), _, Some(first)) if all.is_empty() => {
                *self = Self::Embeddings(vec![first]);
                Ok(())
            }
            (Self::Encodings(all), Some(encoding), _) => push(all, encoding),
            (Self::Encodings(_), None, Some(embedding)) => {
                Err(mixed(DLIB_ENCODER, embedding.encoder().as_str()))
            }
            (Self::Embeddings(all), Some(_), None) => {
                Err(mixed(all[0].encoder().as_str(), DLIB_ENCODER))
            }
            (Self::Embeddings(all), _, Some(embedding)) => {
                // Only embeddings that can be compared have a distance.
                all[0]
                    .distance(&embedding)
                    .map_err(RowError::BadEmbedding)?;
                push(all, embedding)
            }
        }
    }
}

fn push<T>(all: &mut Vec<T>, face: T) -> Result<(), RowError> {
    all.try_reserve(1).map_err(RowError::TooManyFaces)?;
    all.push(face);
    Ok(())
}

fn parse_face(face: &RawValue) -> Result<JsonFace<'_>, RowError> {
    if !face.get().starts_with('{') {
        return Err(RowError::FaceIsNoObject);
    }
    let face: JsonFace<'_> = serde_json::from_str(face.get())
        .map_err(|error| RowError::BadFace(without_position(&error)))?;
    let mut values = face.encoding.iter().flat_map(Encoding::values);
    if values.any(|value| value.abs() > LARGEST_NUMBER) {
        return Err(RowError::HugeEncoding);
    }
    Ok(face)
}

/// The embedding of a face, if it has one, given the `encoder` of its row.
fn embedding_of(face: &JsonFace<'_>, encoder: Option<&str>) -> Result<Option<Embedding>, RowError> {
    let Some(values) = &face.embedding else {
        return Ok(None);
    };
    let encoder = encoder.ok_or(RowError::NoEncoder)?;
    let embedding = encoder
        .parse()
        .and_then(|encoder: EncoderId| Embedding::new(encoder, values));
    embedding.map(Some).map_err(RowError::BadEmbedding)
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
        assert!(matches!(rows.numbers(), FaceNumbers::Encodings(all) if all.len() == 2));

        let mut written = Vec::new();
        rows.write_with_people(&[7, 8], &mut written).unwrap();
        assert_eq!(written, row(",\"person\":7", "\"person\":8").as_bytes());
    }
}
