//! HEVC, the coding of a HEIC's pictures.

use std::io;

use heifer::heifer_hevc_dec::decoder::{DecodeOptions, decode_picture};
use heifer::heifer_hevc_dec::nal::{NalUnit, split_annex_b};
use heifer::heifer_hevc_dec::params::ParameterSets;
use heifer::heifer_hevc_dec::recon::{Frame, Reconstructor};
use heifer::heifer_hevc_dec::slice::SliceHeader;
use heifer::heifer_hevc_dec::syntax::{Picture, decode_slice_segment};
use heifer::heifer_isobmff::boxes::HevcConfig;

use crate::error::Cause;
use crate::flaw::Flaw;
use crate::memory;

const START_CODE: &[u8] = &[0, 0, 0, 1];

/// Decodes as much as can be of a picture of at most `most_pixels`.
pub fn decode(
    config: &HevcConfig,
    data: &[u8],
    most_pixels: usize,
) -> Result<(Frame, Option<Flaw>), Cause> {
    let stream = stream(config, data)?;
    let options = DecodeOptions {
        max_pixels: most_pixels as u64,
        ..Default::default()
    };
    match decode_picture(&stream, options) {
        Ok(frame) => Ok((frame, None)),
        Err(error) => {
            let frame = first_blocks(&stream, most_pixels).ok_or(error)?;
            Ok((frame, Some(Flaw::Damaged)))
        }
    }
}

/// Joins the parameters and the picture's units. The file has a length before each unit, and the
/// decoder wants a start code there. The last unit may be cut short.
fn stream(config: &HevcConfig, mut data: &[u8]) -> io::Result<Vec<u8>> {
    let mut parts: Vec<&[u8]> = Vec::new();
    for unit in &config.nal_units {
        parts.extend([START_CODE, &unit[..]]);
    }
    while let Some(field) = data.split_off(..usize::from(config.nal_length_size)) {
        let len = field
            .iter()
            .fold(0, |len, &byte| (len << 8) | usize::from(byte));
        let (unit, rest) = data.split_at(len.min(data.len()));
        if unit.is_empty() {
            break;
        }
        parts.extend([START_CODE, unit]);
        data = rest;
    }
    memory::joined(&parts)
}

/// Decodes the first slice up to its error. The rest of the picture is black.
fn first_blocks(stream: &[u8], most_pixels: usize) -> Option<Frame> {
    let mut sets = ParameterSets::default();
    let mut units = split_annex_b(stream).map(NalUnit::parse);
    let slice = loop {
        let unit = units.next()?.ok()?;
        if unit.header.unit_type.is_slice() {
            break unit;
        }
        sets.add(&unit).ok()?;
    };
    let header = SliceHeader::parse(&slice.rbsp, &slice.header, &sets, None).ok()?;
    let (pps, sps) = sets.get(header.slice_pic_parameter_set_id.into()).ok()?;
    let area = sps.pic_width_in_luma_samples as usize * sps.pic_height_in_luma_samples as usize;
    if area > most_pixels {
        return None;
    }

    let mut picture = Picture::new(sps, pps);
    let mut blocks = Reconstructor::new(sps, pps);
    blocks.start_slice(&header);
    let data = slice.rbsp.get(header.header_size..)?;
    let quantizer = header.slice_qp_y(&sets).ok()?;
    // This fails where the first try did, and leaves the blocks before that.
    let _ = decode_slice_segment(&mut picture, &header, quantizer, data, &mut blocks);
    let mut frame = blocks.finish(true).cropped(sps);
    if frame.planes[0].iter().all(|&luma| luma == 0) {
        return None;
    }
    // What was not reached is all zeros, and as a colour that would be green.
    let neutral = 1 << (frame.bit_depth[1] - 1);
    for chroma in frame.planes[1..].iter_mut().flatten() {
        if *chroma == 0 {
            *chroma = neutral;
        }
    }
    Some(frame)
}
