//! The numbers, strings and tensors of dlib's serialisation, read from a stream that may be
//! hostile.

use std::fmt::Display;
use std::io::{self, Read};
use std::ops::RangeInclusive;

use crate::weights::file::MOST_BYTES;

pub type Result<T> = std::result::Result<T, String>;

/// The most values in one tensor.
const MOST_VALUES: u64 = 1 << 24;
const MOST_NAME_BYTES: usize = 1024;

/// A tensor's values are read in pieces of this size.
const PIECE_BYTES: usize = 4096;

/// The first byte of a whole number has this bit for its sign, and its length in the other bits.
const IS_NEGATIVE: u8 = 0x80;

/// The exponents that stand for the floats which are no numbers.
const INFINITY: i64 = 32000;
const NEGATIVE_INFINITY: i64 = 32001;
const NOT_A_NUMBER: i64 = 32002;

/// The version numbers before the shape of an alias, and of a tensor.
const ALIAS_VERSION: i64 = 1;
const TENSOR_VERSION: i64 = 2;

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
    pub fn damaged(&self, what: impl Display) -> String {
        format!("the file is damaged near byte {}: {what}", self.position())
    }

    fn position(&self) -> u64 {
        MOST_BYTES - self.source.limit()
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        let Err(error) = self.source.read_exact(bytes) else {
            return Ok(());
        };
        Err(if error.kind() != io::ErrorKind::UnexpectedEof {
            self.damaged(error)
        } else if self.position() == MOST_BYTES {
            format!("the model is larger than {} MB", MOST_BYTES >> 20)
        } else {
            format!("the file is cut short, after {} bytes", self.position())
        })
    }

    pub fn byte(&mut self) -> Result<u8> {
        let mut byte = [0];
        self.fill(&mut byte)?;
        Ok(byte[0])
    }

    /// Reads a byte with the sign and the length, and then that many bytes, the lowest first.
    pub fn int(&mut self) -> Result<i64> {
        let head = self.byte()?;
        let mut digits = [0; 8];
        let len = usize::from(head & !IS_NEGATIVE);
        if !(1..=digits.len()).contains(&len) {
            return Err(self.damaged("a number was expected"));
        }
        self.fill(&mut digits[..len])?;
        let size = i64::try_from(u64::from_le_bytes(digits)).unwrap_or(i64::MAX);
        Ok(if head & IS_NEGATIVE == 0 { size } else { -size })
    }

    /// Reads a whole number that has to lie in `range`. An error calls it `what`.
    pub fn count(&mut self, what: &str, range: RangeInclusive<usize>) -> Result<usize> {
        let value = self.int()?;
        match usize::try_from(value) {
            Ok(count) if range.contains(&count) => Ok(count),
            _ => {
                let (least, most) = range.into_inner();
                Err(format!(
                    "{what} is {value}, and faceloc takes {least} to {most}"
                ))
            }
        }
    }

    /// Reads a mantissa and a power of two.
    pub fn float(&mut self) -> Result<f64> {
        let mantissa = self.int()?;
        Ok(match self.int()? {
            INFINITY => f64::INFINITY,
            NEGATIVE_INFINITY => f64::NEG_INFINITY,
            NOT_A_NUMBER => f64::NAN,
            exponent => mantissa as f64 * (exponent as f64).exp2(),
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
        let len = self.count("the length of a name", 0..=MOST_NAME_BYTES)?;
        let mut bytes = vec![0; len];
        self.fill(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Passes over `count` of the things that `read` reads.
    pub fn skip<T>(&mut self, count: usize, read: fn(&mut Self) -> Result<T>) -> Result<()> {
        for _ in 0..count {
            read(self)?;
        }
        Ok(())
    }

    /// Reads an alias, which is the shape of a part of a tensor, and returns its number of values.
    pub fn alias(&mut self) -> Result<usize> {
        self.shape(ALIAS_VERSION)
    }

    /// Reads a tensor's values. Memory grows with what the file holds, not with what it claims.
    pub fn tensor(&mut self) -> Result<Vec<f32>> {
        let len = self.shape(TENSOR_VERSION)?;
        let mut values = Vec::new();
        let mut buffer = [0; PIECE_BYTES];
        while values.len() < len {
            let bytes_left = (len - values.len()) * size_of::<f32>();
            let piece = &mut buffer[..bytes_left.min(PIECE_BYTES)];
            self.fill(piece)?;
            let (fields, _) = piece.as_chunks();
            values.extend(fields.iter().copied().map(f32::from_le_bytes));
        }
        Ok(values)
    }

    /// Reads the four sides of a shape, and returns their product.
    fn shape(&mut self, version: i64) -> Result<usize> {
        if self.int()? != version {
            return Err(self.damaged("a tensor was expected"));
        }
        let shape = [self.int()?, self.int()?, self.int()?, self.int()?];
        let times_side = |len: u64, side: i64| len.checked_mul(u64::try_from(side).ok()?);
        match shape.into_iter().try_fold(1, times_side) {
            Some(len @ 0..=MOST_VALUES) => Ok(len as usize),
            _ => Err(format!(
                "a tensor claims a size of {shape:?}, \
                 and faceloc takes at most {MOST_VALUES} values"
            )),
        }
    }
}
