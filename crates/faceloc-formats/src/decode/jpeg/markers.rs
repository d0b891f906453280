//! A JPEG's markers. Each is the byte 0xff and one of these codes, and most have contents.

use std::ops::Range;

/// The byte that starts every marker. More of them before a marker are padding.
pub const FILL: u8 = 0xff;
/// Within a scan, 0xff and this code stand for the value 0xff.
pub const STUFFING: u8 = 0x00;
pub const TEMPORARY: u8 = 0x01;
/// The codes from the first to the last frame header also include the two kinds of table.
pub const FIRST_FRAME: u8 = 0xc0;
pub const HUFFMAN_TABLES: u8 = 0xc4;
pub const ARITHMETIC_TABLES: u8 = 0xcc;
pub const LAST_FRAME: u8 = 0xcf;
pub const FIRST_RESTART: u8 = 0xd0;
pub const LAST_RESTART: u8 = 0xd7;
pub const START_OF_IMAGE: u8 = 0xd8;
pub const END_OF_IMAGE: u8 = 0xd9;
pub const START_OF_SCAN: u8 = 0xda;
pub const QUANTIZATION_TABLES: u8 = 0xdb;
pub const NUMBER_OF_LINES: u8 = 0xdc;
pub const RESTART_INTERVAL: u8 = 0xdd;
pub const APP0: u8 = 0xe0;
pub const APP1: u8 = 0xe1;
pub const APP2: u8 = 0xe2;
pub const APP13: u8 = 0xed;
pub const APP15: u8 = 0xef;
pub const COMMENT: u8 = 0xfe;

/// The number of two bytes at `at`, if the file has them.
pub fn number(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?).into())
}

/// Where the contents of the marker whose code is at `at` lie, if the file has them all.
pub fn contents(bytes: &[u8], at: usize) -> Option<Range<usize>> {
    // A length follows the code, and counts its own two bytes.
    const LENGTH_BYTES: usize = 2;
    let length_field = at + 1;
    let end = length_field + number(bytes, length_field)?.max(LENGTH_BYTES);
    (end <= bytes.len()).then_some(length_field + LENGTH_BYTES..end)
}
