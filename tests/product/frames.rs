//! Frames in every format give the results of their conversion to RGB.

use faceloc::ndarray::{Array3, s};
use faceloc::{
    AsImage, ChannelOrder, ColorSpace, Details, Detector, Device, ImageView, Landmarks, Search,
};
use image::RgbImage;
use sha2::{Digest, Sha256};

use crate::encoders::tiny_encoder;
use crate::support::*;

/// The bytes of each plane of an image, as rows. Its width is odd.
fn planes_of(image: &RgbImage, order: ChannelOrder) -> Vec<Vec<Vec<u8>>> {
    let (width, height) = image.dimensions();
    let rgb = |x: u32, y: u32| image.get_pixel(x.min(width - 1), y).0;
    let yuv = |x: u32, y: u32| {
        let [red, green, blue] = rgb(x, y).map(f32::from);
        let luma = 0.299 * red + 0.587 * green + 0.114 * blue;
        [
            16.0 + 0.859 * luma,
            128.0 + 0.496 * (blue - luma),
            128.0 + 0.627 * (red - luma),
        ]
        .map(|value| value as u8)
    };
    let plane = |across: usize, down: usize, bytes: &dyn Fn(u32, u32) -> Vec<u8>| {
        let row = |y| {
            (0..width)
                .step_by(across)
                .flat_map(|x| bytes(x, y))
                .collect()
        };
        (0..height).step_by(down).map(row).collect()
    };
    let luma = plane(1, 1, &|x, y| vec![yuv(x, y)[0]]);
    let chroma = |at: usize| plane(2, 2, &|x, y| vec![yuv(x, y)[at]]);
    let channel = |at: usize| plane(1, 1, &|x, y| vec![rgb(x, y)[at]]);
    match order {
        ChannelOrder::Bgr => vec![plane(1, 1, &|x, y| rgb(x, y).into_iter().rev().collect())],
        ChannelOrder::Chw => vec![channel(0), channel(1), channel(2)],
        ChannelOrder::Nv12 => vec![luma, plane(2, 2, &|x, y| yuv(x, y)[1..].to_vec())],
        ChannelOrder::I420 => vec![luma, chroma(1), chroma(2)],
        _ => vec![plane(2, 1, &|x, y| {
            let [left, u, v] = yuv(x, y);
            vec![left, u, yuv(x + 1, y)[0], v]
        })],
    }
}

fn detector() -> Detector {
    recognition_weights();
    let builder = Detector::builder().device(Device::Cpu).weights(weights());
    builder.encoder(tiny_encoder()).build().unwrap()
}

#[test]
fn each_format_gives_the_faces_of_its_conversion_whichever_way_its_rows_run() {
    use ChannelOrder::{Bgr, Chw, I420, Nv12, Yuyv};
    let image = face_image();
    let detector = detector();
    let details = Details::default()
        .landmarks(Landmarks::Small)
        .encodings(true);
    for (order, is_bottom_up) in [Bgr, Chw, Nv12, I420, Yuyv]
        .into_iter()
        .flat_map(|it| [(it, false), (it, true)])
    {
        let mut padded = Vec::new();
        for mut rows in planes_of(&image, order) {
            if is_bottom_up {
                rows.reverse();
            }
            padded.push((rows.join(&[7; 3][..]), rows[0].len() + 3));
        }
        let planes: Vec<(&[u8], usize)> = padded
            .iter()
            .map(|(bytes, stride)| (&bytes[..], *stride))
            .collect();
        let frame = ImageView::from_planes(&planes, image.width(), image.height(), order).unwrap();
        let frame = frame.bottom_up(is_bottom_up);

        let converted = frame.to_rgb().unwrap();
        let errors = converted
            .iter()
            .zip(image.iter())
            .map(|(a, b)| usize::from(a.abs_diff(*b)));
        assert!(errors.sum::<usize>() < 3 * image.len(), "{order}");
        for search in [
            Search::upsample(0),
            Search::upsample(1).rotations(is_bottom_up),
            Search::min_face(96),
        ] {
            let faces = detector.describe_faces(&frame, search, details).unwrap();
            assert_eq!(
                faces,
                detector
                    .describe_faces(&converted, search, details)
                    .unwrap(),
                "{order}"
            );
            assert!(
                faces.len() == 1 || search == Search::min_face(96),
                "{order}"
            );
        }
    }
}

/// The hashes are those of `cvtColor` in OpenCV 5.1.0.
#[test]
fn yuv_has_the_very_pixels_of_opencv() {
    let bytes: Vec<u8> = (0..2 * 64 * 48)
        .map(|at| (at * at / 7 + at * 37) as u8)
        .collect();
    for (order, stride, expected) in [
        (ChannelOrder::Nv12, 64, 0x8ead_e4c9_4b63_9aef_u64),
        (ChannelOrder::I420, 64, 0x20be_34d0_5422_5099),
        (ChannelOrder::Yuyv, 128, 0x7ec2_b3db_00dd_2479),
    ] {
        let rows = if order == ChannelOrder::Yuyv { 48 } else { 72 };
        let frame = ImageView::new(&bytes[..rows * stride], 64, 48, stride, order).unwrap();
        let hash = Sha256::digest(frame.to_rgb().unwrap().as_raw());
        assert_eq!(hash[..8], expected.to_be_bytes(), "{order}");
    }
}

#[test]
fn the_colour_space_decides_what_the_numbers_mean() {
    let red_in_hd = [63, 63, 63, 63, 102, 240];
    let frame = ImageView::new(&red_in_hd, 2, 2, 2, ChannelOrder::Nv12).unwrap();
    let colour = |space| {
        frame
            .clone()
            .color_space(space)
            .to_rgb()
            .unwrap()
            .get_pixel(1, 1)
            .0
    };
    assert_eq!(colour(ColorSpace::Bt709), [255, 1, 0]);
    assert_eq!(colour(ColorSpace::Bt709Full), [239, 15, 15]);
    assert_eq!(colour(ColorSpace::Bt601), [233, 0, 2]);
    assert_eq!(
        "bt709-full".parse::<ColorSpace>().unwrap(),
        ColorSpace::Bt709Full
    );
}

#[test]
fn planes_that_do_not_hold_the_frame_are_refused_by_their_number() {
    let bytes = [0; 16];
    let refusal = |planes: &[(&[u8], usize)]| {
        let view = ImageView::from_planes(planes, 4, 4, ChannelOrder::Nv12);
        view.unwrap_err().to_string()
    };
    assert!(refusal(&[(&bytes, 4)]).contains("for nv12 it has to be 2"));
    assert!(refusal(&[(&bytes, 4), (&bytes[..7], 4)]).contains("plane 1 of 4×4 nv12"));
    assert!(refusal(&[(&bytes, 3), (&bytes, 4)]).contains("plane 0"));
    assert!(ImageView::new(&bytes, 4, 4, 4, ChannelOrder::I420).is_err());
}

#[test]
fn a_buffer_that_may_have_spare_rows_between_its_planes_is_refused() {
    let bytes = vec![0; 4096 + 256 * 192 * 3 / 2];
    for order in [ChannelOrder::Nv12, ChannelOrder::I420] {
        let view = |len, height| ImageView::new(&bytes[..len], 240, height, 256, order);
        let error = view(256 * 192 * 3 / 2, 180).unwrap_err().to_string();
        assert!(error.contains("are 192 rows"), "{error}");
        assert!(view(256 * 192 * 3 / 2, 192).is_ok());
        assert!(view(bytes.len(), 180).is_ok());
        // These are the frame's own bytes, though they are also 128 rows of that stride.
        assert!(ImageView::new(&bytes[..21 * 192], 21, 126, 21, order).is_ok());
    }
}

#[test]
fn an_array_may_have_its_channels_first_in_memory_and_its_rows_reversed() {
    let image = face_image();
    let shape = (3, image.height() as usize, image.width() as usize);
    let upside_down = Array3::from_shape_fn(shape, |(channel, y, x)| {
        image.get_pixel(x as u32, image.height() - 1 - y as u32)[channel]
    });
    let view = upside_down
        .slice(s![.., ..;-1, ..])
        .permuted_axes([1, 2, 0]);
    assert!(view.as_image().unwrap().to_rgb().unwrap() == image);
}
