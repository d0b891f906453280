//! Reads a shape predictor as dlib saves it, from bytes that may be hostile.
//!
//! A file is up to 16 million numbers of varying length, so it has a reader of its own that works on a slice. No count
//! is allocated for unless the rest of the file is long enough to hold it.

use std::io;
use std::ops::RangeInclusive;

use faceloc_cpu::hints::prefer_huge_pages;

use crate::error::Cause;
use crate::landmarks::{Forest, Predictor, Probes, Split, Stage};

/// The version, and the start of a matrix, whose sides dlib writes negated.
const START: &[u8] = b"\x01\x01\x81";

const MOST_POINTS: usize = 127;
const MOST_STAGES: usize = 256;
const MOST_TREES: usize = 1 << 16;
const MOST_DEPTH: u32 = 16;
const MOST_PROBES: usize = 1 << 16;

/// The fewest bytes that a whole number takes. A fraction is two of those.
const INT_BYTES: usize = 2;

type Result<T> = std::result::Result<T, Cause>;

pub fn is_predictor(bytes: &[u8]) -> bool {
    bytes.starts_with(START)
}

/// The error is the cause, without the file's name.
pub fn parse(bytes: &[u8]) -> Result<Predictor> {
    if !is_predictor(bytes) {
        return Err(what_else(bytes).into());
    }
    let mut reader = Reader {
        rest: bytes,
        len: bytes.len(),
    };
    reader.expect("the version", 1)?;
    let points = reader.column_len()? / 2;
    if !(2..=MOST_POINTS).contains(&points) {
        return Err(
            format!("the model has {points} points, and faceloc takes 2 to {MOST_POINTS}").into(),
        );
    }
    let mean_shape = reader.list(points, Reader::point)?;
    let count = reader.count("the number of stages", 1..=MOST_STAGES)?;
    let mut leaves = reader.room_for(reader.rest.len() / (2 * INT_BYTES), 2 * INT_BYTES)?;
    let forests = reader.list(count, |reader| forest(reader, 2 * points, &mut leaves))?;
    leaves.shrink_to_fit();

    reader.expect("the number of lists of anchors", count)?;
    let anchors = reader.list(count, |reader| {
        let probes = reader.count("the number of a stage's pixels", 0..=MOST_PROBES)?;
        reader.list(probes, |reader| {
            reader
                .count("the point that a pixel follows", 0..=points - 1)
                .map(|point| point as u8)
        })
    })?;
    reader.expect("the number of lists of offsets", count)?;
    let mut stages = Vec::new();
    for (forest, anchors) in forests.into_iter().zip(anchors) {
        reader.expect("the number of a stage's offsets", anchors.len())?;
        if forest.probes() > anchors.len() {
            return Err(reader.damaged("a tree looks at a pixel that its stage does not have"));
        }
        let offsets = reader.list(anchors.len(), Reader::point)?;
        stages.push(Stage {
            probes: Probes { anchors, offsets },
            forest,
        });
    }
    Ok(Predictor {
        mean_shape,
        stages,
        leaves,
    })
}

fn what_else(bytes: &[u8]) -> &'static str {
    let has = |name: &[u8]| memchr::memmem::find(&bytes[..bytes.len().min(64)], name).is_some();
    match super::not_a_model(bytes) {
        Some(cause) => cause,
        None if START.starts_with(bytes) => "the file is cut short",
        None if has(b"loss_metric") => {
            "this is dlib's face recognition model, not a landmark model"
        }
        None if has(b"loss_mmod") => "this is an MMOD detector, not a landmark model",
        None if super::onnx::is_onnx(bytes) => {
            "this is an ONNX network, not one of dlib's landmark models"
        }
        None => "this is not a landmark model (a shape predictor) saved by dlib",
    }
}

/// The trees of a stage, whose leaves add `coordinates` values each to `leaves`.
fn forest(reader: &mut Reader<'_>, coordinates: usize, leaves: &mut Vec<f32>) -> Result<Forest> {
    let trees = reader.count("the number of a stage's trees", 1..=MOST_TREES)?;
    let leaves_each = reader
        .clone()
        .count("the number of a tree's splits", 1..=(1 << MOST_DEPTH) - 1)?
        + 1;
    if !leaves_each.is_power_of_two() {
        return Err(reader.damaged("a tree is not full"));
    }
    let mut splits = reader.room_for(trees.saturating_mul(leaves_each - 1), 4 * INT_BYTES)?;
    for _ in 0..trees {
        reader.expect("the number of a tree's splits", leaves_each - 1)?;
        for _ in 1..leaves_each {
            let mut probe = || {
                reader
                    .count("the pixel of a split", 0..=MOST_PROBES - 1)
                    .map(|probe| probe as u16)
            };
            let probes = [probe()?, probe()?];
            splits.push(Split::new(probes, reader.float()?));
        }
        reader.expect("the number of a tree's leaves", leaves_each)?;
        for _ in 0..leaves_each {
            if reader.column_len()? != coordinates {
                return Err(reader.damaged("a leaf does not have the length of the shape"));
            }
            for _ in 0..coordinates {
                leaves.push(reader.float()?);
            }
        }
    }
    Ok(Forest::new(trees, leaves_each.ilog2(), &splits))
}

#[derive(Clone)]
struct Reader<'a> {
    rest: &'a [u8],
    /// Of the whole file.
    len: usize,
}

impl Reader<'_> {
    #[cold]
    fn damaged(&self, what: &str) -> Cause {
        format!(
            "the file is damaged near byte {}: {what}",
            self.len - self.rest.len()
        )
        .into()
    }

    #[cold]
    fn cut_short(&self) -> Cause {
        format!("the file is cut short, after {} bytes", self.len).into()
    }

    /// A byte with the sign and the length, and then that many bytes, the lowest first.
    fn int(&mut self) -> Result<i64> {
        let (&head, rest) = self.rest.split_first().ok_or_else(|| self.cut_short())?;
        let len = usize::from(head & 0x7f);
        if !(1..=8).contains(&len) {
            return Err(self.damaged("a number was expected"));
        }
        let (digits, rest) = rest.split_at_checked(len).ok_or_else(|| self.cut_short())?;
        self.rest = rest;
        let size = digits
            .iter()
            .rev()
            .fold(0, |size, &digit| size << 8 | u64::from(digit));
        let size = i64::try_from(size).unwrap_or(i64::MAX);
        Ok(if head & 0x80 == 0 { size } else { -size })
    }

    fn count(&mut self, what: &str, range: RangeInclusive<usize>) -> Result<usize> {
        let value = self.int()?;
        let within = usize::try_from(value)
            .ok()
            .filter(|value| range.contains(value));
        within.ok_or_else(|| {
            self.damaged(&format!(
                "{what} is {value}, not {} to {}",
                range.start(),
                range.end()
            ))
        })
    }

    fn expect(&mut self, what: &str, expected: usize) -> Result<()> {
        match self.int()? {
            value if usize::try_from(value) == Ok(expected) => Ok(()),
            value => Err(self.damaged(&format!("{what} is {value}, not {expected}"))),
        }
    }

    /// A mantissa and a power of two. Nearly all have three bytes and one, and those are read in one step.
    #[inline(always)]
    fn float(&mut self) -> Result<f32> {
        let Some((&[head @ (0x03 | 0x83), low, middle, high, 0x81, down @ 0..127], rest)) =
            self.rest.split_first_chunk()
        else {
            return self.any_float();
        };
        self.rest = rest;
        let signed_power =
            f32::from_bits(u32::from(head & 0x80) << 24 | u32::from(127 - down) << 23);
        Ok(i32::from_le_bytes([low, middle, high, 0]) as f32 * signed_power)
    }

    #[inline(never)]
    fn any_float(&mut self) -> Result<f32> {
        let mantissa = self.int()?;
        let exponent = self.int()?;
        // dlib writes infinities and NaN as exponents from 32000 on.
        let value = (mantissa as f64 * (exponent as f64).exp2()) as f32;
        if value.is_finite() {
            Ok(value)
        } else {
            Err(self.damaged("a value is infinite or NaN"))
        }
    }

    fn point(&mut self) -> Result<[f32; 2]> {
        Ok([self.float()?, self.float()?])
    }

    /// The rows of a matrix of one column, which holds a pair for each point.
    fn column_len(&mut self) -> Result<usize> {
        match (usize::try_from(-self.int()?), self.int()?) {
            (Ok(rows), -1) if rows % 2 == 0 => Ok(rows),
            _ => Err(self.damaged("a column of points was expected")),
        }
    }

    /// An empty list with room for `count` things, each of which takes at least `bytes_each` of the file.
    fn room_for<T>(&self, count: usize, bytes_each: usize) -> Result<Vec<T>> {
        if count > self.rest.len() / bytes_each {
            return Err(self.cut_short());
        }
        let mut list = Vec::new();
        let no_memory = |_| {
            io::Error::new(
                io::ErrorKind::OutOfMemory,
                "there is not enough memory for this model",
            )
        };
        list.try_reserve_exact(count).map_err(no_memory)?;
        prefer_huge_pages(&list);
        Ok(list)
    }

    fn list<T>(
        &mut self,
        count: usize,
        mut read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut list = self.room_for(count, INT_BYTES)?;
        for _ in 0..count {
            list.push(read(self)?);
        }
        Ok(list)
    }
}
