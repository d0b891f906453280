//! What is written is read back as it was.

use std::io::Cursor;
use std::path::Path;

use image::{GrayImage, Luma, Rgb, RgbImage};

use super::{Animation, AnimationWriter, Format, Picture, Tags, Timing, WriteError, encode_copy};
use crate::{Delay, Raster, ReadOptions, Resolution, StoredImage};

const WIDTH: u32 = 6;
const HEIGHT: u32 = 4;

fn gradient() -> RgbImage {
    RgbImage::from_fn(WIDTH, HEIGHT, |x, y| Rgb([40 * x as u8, 60 * y as u8, 90]))
}

/// An alpha that erases the first column.
fn first_column_erased() -> GrayImage {
    GrayImage::from_fn(WIDTH, HEIGHT, |x, _| {
        Luma([if x == 0 { 0 } else { u8::MAX }])
    })
}

fn read(bytes: Vec<u8>) -> StoredImage {
    StoredImage::from_bytes(bytes, Path::new("test"), ReadOptions::default()).unwrap()
}

fn write(format: Format, alpha: Option<GrayImage>, tags: &Tags) -> Result<Vec<u8>, WriteError> {
    let picture = Picture {
        image: &mut gradient(),
        alpha,
        profile: None,
    };
    encode_copy(picture, None, tags, format, Path::new("test"))
}

#[test]
fn a_format_is_told_by_its_ending_in_either_case() {
    assert_eq!(Format::of(Path::new("a.b/c.JPEG")), Some(Format::Jpeg));
    assert_eq!(Format::of(Path::new("a.heic")), None);
    assert_eq!(Format::of(Path::new("png")), None);
}

#[test]
fn transparency_is_kept_and_the_colours_under_it_are_not() {
    for format in [Format::Png, Format::WebP, Format::Gif, Format::Bmp] {
        let bytes = write(format, Some(first_column_erased()), &Tags::default()).unwrap();
        let raster = read(bytes).decode_for_copy().unwrap();
        assert_eq!(raster.alpha, Some(first_column_erased()), "{format:?}");
        assert_eq!(raster.image[(0, 3)], Rgb([0; 3]), "{format:?}");
        assert_eq!(raster.image[(5, 3)], gradient()[(5, 3)], "{format:?}");
    }
}

#[test]
fn a_format_without_transparency_shows_white_in_its_place() {
    let bytes = write(Format::Ppm, Some(first_column_erased()), &Tags::default()).unwrap();
    assert_eq!(read(bytes).decode().unwrap()[(0, 3)], Rgb([u8::MAX; 3]));
}

#[test]
fn xmp_is_kept_whether_its_length_is_odd_or_even() {
    for format in [Format::Jpeg, Format::Png, Format::WebP, Format::Gif] {
        for xmp in ["<odd/> ", "<even/> "] {
            let tags = Tags {
                xmp: Some(xmp.into()),
                ..Tags::default()
            };
            let file = read(write(format, None, &tags).unwrap());
            assert_eq!(
                file.metadata().xmp.as_deref(),
                Some(xmp.as_bytes()),
                "{format:?}"
            );
            assert_eq!(file.warning(), None, "{format:?}");
        }
    }
}

#[test]
fn xmp_that_is_too_long_for_a_jpeg_is_refused() {
    let tags = Tags {
        xmp: Some(" ".repeat(1 << 16)),
        ..Tags::default()
    };
    let error = write(Format::Jpeg, None, &tags).unwrap_err();
    assert!(matches!(error, WriteError::DoesNotFit(_)), "{error}");
}

#[test]
fn the_shape_of_a_pixel_is_kept() {
    let resolution = Some(Resolution {
        across: 1.0,
        down: 2.0,
        is_per_inch: false,
    });
    for format in [Format::Jpeg, Format::Png, Format::Bmp] {
        let tags = Tags {
            resolution,
            ..Tags::default()
        };
        let read_back = read(write(format, None, &tags).unwrap())
            .resolution()
            .unwrap();
        assert_eq!(read_back.pixel_aspect(), 2.0, "{format:?}");
    }
}

#[test]
fn frames_that_are_stored_in_part_are_read_back_whole() {
    let mut changed = gradient();
    changed[(3, 3)] = Rgb([1, 2, 3]);
    let images = [gradient(), changed.clone(), changed];
    let delay = Delay {
        ticks: 1,
        ticks_per_second: 4,
    };
    for format in [Format::Png, Format::WebP, Format::Gif] {
        let animation = Animation {
            width: WIDTH,
            height: HEIGHT,
            has_alpha: false,
            profile: None,
            timing: Timing {
                frames: images.len(),
                plays: 3,
            },
        };
        let mut bytes = Cursor::new(Vec::new());
        let mut writer = AnimationWriter::new(
            &mut bytes,
            animation,
            &Tags::default(),
            format,
            Path::new("test"),
        )
        .unwrap();
        for image in images.clone() {
            writer
                .add(Raster { image, alpha: None }, None, delay)
                .unwrap();
        }
        writer.finish().unwrap();

        let file = read(bytes.into_inner());
        assert_eq!(file.plays(), 3, "{format:?}");
        let mut read_back = Vec::new();
        for frame in file.frames().unwrap() {
            let frame = frame.unwrap();
            assert_eq!(frame.delay.seconds(), 0.25, "{format:?}");
            read_back.push(frame.raster.image);
        }
        assert_eq!(read_back, images, "{format:?}");
    }
}
