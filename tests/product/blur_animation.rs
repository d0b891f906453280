//! `faceloc blur` on animations and on TIFFs of several pages.

use std::fs::{self, File};
use std::io::Cursor;
use std::path::Path;

use image::codecs::{gif::GifDecoder, png::PngDecoder, webp::WebPDecoder};
use image::{AnimationDecoder, DynamicImage, Rgb, RgbImage, RgbaImage, imageops};
use tiff::decoder::DecodingResult;
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::Tag;

use crate::blur::*;
use crate::blur_transparency::open;
use crate::clips::*;
use crate::support::*;

/// Each frame and its milliseconds, as the `image` crate reads them.
fn read_frames(folder: impl AsRef<Path>, name: &str) -> Vec<(RgbaImage, u128)> {
    let bytes = Cursor::new(fs::read(folder.as_ref().join(name)).unwrap());
    let frames = match name.rsplit('.').next().unwrap() {
        "gif" => GifDecoder::new(bytes).unwrap().into_frames(),
        "png" => PngDecoder::new(bytes)
            .unwrap()
            .apng()
            .unwrap()
            .into_frames(),
        _ => WebPDecoder::new(bytes).unwrap().into_frames(),
    };
    let with_time = |frame: image::Frame| {
        let milliseconds = std::time::Duration::from(frame.delay()).as_millis();
        (frame.into_buffer(), milliseconds)
    };
    frames.map(Result::unwrap).map(with_time).collect()
}

fn opaque(frame: RgbaImage) -> RgbImage {
    DynamicImage::from(frame).into_rgb8()
}

#[test]
fn every_frame_is_copied_with_its_time_transparency_and_loops() {
    let folder = empty_folder();
    let strip = open(fixture("animated"), "frames.png");
    for name in files_in(&fixture("animated"))
        .into_iter()
        .filter(|name| name != "frames.png")
    {
        fs::copy(fixture("animated").join(&name), folder.path().join(&name)).unwrap();
        for (copy, loop_tag, loops) in [
            ("a.gif", "AnimationIterations", 2),
            ("a.png", "AnimationPlays", 3),
            ("a.webp", "AnimationLoopCount", 3),
        ] {
            assert_eq!(
                blur(&folder, &format!("{name} -o {copy} --overwrite -q"))
                    .expect(0)
                    .err,
                ""
            );
            let frames = read_frames(&folder, copy);
            assert_eq!(
                frames.iter().map(|frame| frame.1).collect::<Vec<_>>(),
                [50, 120, 70, 2000],
                "{name} {copy}"
            );
            for (index, (frame, _)) in frames.iter().enumerate() {
                let expected = imageops::crop_imm(&strip, 48 * index as u32, 0, 48, 32).to_image();
                let is_same = |(a, b): (&image::Rgba<u8>, &image::Rgba<u8>)| {
                    a[3] == b[3] && (a == b || a[3] == 0 || name == "lossy.webp")
                };
                assert!(
                    frame.pixels().zip(expected.pixels()).all(is_same),
                    "{name} {copy} {index}"
                );
            }
            assert_eq!(tags(folder.path(), copy)[loop_tag], loops, "{name} {copy}");
        }
    }
}

#[test]
fn a_patch_may_blend_and_be_taken_back() {
    use png::{BlendOp, DisposeOp};
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, 2, 1);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_animated(4, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    writer
        .write_image_data(&[200, 0, 0, 255, 200, 0, 0, 255])
        .unwrap();
    writer.set_frame_dimension(1, 1).unwrap();
    writer.set_frame_position(1, 0).unwrap();
    writer.set_blend_op(BlendOp::Over).unwrap();
    for (pixel, disposal) in [
        ([0, 0, 200, 128], DisposeOp::Previous),
        ([9, 9, 9, 0], DisposeOp::Background),
        ([9, 9, 9, 0], DisposeOp::None),
    ] {
        writer.set_dispose_op(disposal).unwrap();
        writer.write_image_data(&pixel).unwrap();
    }
    writer.finish().unwrap();

    let file = crate::support::stored_image(bytes).unwrap();
    let seen: Vec<_> = file
        .frames()
        .unwrap()
        .map(|frame| frame.unwrap().raster.flattened().into_raw())
        .collect();
    let right_pixels = [[200, 0, 0], [100, 0, 100], [200, 0, 0], [255, 255, 255]];
    assert_eq!(
        seen,
        right_pixels.map(|pixel| [[200, 0, 0], pixel].concat())
    );
}

#[test]
fn an_animation_is_hidden_before_between_and_after_its_sightings_without_ffmpeg() {
    let folder = empty_folder();
    let face = expected("face.png", 0)[0];
    for (options, name) in [
        ("", "a.gif"),
        ("-f apng", "a.png"),
        ("-c:v libwebp", "a.webp"),
    ] {
        make(
            folder.path(),
            30,
            "between(n,8,11)+between(n,18,20)",
            "",
            &format!("-an {options} -loop 0 {name}"),
        );
        let mut command = faceloc();
        command
            .args(["blur", "--model=cnn", "--style=solid", name, "-o", "out"])
            .current_dir(&folder);
        assert_eq!(command.env("PATH", "").run().expect(0).err, "");
        let copy: Vec<_> = read_frames(&folder, &format!("out/{name}"))
            .into_iter()
            .map(|frame| opaque(frame.0))
            .collect();
        let hidden =
            (0..30).filter(|&frame| is_black(&copy[frame as usize], face, 8 + SPEED * frame, 8));
        assert_eq!(
            hidden.collect::<Vec<_>>(),
            (3..=25).collect::<Vec<_>>(),
            "{name}"
        );
    }
}

#[test]
fn a_gif_keeps_its_own_colours_beside_what_is_hidden() {
    let folder = empty_folder();
    // The sample is a photo, so its palette is full.
    let mut scene = imageops::resize(
        &load(root().join("samples"), "astronaut.jpg"),
        320,
        128,
        imageops::Triangle,
    );
    imageops::replace(&mut scene, &load(fixture(""), "face.png"), 10, 8);
    scene.save(folder.path().join("a.png")).unwrap();
    ffmpeg(
        folder.path(),
        "-i a.png -vf split[a][b];[a]palettegen[p];[b][p]paletteuse a.gif",
    );
    blur(&folder, "a.gif -o b.gif").expect(0);
    let original = open(&folder, "a.gif");
    let copy = open(&folder, "b.gif");
    let changed = |columns: std::ops::Range<u32>| {
        copy.enumerate_pixels()
            .filter(|&(x, y, pixel)| columns.contains(&x) && *pixel != original[(x, y)])
            .count()
    };
    // The rarest colour may give its place to a new one.
    assert!(
        changed(140..320) < 20 && changed(0..140) > 5000,
        "{}",
        changed(140..320)
    );
    assert_eq!(run_in(&folder, "detect b.gif").expect(0).out, "");
}

#[test]
fn frames_that_are_left_out_are_named() {
    let folder = empty_folder();
    for source in [
        "animated/cleared.gif",
        "formats/sequence.avif",
        "formats/pages.tif",
    ] {
        fs::copy(
            fixture(source),
            folder.path().join(source.rsplit('/').next().unwrap()),
        )
        .unwrap();
    }
    for (arguments, warning) in [
        (
            "blur --model=cnn cleared.gif -o a.jpg",
            "cleared.gif: it is animated, and only its first frame is saved",
        ),
        (
            "blur --model=cnn sequence.avif -o b.gif",
            "sequence.avif: it is animated, and only its first frame is saved",
        ),
        (
            "blur --model=cnn pages.tif -o c.png",
            "pages.tif: only the first of its 2 pages is saved",
        ),
        (
            "detect cleared.gif",
            "cleared.gif: the GIF is animated; using its first frame",
        ),
    ] {
        assert_eq!(
            run_in(&folder, arguments)
                .expect(0)
                .says(&[warning])
                .err
                .matches("first")
                .count(),
            1
        );
    }
}

#[test]
fn a_cut_animation_keeps_the_frames_before_the_cut() {
    let folder = empty_folder();
    for name in ["cleared.gif", "replaced.png", "lossy.webp"] {
        let whole = fs::read(fixture("animated").join(name)).unwrap();
        fs::write(folder.path().join(name), &whole[..whole.len() * 4 / 5]).unwrap();
        blur(&folder, &format!("{name} -o out"))
            .expect(0)
            .says(&["is cut short"]);
        assert!(
            read_frames(&folder, &format!("out/{name}")).len() >= 3,
            "{name}"
        );
    }
}

#[test]
fn an_animation_past_the_limit_is_refused_before_it_is_read() {
    let folder = empty_folder();
    let frame = b"\x2c\0\0\0\0\x01\0\x01\0\0\x02\x02\x44\x01\0";
    let gif = |count: usize| {
        [
            &b"GIF89a\x20\0\x20\0\x80\0\0\0\0\0\xff\xff\xff"[..],
            &frame.repeat(count),
            b";",
        ]
        .concat()
    };
    for (count, flag, cause) in [
        (
            65,
            "--max-pixels=1024",
            "65 frames or pages have 66560 pixels",
        ),
        (100_001, "", "100000"),
    ] {
        fs::write(folder.path().join("a.gif"), gif(count)).unwrap();
        blur(&folder, &format!("a.gif -o b.gif {flag}"))
            .expect(1)
            .says(&["a.gif", cause, "past the limit"]);
        assert_eq!(files_in(folder.path()), ["a.gif"]);
    }
    fs::write(folder.path().join("a.gif"), gif(64)).unwrap();
    blur(&folder, "a.gif -o b.gif --max-pixels=1024").expect(0);
    assert_eq!(read_frames(&folder, "b.gif").len(), 64);
}

fn read_pages(path: &Path) -> Vec<RgbImage> {
    let mut decoder = tiff::decoder::Decoder::new(File::open(path).unwrap()).unwrap();
    let mut pages = Vec::new();
    loop {
        let (width, height) = decoder.dimensions().unwrap();
        let DecodingResult::U8(values) = decoder.read_image().unwrap() else {
            panic!("a page is not of bytes")
        };
        pages.push(RgbImage::from_raw(width, height, values).unwrap());
        if !decoder.more_images() {
            return pages;
        }
        decoder.next_image().unwrap();
    }
}

#[test]
fn every_page_of_a_tiff_is_hidden_and_upright() {
    let folder = empty_folder();
    let cover = RgbImage::from_pixel(40, 30, Rgb([200, 30, 30]));
    let mut encoder = TiffEncoder::new(File::create(folder.path().join("a.tif")).unwrap()).unwrap();
    let is_thumbnail = (Tag::NewSubfileType, 1);
    let upright = (Tag::Orientation, 1);
    for (image, (tag, value)) in [
        (&cover, upright),
        (&photo(), is_thumbnail),
        (&imageops::rotate270(&photo()), (Tag::Orientation, 6u32)),
        (&photo(), upright),
    ] {
        let mut page = encoder
            .new_image::<colortype::RGB8>(image.width(), image.height())
            .unwrap();
        page.encoder().write_tag(tag, value).unwrap();
        page.write_data(image).unwrap();
    }
    drop(encoder);

    assert_eq!(
        blur(&folder, "a.tif -o b.tif --style=solid").expect(0).err,
        ""
    );
    let pages = read_pages(&folder.path().join("b.tif"));
    assert!(pages.len() == 3 && pages[0] == cover && pages[1] == pages[2]);
    assert!(
        is_black(&pages[1], expected("face.png", 0)[0], 100, 8)
            && pages[1][(5, 5)] == photo()[(5, 5)]
    );

    blur(&folder, "a.tif -o c.tif --max-pixels=2000")
        .expect(1)
        .says(&["page 2: 128×320 pixels is past the limit"]);
    let whole = fs::read(folder.path().join("a.tif")).unwrap();
    fs::write(folder.path().join("cut.tif"), &whole[..whole.len() - 5000]).unwrap();
    blur(&folder, "cut.tif -o c.tif")
        .expect(0)
        .says(&["cut.tif: the TIFF is cut short"]);
    assert_eq!(read_pages(&folder.path().join("c.tif")).len(), 2);
}
