//! `faceloc blur` on animations and on TIFFs of several pages.

use std::fs::{self, File};
use std::io::Cursor;
use std::ops::Range;
use std::time::Duration;

use image::codecs::gif::GifDecoder;
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::{AnimationDecoder, DynamicImage, Frame, Rgb, RgbImage, RgbaImage, imageops};
use tempfile::TempDir;
use tiff::decoder::DecodingResult;
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::Tag;

use crate::clips::*;
use crate::support::*;

/// The frames of an animation, as the `image` crate reads them.
fn read_frames(folder: &TempDir, name: &str) -> Vec<Frame> {
    let bytes = Cursor::new(folder.bytes(name));
    let frames = match name.rsplit('.').next().unwrap() {
        "gif" => GifDecoder::new(bytes).unwrap().into_frames(),
        "png" => PngDecoder::new(bytes)
            .unwrap()
            .apng()
            .unwrap()
            .into_frames(),
        _ => WebPDecoder::new(bytes).unwrap().into_frames(),
    };
    frames.collect_frames().unwrap()
}

/// Asserts that `frames` have the times and the pictures of the animated fixtures, whose frames are
/// side by side in `frames.png`.
#[track_caller]
fn assert_is_fixture(frames: &[Frame], is_lossy: bool, case: &str) {
    let milliseconds = |frame: &Frame| Duration::from(frame.delay()).as_millis();
    let times: Vec<u128> = frames.iter().map(milliseconds).collect();
    assert_eq!(times, [50, 120, 70, 2000], "{case}");

    let strip: RgbaImage = image::open(fixture("animated/frames.png")).unwrap().into();
    for (number, frame) in (0..).zip(frames) {
        let expected = imageops::crop_imm(&strip, 48 * number, 0, 48, 32).to_image();
        for (got, wanted) in frame.buffer().pixels().zip(expected.pixels()) {
            assert_eq!(got[3], wanted[3], "{case} {number}");
            assert!(got == wanted || got[3] == 0 || is_lossy, "{case} {number}");
        }
    }
}

#[test]
fn every_frame_is_copied_with_its_time_transparency_and_loops() {
    let folder = empty_folder();
    let mut names = files_in(&fixture("animated"));
    names.retain(|name| name != "frames.png");
    for name in names {
        folder.put(&name, fixture("animated").join(&name));
        // A GIF counts its repeats, and the others count their plays.
        for (copy, loop_tag, loops) in [
            ("a.gif", "AnimationIterations", 2),
            ("a.png", "AnimationPlays", 3),
            ("a.webp", "AnimationLoopCount", 3),
        ] {
            let case = format!("{name} -o {copy} --overwrite -q");
            assert_eq!(folder.blur(&case).expect(0).err, "");
            assert_is_fixture(&read_frames(&folder, copy), name == "lossy.webp", &case);
            assert_eq!(folder.tags(copy)[loop_tag], loops, "{case}");
        }
    }
}

#[test]
fn a_patch_may_blend_and_be_taken_back() {
    use png::{BlendOp, DisposeOp};

    // The first frame is two red pixels, and each later one is a patch over the right pixel.
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, 2, 1);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_animated(4, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    writer
        .write_image_data(&[200, 0, 0, 255].repeat(2))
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

    let file = stored_image(bytes).unwrap();
    let frames = file.frames().unwrap().map(Result::unwrap);
    let shown: Vec<Vec<u8>> = frames.map(|it| it.raster.flattened().into_raw()).collect();
    let right_pixels = [[200, 0, 0], [100, 0, 100], [200, 0, 0], [255, 255, 255]];
    assert_eq!(shown, right_pixels.map(|it| [[200, 0, 0], it].concat()));
}

#[test]
fn an_animation_is_hidden_before_between_and_after_its_sightings_without_ffmpeg() {
    let folder = empty_folder();
    let clip = Clip::of(30).with_face_if("between(n,8,11)+between(n,18,20)");
    for (options, name) in [
        ("", "a.gif"),
        ("-f apng", "a.png"),
        ("-c:v libwebp", "a.webp"),
    ] {
        folder.make(clip, &format!("-an {options} -loop 0 {name}"));
        let mut command = folder.command(&format!("blur --model=cnn --style=solid {name} -o out"));
        assert_eq!(command.env("PATH", "").run().expect(0).err, "");

        let opaque = |frame: Frame| DynamicImage::from(frame.into_buffer()).into_rgb8();
        let frames = read_frames(&folder, &format!("out/{name}"));
        let copy: Vec<RgbImage> = frames.into_iter().map(opaque).collect();
        assert_eq!(copy.len(), 30, "{name}");
        assert_eq!(
            frames_with_black_face(&copy),
            Vec::from_iter(3..=25),
            "{name}"
        );
    }
}

#[test]
fn a_gif_keeps_its_own_colours_beside_what_is_hidden() {
    let folder = empty_folder();
    // The sample is a photo, so its palette is full.
    let sample = faceloc::load_image(root().join("samples/astronaut.jpg")).unwrap();
    let mut scene = imageops::resize(&sample, 320, 128, imageops::Triangle);
    imageops::replace(&mut scene, &face_image(), 10, 8);
    folder.save("a.png", &scene);
    folder.ffmpeg("-i a.png -vf split[a][b];[a]palettegen[p];[b][p]paletteuse a.gif");
    folder.blur("a.gif -o b.gif").expect(0);

    let original = folder.rgba_image("a.gif");
    let copy = folder.rgba_image("b.gif");
    let changed_in = |columns: Range<u32>| {
        let pixels = copy
            .enumerate_pixels()
            .filter(|(x, ..)| columns.contains(x));
        pixels.filter(|&(x, y, it)| *it != original[(x, y)]).count()
    };
    assert!(changed_in(0..140) > 5000);
    // The rarest colour may give its place to a new one.
    assert!(changed_in(140..320) < 20, "{}", changed_in(140..320));
    assert_eq!(folder.run("detect b.gif").expect(0).out, "");
}

#[test]
fn frames_that_are_left_out_are_named() {
    let folder = empty_folder();
    folder.put("cleared.gif", fixture("animated/cleared.gif"));
    folder.put("sequence.avif", fixture("formats/sequence.avif"));
    folder.put("pages.tif", fixture("formats/pages.tif"));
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
        let ran = folder.run(arguments).expect(0).says(&[warning]);
        assert_eq!(ran.err.matches("first").count(), 1, "{}", ran.err);
    }
}

#[test]
fn a_cut_animation_keeps_the_frames_before_the_cut() {
    let folder = empty_folder();
    for name in ["cleared.gif", "replaced.png", "lossy.webp"] {
        let whole = fs::read(fixture("animated").join(name)).unwrap();
        folder.write(name, &whole[..whole.len() * 4 / 5]);
        let ran = folder.blur(&format!("{name} -o out"));
        ran.expect(0).says(&["is cut short"]);
        let frames = read_frames(&folder, &format!("out/{name}"));
        assert!(frames.len() >= 3, "{name}");
    }
}

/// A GIF of 32×32 pixels, each of whose frames paints one of them.
fn gif_of(frame_count: usize) -> Vec<u8> {
    let header = b"GIF89a\x20\0\x20\0\x80\0\0\0\0\0\xff\xff\xff";
    let frame = b"\x2c\0\0\0\0\x01\0\x01\0\0\x02\x02\x44\x01\0";
    [&header[..], &frame.repeat(frame_count), b";"].concat()
}

#[test]
fn an_animation_past_the_limit_is_refused_before_it_is_read() {
    let folder = empty_folder();
    let low_limit = "--max-pixels=1024";
    for (frame_count, flag, cause) in [
        (65, low_limit, "65 frames or pages have 66560 pixels"),
        (100_001, "", "100000"),
    ] {
        folder.write("a.gif", gif_of(frame_count));
        let ran = folder.blur(&format!("a.gif -o b.gif {flag}"));
        ran.expect(1).says(&["a.gif", cause, "past the limit"]);
        assert_eq!(folder.files(), ["a.gif"]);
    }
    folder.write("a.gif", gif_of(64));
    folder
        .blur(&format!("a.gif -o b.gif {low_limit}"))
        .expect(0);
    assert_eq!(read_frames(&folder, "b.gif").len(), 64);
}

fn read_pages(folder: &TempDir, name: &str) -> Vec<RgbImage> {
    let mut decoder = tiff::decoder::Decoder::new(Cursor::new(folder.bytes(name))).unwrap();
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
    let upright = (Tag::Orientation, 1u32);
    let lying = (Tag::Orientation, 6);
    let thumbnail = (Tag::NewSubfileType, 1);
    let mut encoder = TiffEncoder::new(File::create(folder.at("a.tif")).unwrap()).unwrap();
    for (image, (tag, value)) in [
        (&cover, upright),
        (&photo(), thumbnail),
        (&imageops::rotate270(&photo()), lying),
        (&photo(), upright),
    ] {
        let (width, height) = image.dimensions();
        let mut page = encoder.new_image::<colortype::RGB8>(width, height).unwrap();
        page.encoder().write_tag(tag, value).unwrap();
        page.write_data(image).unwrap();
    }
    drop(encoder);

    assert_eq!(
        folder.blur("a.tif -o b.tif --style=solid").expect(0).err,
        ""
    );
    let pages = read_pages(&folder, "b.tif");
    assert_eq!(pages.len(), 3);
    assert!(pages[0] == cover && pages[1] == pages[2]);
    assert!(is_black(&pages[1], face_in_photo()));
    assert_eq!(pages[1][(5, 5)], photo()[(5, 5)]);

    let limited = folder.blur("a.tif -o c.tif --max-pixels=2000").expect(1);
    limited.says(&["page 2: 128×320 pixels is past the limit"]);

    let whole = folder.bytes("a.tif");
    folder.write("cut.tif", &whole[..whole.len() - 5000]);
    let cut = folder.blur("cut.tif -o c.tif").expect(0);
    cut.says(&["cut.tif: the TIFF is cut short"]);
    assert_eq!(read_pages(&folder, "c.tif").len(), 2);
}
