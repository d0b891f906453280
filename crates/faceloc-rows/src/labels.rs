//! Adds to the faces of a row whose they are. All else in the row stays as it is written.

use std::ops::Range;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::escape::escape_upper_controls;

/// The fields that say whose a face is.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Label {
    /// The number of its person, or null if it is in no group. Without this field, the face keeps
    /// any `person` that it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub person: Option<Option<u32>>,
    /// The name of its person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The distance to the nearest known face of that person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distance: Option<f64>,
    /// Whether a face that gets no name keeps the name and the distance that it has.
    #[serde(skip)]
    pub keeps_name: bool,
}

#[derive(Deserialize)]
struct JsonRow<'a> {
    #[serde(borrow)]
    faces: Option<Vec<&'a RawValue>>,
}

impl Label {
    fn replaces(&self, key: &str) -> bool {
        match key {
            "name" | "distance" => !self.keeps_name,
            "person" => self.person.is_some(),
            _ => false,
        }
    }

    /// The JSON of a face with this label.
    fn added_to(&self, face: &RawValue) -> serde_json::Result<String> {
        let own_text = serde_json::to_string(self)?;
        let own: IndexMap<String, &RawValue> = serde_json::from_str(&own_text)?;
        let mut fields: IndexMap<String, &RawValue> = serde_json::from_str(face.get())?;
        fields.retain(|key, _| own.contains_key(key) || !self.replaces(key));
        fields.extend(own);
        serde_json::to_string(&fields)
    }
}

/// A row's line with a label on each face, and without a line feed.
pub fn labelled(line: &str, labels: &[Label]) -> serde_json::Result<String> {
    let line = line.trim_end();
    let row: JsonRow<'_> = serde_json::from_str(line)?;
    let mut result = String::new();
    let mut copied = 0;
    for (face, label) in row.faces.into_iter().flatten().zip(labels) {
        let span = span_in(line, face);
        result += &line[copied..span.start];
        result += &label.added_to(face)?;
        copied = span.end;
    }
    result += &line[copied..];
    Ok(escape_upper_controls(result))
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
    fn a_label_is_added_or_replaced_and_nothing_else_changes() {
        let row =
            r#"{"x": 1.50,"faces":[{"a":1.0}, {"person":1,"name":"Bo","distance":0,"b":2e0}]}"#;
        let ada = Label {
            person: None,
            name: Some("A\"da".into()),
            distance: Some(0.5),
            keeps_name: false,
        };
        let nobody = Label {
            person: Some(None),
            ..Label::default()
        };
        assert_eq!(
            labelled(row, &[ada, nobody]).unwrap(),
            r#"{"x": 1.50,"faces":[{"a":1.0,"name":"A\"da","distance":0.5}, {"person":null,"b":2e0}]}"#
        );
    }
}
