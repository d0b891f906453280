//! HEVC, the coding of a HEIC's pictures.

use heifer::heifer_hevc_dec::decoder::{DecodeOptions, decode_picture};
use heifer::heifer_hevc_dec::nal::{NalUnit, split_annex_b};
use heifer::heifer_hevc_dec::params::ParameterSets;
use heifer::heifer_hevc_dec::recon::{Frame, Reconstructor};
use heifer::heifer_hevc_dec::slice::SliceHeader;
use heifer::heifer_hevc_dec::syntax::{Picture, decode_slice_segment};
use heifer::heifer_isobmff::boxes::HevcConfig;

use crate::{Cause, Flaw, memory};

const START_CODE: &[u8] = &[0, 0, 0, 1];

/// Decodes a picture of at most `most_pixels`, as far as it can be.
pub fn decode(
    config: &HevcConfig,
    data: &[u8],
    most_pixels: usize,
) -> Result<(Frame, Option<Flaw>), Cause> {
    let stream = stream(config, data)?;
    match decode_picture(
        &stream,
        DecodeOptions {
            max_pixels: most_pixels as u64,
            ..Default::default()
        },
    ) {
        Ok(frame) => Ok((frame, None)),
        Err(error) => Ok((
            first_blocks(&stream, most_pixels).ok_or(error)?,
            Some(Flaw::Damaged),
        )),
    }
}

/// The parameters and the picture's units, each after a start code and not a length. The last may be cut short.
fn stream(config: &HevcConfig, mut data: &[u8]) -> Result<Vec<u8>, Cause> {
    let mut parts: Vec<&[u8]> = config
        .nal_units
        .iter()
        .flat_map(|unit| [START_CODE, unit])
        .collect();
    while let Some(field) = data.split_off(..usize::from(config.nal_length_size)) {
        let len = field
            .iter()
            .fold(0, |len, &byte| len << 8 | usize::from(byte));
        let Some(unit) = data
            .split_off(..len.min(data.len()))
            .filter(|unit| !unit.is_empty())
        else {
            break;
        };
        parts.extend([START_CODE, unit]);
    }
    memory::joined(&parts)
}

/// The blocks of the first slice that come before an error. The rest of the picture is black.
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
    if sps.pic_width_in_luma_samples as usize * sps.pic_height_in_luma_samples as usize
        > most_pixels
    {
        return None;
    }

    let mut picture = Picture::new(sps, pps);
    let mut blocks = Reconstructor::new(sps, pps);
    blocks.start_slice(&header);
    let data = slice.rbsp.get(header.header_size..)?;
    // The error is the one that brought us here.
    let _ = decode_slice_segment(
        &mut picture,
        &header,
        header.slice_qp_y(&sets).ok()?,
        data,
        &mut blocks,
    );
    let mut frame = blocks.finish(true).cropped(sps);
    if frame.planes[0].iter().all(|&luma| luma == 0) {
        return None;
    }
    // What was not reached is all zeros, which as colour would be green.
    let neutral = 1 << (frame.bit_depth[1] - 1);
    frame.planes[1..]
        .iter_mut()
        .flatten()
        .filter(|chroma| **chroma == 0)
        .for_each(|chroma| *chroma = neutral);
    Some(frame)
}
