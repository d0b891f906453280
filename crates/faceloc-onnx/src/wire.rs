//! The fields of a protobuf message, borrowed from the file.
//!
//! A generated decoder would copy the weights once for each level of nesting, and would allocate
//! for every entry of a list before anything could count them.

/// The types of field, which are the low bits of its key.
const VARINT: u64 = 0;
const EIGHT_BYTES: u64 = 1;
const WITH_LENGTH: u64 = 2;
const FOUR_BYTES: u64 = 5;

/// The most bytes that a number of 64 bits takes, at seven bits to a byte.
const LONGEST_VARINT: usize = 10;

/// Errors quote no more characters of a name than this.
const LONGEST_QUOTE: usize = 80;

pub fn damaged() -> String {
    "the ONNX file is damaged or cut short".into()
}

/// A name from the file as errors show it: in quotes, shortened, and with no control characters.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", printable(name))
}

/// A text from the file, shortened and with no control characters.
pub fn printable(text: &str) -> String {
    let start: String = text.chars().take(LONGEST_QUOTE).collect();
    start.escape_debug().to_string()
}

/// What a field holds.
#[derive(Clone, Copy)]
pub enum Field<'a> {
    Number(u64),
    /// A text, a message, a packed list, or one number of fixed width.
    Bytes(&'a [u8]),
}

impl<'a> Field<'a> {
    pub fn int(self) -> Result<i64, String> {
        match self {
            Self::Number(number) => Ok(number.cast_signed()),
            Self::Bytes(_) => Err(damaged()),
        }
    }

    pub fn bytes(self) -> Result<&'a [u8], String> {
        match self {
            Self::Bytes(bytes) => Ok(bytes),
            Self::Number(_) => Err(damaged()),
        }
    }

    pub fn text(self) -> Result<&'a str, String> {
        str::from_utf8(self.bytes()?).map_err(|_| damaged())
    }

    /// Visits the whole numbers in one field of a list, which may be packed.
    pub fn each_int(self, mut visit: impl FnMut(i64) -> Result<(), String>) -> Result<(), String> {
        let Self::Bytes(mut rest) = self else {
            return visit(self.int()?);
        };
        while !rest.is_empty() {
            visit(varint(&mut rest)?.cast_signed())?;
        }
        Ok(())
    }
}

/// Visits each field of a message with its number.
pub fn each_field<'a>(
    message: &'a [u8],
    mut visit: impl FnMut(u64, Field<'a>) -> Result<(), String>,
) -> Result<(), String> {
    let mut rest = message;
    while !rest.is_empty() {
        let key = varint(&mut rest)?;
        let field = match key & 0b111 {
            VARINT => Field::Number(varint(&mut rest)?),
            EIGHT_BYTES => take(&mut rest, 8)?,
            FOUR_BYTES => take(&mut rest, 4)?,
            WITH_LENGTH => {
                let length = varint(&mut rest)?;
                take(&mut rest, length)?
            }
            _ => return Err(damaged()),
        };
        visit(key >> 3, field)?;
    }
    Ok(())
}

/// The last field with this number, which is the one that counts.
pub fn find(message: &[u8], wanted: u64) -> Result<Option<Field<'_>>, String> {
    let mut found = None;
    each_field(message, |number, field| {
        if number == wanted {
            found = Some(field);
        }
        Ok(())
    })?;
    Ok(found)
}

/// Adds an entry to a list, unless that already has the `most` that are taken of `what`.
pub fn push_within<T>(list: &mut Vec<T>, entry: T, most: usize, what: &str) -> Result<(), String> {
    if list.len() >= most {
        return Err(format!("it has more than {most} {what}"));
    }
    list.push(entry);
    Ok(())
}

fn take<'a>(rest: &mut &'a [u8], length: u64) -> Result<Field<'a>, String> {
    let length = usize::try_from(length).map_err(|_| damaged())?;
    let bytes = rest.split_off(..length).ok_or_else(damaged)?;
    Ok(Field::Bytes(bytes))
}

fn varint(rest: &mut &[u8]) -> Result<u64, String> {
    let mut number = 0;
    for place in 0..LONGEST_VARINT {
        let byte = rest.split_off_first().ok_or_else(damaged)?;
        number |= u64::from(byte & 0x7f) << (7 * place);
        if byte & 0x80 == 0 {
            return Ok(number);
        }
    }
    Err(damaged())
}
