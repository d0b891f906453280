//! Reads a Parquet file as the JSON lines that have the same rows.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::path::Path;

use faceloc::internal::pipeline::catch_panic;
use faceloc_saving::paths::is_special;
use faceloc_saving::read_head;
use parquet::errors::ParquetError;
use parquet::file::reader::SerializedFileReader;
use parquet::record::{Field, Row};
use serde::{Serialize, Serializer};

use crate::escape;
use crate::read_error::ReadError;

/// Every file of Parquet starts with these bytes.
pub const SIGNATURE: &[u8] = b"PAR1";

/// A row or a face. As in the command's rows, a field that is null is left out.
struct Object<'a>(&'a Row);

/// One of JSON's values, or text if JSON has no such type.
struct Value<'a>(&'a Field);

/// Whether a path leads to an ordinary file of Parquet, whatever it is called.
pub fn is_parquet(path: &Path) -> bool {
    let head = || read_head(path, SIGNATURE.len() as u64);
    !is_special(path) && head().is_ok_and(|head| head == SIGNATURE)
}

/// Calls `visit` with the text of each row.
pub fn for_each_line(
    path: &Path,
    mut visit: impl FnMut(&str) -> Result<(), ReadError>,
) -> Result<(), ReadError> {
    let unreadable = |source| ReadError::Unreadable {
        name: path.display().to_string(),
        source,
    };
    let file = File::open(path).map_err(unreadable)?;
    let reader = guarded(|| SerializedFileReader::new(file)).map_err(unreadable)?;
    let mut rows = reader.into_iter();
    while let Some(row) = guarded(|| rows.next().transpose()).map_err(unreadable)? {
        let line = escape::json(&Object(&row)).map_err(|error| unreadable(error.into()))?;
        visit(&line)?;
    }
    Ok(())
}

/// Runs a step of the reader, which panics at some kinds of damage.
fn guarded<T>(step: impl FnOnce() -> Result<T, ParquetError>) -> io::Result<T> {
    match catch_panic(step) {
        Ok(result) => result.map_err(no_parquet),
        Err(_) => Err(no_parquet("it is damaged")),
    }
}

fn no_parquet(cause: impl Display) -> io::Error {
    io::Error::other(format!("it cannot be read as Parquet: {cause}"))
}

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = self.0.get_column_iter();
        let present = fields.filter(|(_, field)| !matches!(field, Field::Null));
        serializer.collect_map(present.map(|(name, field)| (name, Value(field))))
    }
}

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Field::Null => serializer.serialize_none(),
            Field::Bool(value) => value.serialize(serializer),
            Field::Byte(number) => number.serialize(serializer),
            Field::Short(number) => number.serialize(serializer),
            Field::Int(number) => number.serialize(serializer),
            Field::Long(number) => number.serialize(serializer),
            Field::UByte(number) => number.serialize(serializer),
            Field::UShort(number) => number.serialize(serializer),
            Field::UInt(number) => number.serialize(serializer),
            Field::ULong(number) => number.serialize(serializer),
            Field::Float16(number) => number.to_f32().serialize(serializer),
            Field::Float(number) => number.serialize(serializer),
            Field::Double(number) => number.serialize(serializer),
            Field::Str(text) => text.serialize(serializer),
            Field::Bytes(bytes) => hex::encode(bytes.data()).serialize(serializer),
            Field::Group(row) => Object(row).serialize(serializer),
            Field::ListInternal(list) => serializer.collect_seq(list.elements().iter().map(Value)),
            Field::MapInternal(map) => {
                let entries = map.entries().iter();
                serializer.collect_seq(entries.map(|(key, value)| [Value(key), Value(value)]))
            }
            other => serializer.collect_str(other),
        }
    }
}
