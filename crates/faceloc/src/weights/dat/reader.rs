//! The numbers, strings and tensors of dlib's serialisation, read from a stream that may be hostile.

use std::io::{self, Read};

pub type Result<T> = std::result::Result<T, String>;

/// The most values in one tensor.
const MOST_VALUES: u64 = 1 << 24;

/// The most bytes that are read, after any decompression. The published vehicle model's network has 3 MB.
pub const MOST_BYTES: u64 = 128 << 20;

pub struct Reader<R> {
    source: io::Take<R>,
}

impl<R: Read> Reader<R> {
    pub fn new(source: R) -> Self {
        Self {
            source: source.take(MOST_BYTES),
        }
    }

    /// An error that says where the reader is.
    pub fn damaged(&self, what: impl std::fmt::Display) -> String {
        format!(
            "the file is damaged near byte {}: {what}",
            MOST_BYTES - self.source.limit()
        )
    }

    fn failed(&self, error: &io::Error) -> String {
        match error.kind() {
            io::ErrorKind::UnexpectedEof if self.source.limit() == 0 => {
                format!("the model is larger than {} MB", MOST_BYTES >> 20)
            }
            io::ErrorKind::UnexpectedEof => {
                format!(
                    "the file is cut short, after {} bytes",
                    MOST_BYTES - self.source.limit()
                )
            }
            _ => self.damaged(error),
        }
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.source
            .read_exact(bytes)
            .map_err(|error| self.failed(&error))
    }

    pub fn byte(&mut self) -> Result<u8> {
        let mut byte = [0];
        self.fill(&mut byte).map(|()| byte[0])
    }

    pub fn int(&mut self) -> Result<i64> {
        let head = self.byte()?;
        let mut bytes = [0; 8];
        let len = usize::from(head & 0x7f);
        if !(1..=8).contains(&len) {
            return Err(self.damaged("a number was expected"));
        }
        self.fill(&mut bytes[..len])?;
        let value = i64::try_from(u64::from_le_bytes(bytes)).unwrap_or(i64::MAX);
        Ok(if head & 0x80 == 0 { value } else { -value })
    }

    /// An integer that has to lie in `range`.
    pub fn count(&mut self, what: &str, range: std::ops::RangeInclusive<usize>) -> Result<usize> {
        let value = self.int()?;
        let within = usize::try_from(value)
            .ok()
            .filter(|value| range.contains(value));
        within.ok_or_else(|| {
            format!(
                "{what} is {value}, and faceloc takes {} to {}",
                range.start(),
                range.end()
            )
        })
    }

    pub fn float(&mut self) -> Result<f64> {
        let mantissa = self.int()?;
        let exponent = self.int()?;
        Ok(match exponent {
            32000 => f64::INFINITY,
            32001 => f64::NEG_INFINITY,
            32002 => f64::NAN,
            _ => mantissa as f64 * (exponent as f64).exp2(),
        })
    }

    pub fn bool(&mut self) -> Result<bool> {
        match self.byte()? {
            b'0' => Ok(false),
            b'1' => Ok(true),
            _ => Err(self.damaged("a truth value was expected")),
        }
    }

    pub fn string(&mut self) -> Result<String> {
        let mut bytes = vec![0; self.count("the length of a name", 0..=1024)?];
        self.fill(&mut bytes)
            .map(|()| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Passes over `count` things that `read` reads.
    pub fn skip<T>(&mut self, count: usize, read: fn(&mut Self) -> Result<T>) -> Result<()> {
        (0..count).try_for_each(|_| read(self).map(drop))
    }

    fn shape(&mut self, version: i64) -> Result<[usize; 4]> {
        if self.int()? != version {
            return Err(self.damaged("a tensor was expected"));
        }
        let shape = [self.int()?, self.int()?, self.int()?, self.int()?];
        let len = shape.iter().try_fold(1u64, |len, &side| {
            len.checked_mul(u64::try_from(side).ok()?)
        });
        match len {
            Some(0..=MOST_VALUES) => Ok(shape.map(|side| side as usize)),
            _ => Err(format!(
                "a tensor claims a size of {shape:?}, and faceloc takes at most {MOST_VALUES} values"
            )),
        }
    }

    /// The shape of a part of a tensor.
    pub fn alias(&mut self) -> Result<[usize; 4]> {
        self.shape(1)
    }

    /// A tensor's values. Memory grows with what the file holds, not with what it claims.
    pub fn tensor(&mut self) -> Result<Vec<f32>> {
        let len = self.shape(2)?.iter().product::<usize>();
        let mut values = Vec::new();
        let mut bytes = [0; 4096];
        while values.len() < len {
            let bytes = &mut bytes[..(4 * (len - values.len())).min(4096)];
            self.fill(bytes)?;
            values.extend(
                bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&value| f32::from_le_bytes(value)),
            );
        }
        Ok(values)
    }
}
