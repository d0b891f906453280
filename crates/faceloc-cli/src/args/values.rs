//! Reads the values of flags from their text. Each error says what to give instead.

use std::ops::RangeBounds;
use std::str::FromStr;

pub use faceloc::internal::parse_margin as margin;

const LONGEST_IMAGE_SIDE: u32 = 16384;
const LONGEST_CROP_SIDE: u32 = 8192;

/// The value of `--cpus` that stands for all cores, as it does in face_recognition.
const ALL_CORES: isize = -1;

pub fn cpus(text: &str) -> Result<isize, String> {
    match text.parse() {
        Ok(count @ (ALL_CORES | 1..)) => Ok(count),
        _ => Err("give a number of cores, or -1 for all".into()),
    }
}

/// The libraries' number of threads for a value of `--cpus`. They take 0 for all cores.
pub fn threads_for(cpus: isize) -> usize {
    usize::try_from(cpus).unwrap_or(0)
}

pub fn seconds(text: &str) -> Result<f64, String> {
    number_in(text, 1e-3..=1e9).ok_or_else(|| "give seconds such as 0.5, from 0.001 up".into())
}

pub fn distance(text: &str) -> Result<f64, String> {
    not_negative(text).ok_or_else(|| "give a distance such as 0.5".into())
}

pub fn size(text: &str) -> Result<(u32, u32), String> {
    width_and_height(text, LONGEST_IMAGE_SIDE, "1920x1080")
}

pub fn det_size(text: &str) -> Result<(u32, u32), String> {
    width_and_height(text, LONGEST_IMAGE_SIDE, "640x640")
}

pub fn crop_size(text: &str) -> Result<(u32, u32), String> {
    width_and_height(text, LONGEST_CROP_SIDE, "224x224")
}

fn width_and_height(text: &str, longest: u32, example: &str) -> Result<(u32, u32), String> {
    if let Some((width, height)) = text.split_once(['x', 'X', '×'])
        && let Some(width) = number_in(width, 1..=longest)
        && let Some(height) = number_in(height, 1..=longest)
    {
        return Ok((width, height));
    }
    Err(format!(
        "give a size such as {example}, with sides up to {longest}"
    ))
}

fn not_negative(text: &str) -> Option<f64> {
    number_in(text, 0.0..f64::INFINITY)
}

fn number_in<T: FromStr + PartialOrd>(text: &str, range: impl RangeBounds<T>) -> Option<T> {
    let number = text.parse().ok()?;
    range.contains(&number).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_and_sizes_have_limits() {
        assert_eq!(cpus("-1").map(threads_for), Ok(0));
        assert!(cpus("0").is_err() && cpus("-2").is_err());
        assert_eq!(crop_size("3×8192"), Ok((3, 8192)));
        assert!(crop_size("3x8193").is_err() && crop_size("0x1").is_err());
    }
}
