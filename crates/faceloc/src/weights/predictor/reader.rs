//! The numbers in a shape predictor's file.
//!
//! A file is up to 16 million numbers of varying length, so this reader works on a slice, which is
//! faster than the stream that networks are read from. It allocates for no count unless the rest of
//! the file is long enough to hold that many things.

use std::io;
use std::ops::RangeInclusive;

use faceloc_cpu::hints::prefer_huge_pages;

use crate::error::Cause;

pub type Result<T> = std::result::Result<T, Cause>;

/// The fewest bytes that a whole number takes, and that a float takes.
pub const LEAST_INT_BYTES: usize = 2;
pub const LEAST_FLOAT_BYTES: usize = 2 * LEAST_INT_BYTES;

/// The first byte of a whole number has this bit for its sign, and its length in the other bits.
const IS_NEGATIVE: u8 = 0x80;

/// The first bytes of a positive and a negative number of three bytes, and of a negative one of
/// one.
const POSITIVE_OF_THREE: u8 = 3;
const NEGATIVE_OF_THREE: u8 = IS_NEGATIVE | 3;
const NEGATIVE_OF_ONE: u8 = IS_NEGATIVE | 1;

/// An `f32` stores its exponent with this added, above the bits of its mantissa.
const EXPONENT_BIAS: u8 = 127;
const MANTISSA_BITS: u32 = 23;

#[derive(Clone)]
pub struct Reader<'a> {
    rest: &'a [u8],
    file_len: usize,
}

impl<'a> Reader<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        Self {
            rest: file,
            file_len: file.len(),
        }
    }

    pub fn bytes_left(&self) -> usize {
        self.rest.len()
    }

    /// An error that says where the reader is.
    #[cold]
    pub fn damaged(&self, what: &str) -> Cause {
        let position = self.file_len - self.rest.len();
        format!("the file is damaged near byte {position}: {what}").into()
    }

    #[cold]
    fn cut_short(&self) -> Cause {
        format!("the file is cut short, after {} bytes", self.file_len).into()
    }

    /// Reads a byte with the sign and the length, and then that many bytes, the lowest first.
    fn int(&mut self) -> Result<i64> {
        let (&head, rest) = self.rest.split_first().ok_or_else(|| self.cut_short())?;
        let len = usize::from(head & !IS_NEGATIVE);
        if !(1..=size_of::<u64>()).contains(&len) {
            return Err(self.damaged("a number was expected"));
        }
        let (digits, rest) = rest.split_at_checked(len).ok_or_else(|| self.cut_short())?;
        self.rest = rest;
        let size = digits
            .iter()
            .rev()
            .fold(0, |size, &digit| (size << 8) | u64::from(digit));
        let size = i64::try_from(size).unwrap_or(i64::MAX);
        Ok(if head & IS_NEGATIVE == 0 { size } else { -size })
    }

    /// Reads a whole number that has to lie in `range`. An error calls it `what`.
    pub fn count(&mut self, what: &str, range: RangeInclusive<usize>) -> Result<usize> {
        let value = self.int()?;
        match usize::try_from(value) {
            Ok(count) if range.contains(&count) => Ok(count),
            _ => {
                let (least, most) = range.into_inner();
                Err(self.damaged(&format!("{what} is {value}, not {least} to {most}")))
            }
        }
    }

    /// Reads a whole number that has to be the `expected` one. An error calls it `what`.
    pub fn expect(&mut self, what: &str, expected: usize) -> Result<()> {
        let value = self.int()?;
        if usize::try_from(value) != Ok(expected) {
            return Err(self.damaged(&format!("{what} is {value}, not {expected}")));
        }
        Ok(())
    }

    /// Reads a mantissa and a power of two.
    ///
    /// Nearly all floats have a mantissa of three bytes and a negative exponent of one, and those
    /// are read in one step.
    #[inline(always)]
    pub fn float(&mut self) -> Result<f32> {
        let Some((&[head, low, middle, high, NEGATIVE_OF_ONE, halvings], rest)) =
            self.rest.split_first_chunk()
        else {
            return self.any_float();
        };
        if !matches!(head, POSITIVE_OF_THREE | NEGATIVE_OF_THREE) || halvings >= EXPONENT_BIAS {
            return self.any_float();
        }
        self.rest = rest;
        let sign = u32::from_be_bytes([head & IS_NEGATIVE, 0, 0, 0]);
        let exponent = u32::from(EXPONENT_BIAS - halvings) << MANTISSA_BITS;
        let mantissa = i32::from_le_bytes([low, middle, high, 0]);
        Ok(mantissa as f32 * f32::from_bits(sign | exponent))
    }

    #[inline(never)]
    fn any_float(&mut self) -> Result<f32> {
        let mantissa = self.int()?;
        let exponent = self.int()?;
        // dlib writes infinities and NaN as exponents from 32000 on, which overflow here.
        let value = (mantissa as f64 * (exponent as f64).exp2()) as f32;
        if !value.is_finite() {
            return Err(self.damaged("a value is infinite or NaN"));
        }
        Ok(value)
    }

    pub fn point(&mut self) -> Result<[f32; 2]> {
        Ok([self.float()?, self.float()?])
    }

    /// Reads the sides of a matrix of one column, which has two rows for each point, and returns
    /// its number of rows. dlib writes the sides negated.
    pub fn column_len(&mut self) -> Result<usize> {
        let rows = usize::try_from(-self.int()?);
        let columns = -self.int()?;
        match rows {
            Ok(rows) if columns == 1 && rows.is_multiple_of(2) => Ok(rows),
            _ => Err(self.damaged("a column of points was expected")),
        }
    }

    /// An empty list with room for `count` things, each of which takes at least `bytes_each` of the
    /// file.
    pub fn room_for<T>(&self, count: usize, bytes_each: usize) -> Result<Vec<T>> {
        if count > self.rest.len() / bytes_each {
            return Err(self.cut_short());
        }
        let mut list = Vec::new();
        if list.try_reserve_exact(count).is_err() {
            let message = "there is not enough memory for this model";
            return Err(io::Error::new(io::ErrorKind::OutOfMemory, message).into());
        }
        prefer_huge_pages(&list);
        Ok(list)
    }

    /// Reads `count` things with `read`.
    pub fn list<T>(
        &mut self,
        count: usize,
        mut read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut list = self.room_for(count, LEAST_INT_BYTES)?;
        for _ in 0..count {
            list.push(read(self)?);
        }
        Ok(list)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_way_to_a_float_gives_what_the_long_way_does() {
        for head in [POSITIVE_OF_THREE, NEGATIVE_OF_THREE] {
            for halvings in [0, 24, 126, 127, 140] {
                let bytes = [head, 0x57, 0x13, 0xf9, NEGATIVE_OF_ONE, halvings];
                let short = Reader::new(&bytes).float().unwrap();
                let long = Reader::new(&bytes).any_float().unwrap();
                assert_eq!(short.to_bits(), long.to_bits(), "{halvings}");
            }
        }
    }
}
