//! The public API.

use faceloc::ndarray::{Array3, Axis, ShapeBuilder, s};
use faceloc::{AsImage, ChannelOrder, Detector, Device, Error, Face, ImageView, Precision};
use image::{DynamicImage, RgbImage};

use crate::support::*;

fn detector(threads: usize) -> Detector {
    Detector::builder()
        .weights(weights())
        .device(Device::Cpu)
        .threads(threads)
        .build()
        .unwrap()
}

fn edges(faces: &[Face]) -> Vec<[i64; 4]> {
    faces
        .iter()
        .map(|face| [face.top, face.right, face.bottom, face.left].map(i64::from))
        .collect()
}

#[test]
fn every_form_of_pixels_gives_the_same_faces() {
    let detector = detector(0);
    let image = faceloc::load_image(fixture("edge.jpg")).unwrap();
    let want = detector.face_locations(&image, 0).unwrap();
    assert_eq!(edges(&want), expected("edge.jpg", 0));

    let (width, height) = image.dimensions();
    let array =
        Array3::from_shape_vec((height as usize, width as usize, 3), image.to_vec()).unwrap();
    let mut fortran = Array3::zeros(array.dim().f());
    fortran.assign(&array);
    let bgr = array
        .slice(s![.., .., ..;-1])
        .as_standard_layout()
        .into_owned();
    let pixel = |&[red, green, blue]: &[u8; 3]| [blue, green, red, 7];
    let padded: Vec<u8> = image
        .chunks(3 * width as usize)
        .flat_map(|row| row.as_chunks().0.iter().flat_map(pixel).chain([0; 5]))
        .collect();
    let dynamic = DynamicImage::from(image.clone());
    let forms: [&dyn AsImage; 7] = [
        &dynamic,
        &dynamic.to_rgba8(),
        &DynamicImage::from(dynamic.to_rgb16()),
        &array.view(),
        &fortran,
        &bgr.slice(s![.., .., ..;-1]),
        &ImageView::new(
            &padded,
            width,
            height,
            4 * width as usize + 5,
            ChannelOrder::Bgra,
        )
        .unwrap(),
    ];
    assert_eq!(
        detector.batch_face_locations(&forms, 0).unwrap(),
        vec![want; 7]
    );

    let gray = detector
        .face_locations(&array.index_axis(Axis(2), 1), 0)
        .unwrap();
    let green = RgbImage::from_fn(width, height, |x, y| [image[(x, y)][1]; 3].into());
    assert!(!gray.is_empty() && gray == detector.face_locations(&green, 0).unwrap());
}

#[test]
fn a_bgra_frame_with_its_channels_reversed_gives_the_right_faces_or_an_error() {
    let detector = detector(0);
    let image = faceloc::load_image(fixture("face.png")).unwrap();
    let want = detector.face_locations(&image, 0).unwrap();
    let shape = (image.height() as usize, image.width() as usize, 4);
    let mut bgra = Array3::from_shape_fn(shape, |(y, x, channel)| {
        let [red, green, blue] = image[(x as u32, y as u32)].0;
        [blue, green, red, 255][channel]
    });
    let reversed = bgra.slice(s![.., .., ..;-1]);
    assert_eq!(detector.face_locations(&reversed, 0).unwrap(), want);
    assert_eq!(
        detector
            .face_locations(&reversed.as_standard_layout(), 0)
            .unwrap(),
        want
    );

    bgra.slice_mut(s![..20, .., 3]).fill(0);
    let error = detector
        .face_locations(&bgra.slice(s![.., .., ..;-1]), 0)
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("(112, 105, 4) has its four channels reversed"),
        "{error}"
    );
    assert_eq!(
        detector
            .face_locations(&bgra.slice(s![.., .., ..3;-1]), 0)
            .unwrap(),
        want
    );
}

#[test]
fn a_batch_of_any_sizes_equals_single_calls_from_any_threads() {
    let mut images = ["group.jpg", "face.png", "strip.jpg"]
        .map(|name| faceloc::load_image(fixture(name)).unwrap())
        .to_vec();
    images.splice(1..1, [RgbImage::new(0, 0), RgbImage::new(1, 1)]);
    let shared = detector(0);
    let batch = detector(1).batch_face_locations(&images, 1).unwrap();
    assert_eq!(edges(&batch[0]), expected("group.jpg", 1));
    std::thread::scope(|scope| {
        for (image, want) in images.iter().zip(&batch) {
            scope.spawn(|| assert_eq!(shared.face_locations(image, 1).unwrap(), *want));
        }
    });
    assert!(
        shared
            .batch_face_locations(&images[..0], 0)
            .unwrap()
            .is_empty()
    );
}

#[test]
fn senseless_input_is_an_error() {
    let detector = detector(1);
    assert!(matches!(
        ImageView::new(&[0; 11], 2, 2, 6, ChannelOrder::Rgb),
        Err(Error::InvalidInput(_))
    ));
    assert!(matches!(
        ImageView::new(&[0; 99], 2, 2, 5, ChannelOrder::Rgb),
        Err(Error::InvalidInput(_))
    ));
    assert!(matches!(
        ImageView::new(&[], u32::MAX, u32::MAX, usize::MAX, ChannelOrder::Rgba),
        Err(Error::InvalidInput(_))
    ));
    assert!(matches!(
        detector.face_locations(&Array3::zeros((9, 9, 2)), 0),
        Err(Error::InvalidInput(_))
    ));
    assert!(matches!(
        detector.face_locations(&RgbImage::new(9, 9), u32::MAX),
        Err(Error::TooLarge(_))
    ));
    assert!(matches!(
        Detector::builder().threshold(f32::NAN).build(),
        Err(Error::InvalidInput(_))
    ));
    let missing = faceloc::load_image("no such.jpg").unwrap_err();
    assert!(missing.to_string().starts_with("no such.jpg: "));
}

#[test]
fn the_backend_says_what_runs() {
    let backend = detector(1).backend();
    assert_eq!(
        (backend.device, backend.precision, backend.skipped.len()),
        (Device::Cpu, Precision::F32, 0)
    );
}
