//! Every public item of the released crate. Most of the checking is the compiler's.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

use faceloc::image::{DynamicImage, GrayImage, ImageBuffer, Rgb, RgbImage, RgbaImage};
use faceloc::ndarray::{Array2, Array3, ArrayView2, ArrayView3};
use faceloc::{
    AsImage, Backend, ChannelOrder, Decoder, Detector, DetectorBuilder, Device, Error, Face,
    ImageFile, ImageView, Kernels, Loader, Model, Precision, Search, Skipped,
};

use crate::support::*;

/// Compiles only if each of the types has the bounds.
macro_rules! all_have {
    ([$($bounds:tt)*]: $($type:ty),*) => {
        const _: () = {
            const fn check<T: ?Sized + $($bounds)*>() {}
            $(check::<$type>();)*
        };
    };
}

all_have!([Debug + Send + Sync + Unpin + 'static]:
    Backend, ChannelOrder, Decoder, Detector, DetectorBuilder, Device, Error, Face, ImageFile, ImageView<'static>,
    Kernels, Loader, Model, Precision, Search, Skipped);
all_have!([UnwindSafe + RefUnwindSafe]:
    Backend, ChannelOrder, Decoder, DetectorBuilder, Device, Error, Face, ImageFile, ImageView<'static>, Kernels,
    Loader, Model, Precision, Search, Skipped);
all_have!([Clone]: Backend, DetectorBuilder, Face, ImageView<'static>, Skipped);
all_have!([Copy]: ChannelOrder, Decoder, Device, Kernels, Loader, Model, Precision, Search);
all_have!([Default]: Decoder, DetectorBuilder, Device, Loader, Model, Precision, Search);
all_have!([PartialEq]: Backend, Face, Skipped);
all_have!([Eq]: Search);
all_have!([Eq + Hash]: ChannelOrder, Decoder, Device, Kernels, Model, Precision);
all_have!([Display]: Backend, Decoder, Device, Error, Kernels, Model, Precision);
all_have!([FromStr<Err = Error>]: Decoder, Device, Kernels, Model, Precision);
all_have!([From<u32>]: Search);
all_have!([std::error::Error]: Error);
all_have!([serde::Serialize]: Face);
all_have!([AsImage]:
    ImageView<'static>, RgbImage, RgbaImage, GrayImage, DynamicImage, ImageBuffer<Rgb<u8>, &'static [u8]>,
    Array2<u8>, Array3<u8>, ArrayView2<'static, u8>, ArrayView3<'static, u8>, &'static RgbImage, &'static dyn AsImage);

/// A user's own image, with the one method that is required.
struct Own(RgbImage);

impl AsImage for Own {
    fn as_image(&self) -> Result<ImageView<'_>, Error> {
        let (width, height): (u32, u32) = self.0.dimensions();
        ImageView::new(
            &self.0,
            width,
            height,
            3 * width as usize,
            ChannelOrder::Rgb,
        )
    }
}

fn edges(faces: &[Face]) -> Vec<[i64; 4]> {
    let of = |face: &Face| {
        let _: (f32, &Option<String>) = (face.score, &face.label);
        let edges: [u32; 4] = [face.top, face.right, face.bottom, face.left];
        edges.map(i64::from)
    };
    faces.iter().map(of).collect()
}

fn kind(error: &Error) -> &'static str {
    fn typed(_: &PathBuf, _: &String) {}
    match error {
        Error::Image { path, cause, .. } => {
            typed(path, cause);
            "image"
        }
        Error::Weights { path, cause, .. } => {
            typed(path, cause);
            "weights"
        }
        Error::WeightsMissing(_) => "missing",
        Error::Device(_) => "device",
        Error::TooLarge(_) => "too large",
        Error::InvalidInput(_) => "invalid",
        _ => "newer",
    }
}

#[test]
fn settings_keep_their_names_and_defaults() {
    fn named<T: FromStr<Err = Error> + Display + Debug + PartialEq>(values: &[T], names: &str) {
        assert_eq!(
            values
                .iter()
                .map(T::to_string)
                .collect::<Vec<_>>()
                .join(" "),
            names
        );
        assert_eq!(
            names
                .split(' ')
                .map(|name| name.parse().unwrap())
                .collect::<Vec<T>>(),
            values
        );
    }
    use Kernels::{Avx2, Avx512, Cudnn, Neon, Portable, Sm30, Sm75, Sm80, Sm90};
    named(&[Portable, Avx2, Avx512, Neon], "portable avx2 avx512 neon");
    named(
        &[Sm30, Sm75, Sm80, Sm90, Cudnn],
        "sm30 sm75 sm80 sm90 cudnn",
    );
    named(&[Model::Cnn, Model::default()], "cnn cnn");
    named(
        &[
            Precision::Auto,
            Precision::F32,
            Precision::F16,
            Precision::default(),
        ],
        "auto f32 f16 auto",
    );
    named(
        &[Decoder::Cpu, Decoder::Nvjpeg, Decoder::default()],
        "cpu nvjpeg cpu",
    );
    named(
        &[
            Device::Auto,
            Device::Cpu,
            Device::Cuda(1_usize),
            Device::default(),
        ],
        "auto cpu cuda:1 auto",
    );
    assert_eq!("cuda".parse::<Device>().unwrap(), Device::Cuda(0));
    assert_eq!(kind(&"abacus".parse::<Device>().unwrap_err()), "invalid");
    assert_eq!(
        [Search::default(), Search::from(1)],
        [Search::upsample(0), Search::upsample(1).rotations(false)]
    );

    let made: [fn(String) -> Error; 4] = [
        Error::WeightsMissing,
        Error::Device,
        Error::TooLarge,
        Error::InvalidInput,
    ];
    assert_eq!(
        made.map(|make| kind(&make(String::new()))),
        ["missing", "device", "too large", "invalid"]
    );
}

#[test]
fn a_detector_takes_every_setting_and_every_kind_of_image() -> Result<(), Error> {
    let builder: DetectorBuilder = Detector::builder()
        .model(Model::Cnn)
        .weights(weights())
        .threshold(0.0_f32);
    let builder = builder
        .device(Device::Cpu)
        .kernels(Kernels::Portable)
        .precision(Precision::F32);
    let builder = builder
        .decoder(Decoder::Cpu)
        .threads(1_usize)
        .gpu_memory(100_usize);
    let detector: Detector = builder
        .clone()
        .max_pixels(1_u64 << 20)
        .pyramid(6_u32)
        .build()?;
    assert_eq!(
        kind(&builder.weights(fixture("face.png")).build().unwrap_err()),
        "weights"
    );

    let Backend {
        device,
        device_name,
        kernels,
        precision,
        skipped,
        ..
    } = detector.backend();
    assert_eq!(
        (device, kernels, precision),
        (Device::Cpu, Kernels::Portable, Precision::F32)
    );
    assert_eq!(device_name, String::from("CPU"));
    let parts = |Skipped {
                     what, reason, fix, ..
                 }|
     -> (String, String, Option<String>) { (what, reason, fix) };
    assert_eq!(Vec::into_iter(skipped).map(parts).next(), None);

    let (path, right) = (fixture("face.png"), expected("face.png", 0));
    let image: RgbImage = faceloc::load_image(&path)?;
    assert_eq!(
        kind(&faceloc::load_image("no such file").unwrap_err()),
        "image"
    );
    let array = Array3::from_shape_vec((112, 105, 3), image.to_vec()).unwrap();
    let (own, dynamic) = (Own(image.clone()), DynamicImage::from(image.clone()));
    assert_eq!(
        (own.size_hint(), dynamic.size_hint()),
        (None, Some((105_usize, 112_usize)))
    );
    let images: [&dyn AsImage; 4] = [&image, &array, &own, &dynamic];
    let batch: Vec<Vec<Face>> = detector.batch_face_locations(&images, 0)?;
    assert_eq!(
        batch.iter().map(|faces| edges(faces)).collect::<Vec<_>>(),
        vec![right.clone(); 4]
    );
    assert_eq!(
        edges(&detector.face_locations(images[0], Search::upsample(0_u32))?),
        right
    );
    assert!(
        !detector
            .face_locations(&image, Search::min_face(80_u32).rotations(true))?
            .is_empty()
    );
    assert_eq!(
        kind(&detector.face_locations(&image, 9).unwrap_err()),
        "too large"
    );
    for order in [
        ChannelOrder::Rgb,
        ChannelOrder::Bgr,
        ChannelOrder::Rgba,
        ChannelOrder::Bgra,
        ChannelOrder::Gray,
    ] {
        assert_eq!(
            detector.face_locations(&ImageView::new(&[0; 16], 2, 2, 8, order)?, 0)?,
            []
        );
    }
    let json = serde_json::to_value(&batch[0][0]).unwrap();
    assert!(
        ["top", "right", "bottom", "left", "score"]
            .iter()
            .all(|key| json[key].is_number())
    );

    let loader: Loader = Loader::new()
        .max_pixels(1_u64 << 20)
        .ignore_orientation(true);
    let from_bytes: ImageFile =
        Loader::default().open_bytes(std::fs::read(&path).unwrap(), "name")?;
    for file in [loader.open(Path::new(&path))?, from_bytes] {
        let header: (u32, u32, Option<&str>) = (file.width(), file.height(), file.warning());
        assert_eq!(header, (105, 112, None));
        assert_eq!(file.decode()?, image);
        assert_eq!(edges(&detector.face_locations_in_file(&file, 0)?), right);
    }
    Ok(())
}

/// These take their weights and device from the environment, so the test runs itself again with those set.
#[test]
fn the_free_functions_find_dlibs_boxes() -> Result<(), Error> {
    if std::env::var_os("FACELOC_TEST_CHILD").is_none() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.args([
            "--exact",
            "released::library::the_free_functions_find_dlibs_boxes",
        ]);
        again.envs(
            faceloc()
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        assert!(
            again
                .env("FACELOC_TEST_CHILD", "1")
                .run()
                .expect(0)
                .out
                .contains("1 passed")
        );
        return Ok(());
    }
    let image = faceloc::load_image(fixture("face.png"))?;
    let faces: Vec<Face> = faceloc::face_locations(&image as &dyn AsImage, 0_u32, Model::Cnn)?;
    assert_eq!(edges(&faces), expected("face.png", 0));
    let batch: Vec<Vec<Face>> = faceloc::batch_face_locations(&[image], 0_u32, Model::Cnn)?;
    assert_eq!(batch, [faces]);
    Ok(())
}
