//! The checks of decoding JPEGs. The judge is the CPU's decoder, whose pixels have to give the very
//! same scores.

use faceloc_cuda::{GpuProgram, Tier};
use faceloc_tensor::testing::{self, FACE};
use faceloc_tensor::{
    Job, Jpeg, JpegInput, Pixels, Plan, Program, Pyramid, RunOptions, Searched, Size, Treatment,
};
use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::notes;
use super::orientation::turned;
use super::subject::{Subject, listed};

type Options<'a> = &'a dyn Fn(&mut Encoder<&mut Vec<u8>>);

/// A JPEG with waves, hard edges between full colours, and patches of noise and of none.
fn picture(size: Size, color: ColorType, quality: u8, options: Options<'_>) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(size.area() as u64);
    let mut bytes = Vec::new();
    let channels = match color {
        ColorType::Luma => 1,
        ColorType::Cmyk => 4,
        _ => 3,
    };
    for (y, x, channel) in ndarray::indices((size.height, size.width, channels)) {
        bytes.push(match (x / 13 + y / 11 * 2) % 5 {
            0 => random.u8(..),
            1 => 255 * ((x / 3 + y / 5 + channel) % 2) as u8,
            2 => 90,
            _ => (128.0 + 120.0 * ((x * (channel + 1) + 2 * y) as f32 / 17.0).sin()) as u8,
        });
    }
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, quality);
    options(&mut encoder);
    encoder
        .encode(&bytes, size.width as u16, size.height as u16, color)
        .unwrap();
    file
}

/// Decodes a file on the CPU, or gives `None` if it is not sound.
fn cpu_pixels(file: &[u8]) -> Option<(Size, Vec<u8>)> {
    let options = DecoderOptions::default()
        .set_strict_mode(false)
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
    decoder.decode_headers().ok()?;
    decoder.set_options(options.set_strict_mode(true));
    let (width, height) = decoder.dimensions()?;
    Some((Size::new(width, height), decoder.decode().ok()?))
}

/// Whether the card takes the file, which was made at this stored size. If it does, it has to agree
/// with the CPU.
fn is_taken(program: &GpuProgram, file: &[u8], size: Size, orientation: u8) -> bool {
    let upright = if orientation < 5 {
        size
    } else {
        Size::new(size.height, size.width)
    };
    let plan = Plan::new(upright, 0, Pyramid::default());
    let jpeg = Jpeg {
        bytes: file,
        size,
        orientation,
    };
    let Some(Searched { cells, .. }) = program
        .run_coded(jpeg, Treatment::plain(&plan), RunOptions::above(f32::MIN))
        .unwrap()
    else {
        return false;
    };
    let (size, stored) =
        cpu_pixels(file).expect("the card has taken a file that the CPU finds damaged");
    let (size, bytes) = turned(&stored, size, orientation);
    let expected = program
        .run(
            &[Job {
                pixels: Pixels::rgb(&bytes, size).unwrap(),
                plan: &plan,
            }],
            RunOptions::above(f32::MIN),
        )
        .unwrap();
    assert!(
        !cells.is_empty() && listed(&cells) == listed(&expected[0]),
        "{size:?} has other pixels on the card"
    );
    true
}

fn assert_taken_at_each_quality(
    program: &GpuProgram,
    size: Size,
    color: ColorType,
    sampling: SamplingFactor,
) {
    for (quality, interval) in [(10, 0), (75, 0), (100, 0), (90, 1), (95, 19)] {
        let file = picture(size, color, quality, &|encoder| {
            encoder.set_sampling_factor(sampling);
            encoder.set_restart_interval(interval);
        });
        assert!(
            is_taken(program, &file, size, 1),
            "{size:?} {color:?} {sampling:?} {quality} {interval}"
        );
    }
}

/// Each `number` gives another size and orientation, and every third file lacks some of its codes.
fn assert_taken_unless_cut_short(program: &GpuProgram, number: usize) {
    let size = Size::new(30 + 5 * number, 70 - 3 * number);
    let is_whole = !number.is_multiple_of(3);
    let mut file = picture(size, ColorType::Rgb, 80, &|_| {});
    if !is_whole {
        file.drain(file.len() - 60..file.len() - 2);
    }
    let orientation = 1 + number as u8 % 8;
    assert_eq!(
        is_taken(program, &file, size, orientation),
        is_whole,
        "{number}"
    );
}

impl Subject {
    /// A program that shows each pixel. In f32 it has a cell for each.
    pub fn showing_each_pixel(self, megabytes: Option<usize>) -> GpuProgram {
        let shapes: &[_] = if self.tier == Tier::Sm30 {
            &[(1, 1, 1, 0)]
        } else {
            &FACE
        };
        self.open(&testing::network(shapes, 1), megabytes).unwrap()
    }

    pub fn decodes_each_kind_of_jpeg(self, sizes: &[(usize, usize)]) {
        use SamplingFactor::{F_1_1, F_1_2, F_2_1, F_2_2};
        let program = self.showing_each_pixel(None);
        let samplings = [F_1_1, F_2_1, F_1_2, F_2_2].map(|sampling| (ColorType::Rgb, sampling));
        for &(width, height) in sizes {
            for (color, sampling) in samplings.into_iter().chain([(ColorType::Luma, F_1_1)]) {
                assert_taken_at_each_quality(&program, Size::new(width, height), color, sampling);
            }
        }
    }

    /// Each caller of a batch gets its own cells or refusal. An image of the `large` size takes
    /// bands in `megabytes`.
    pub fn decodes_jpegs_together(self, large: Size, megabytes: usize) {
        let program = &self.showing_each_pixel(None);
        std::thread::scope(|scope| {
            for number in 0..16 {
                scope.spawn(move || assert_taken_unless_cut_short(program, number));
            }
        });

        let program = self.showing_each_pixel(Some(megabytes));
        let file = picture(large, ColorType::Rgb, 80, &|_| {});
        let (is_taken, notes) = notes::during(|| is_taken(&program, &file, large, 6));
        assert!(is_taken && notes[0].contains("bands"), "{notes:?}");
    }

    pub fn refuses_unusual_jpegs(self) {
        let program = self.showing_each_pixel(None);
        let size = Size::new(40, 24);
        let plain = picture(size, ColorType::Rgb, 80, &|_| {});
        let as_rgb = |encoder: &mut Encoder<&mut Vec<u8>>| {
            encoder
                .add_app_segment(14, b"Adobe\0\x64\0\0\0\0\0".to_vec())
                .unwrap();
        };
        let unusual = [
            picture(size, ColorType::Rgb, 80, &|encoder| {
                encoder.set_progressive(true)
            }),
            picture(size, ColorType::Rgb, 80, &|encoder| {
                encoder.set_sampling_factor(SamplingFactor::F_4_1)
            }),
            picture(size, ColorType::Rgb, 80, &as_rgb),
            picture(size, ColorType::Cmyk, 80, &|_| {}),
            picture(Size::new(41, 24), ColorType::Rgb, 80, &|_| {}),
            [
                &plain[..plain.len() - 2],
                &vec![0; 1 << 20],
                &plain[plain.len() - 2..],
            ]
            .concat(),
        ];
        assert!(is_taken(&program, &plain, size, 1));
        for (number, file) in unusual.iter().enumerate() {
            assert!(!is_taken(&program, file, size, 1), "{number}");
        }
        for len in 0..plain.len() {
            assert!(!is_taken(&program, &plain[..len], size, 1), "{len}");
        }
    }

    /// Most changed bytes break the codes or the tables. The others have to give the same wrong
    /// pixels as on the CPU.
    pub fn refuses_what_the_cpu_finds_damaged(self, files: u64) {
        let program = self.showing_each_pixel(None);
        let size = Size::new(72, 40);
        let mut taken = 0;
        for seed in 0..files {
            let mut random = fastrand::Rng::with_seed(seed);
            let quality = random.u8(5..=100);
            let interval = random.u16(0..3);
            let mut file = picture(size, ColorType::Rgb, quality, &|encoder| {
                encoder.set_restart_interval(interval)
            });
            let at = random.usize(..file.len());
            file[at] ^= if random.bool() {
                1 << random.u8(..8)
            } else {
                random.u8(1..)
            };
            // The header is the caller's to refuse, and it does so first.
            if JpegDecoder::new(ZCursor::new(&file))
                .decode_headers()
                .is_ok()
            {
                taken += u64::from(is_taken(&program, &file, size, 1));
            }
        }
        assert!((files / 10..files * 9 / 10).contains(&taken), "{taken}");
    }
}
