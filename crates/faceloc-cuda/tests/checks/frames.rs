//! The checks of frames in any format and in either memory, of kept images, and of replays.

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::sys;
use faceloc_cuda::{CardFrame, CardPlane, CudaStream, ForeignFrame, GpuProgram};
use faceloc_tensor::testing::{self, Case, FACE, FORMATS};
use faceloc_tensor::{
    DeviceImage, DeviceInput, DeviceJob, Image, Job, PixelFormat, Pixels, Plan, Program, Pyramid,
    RunOptions, Searched, Size, Treatment, Window,
};

use super::subject::{Subject, listed};

const ALL: RunOptions<'_> = RunOptions::above(f32::MIN);

/// Copies bytes to the first card, as a host program would, and returns their address. They are
/// never freed.
fn on_card(bytes: &[u8]) -> u64 {
    let mut context = std::ptr::null_mut();
    let mut address = 0;
    // SAFETY: a program has been loaded, so the driver has been started.
    unsafe {
        sys::cuDevicePrimaryCtxRetain(&mut context, 0)
            .result()
            .unwrap();
        sys::cuCtxPushCurrent_v2(context).result().unwrap();
        sys::cuMemAlloc_v2(&mut address, bytes.len())
            .result()
            .unwrap();
        let source = bytes.as_ptr().cast::<c_void>();
        let copied = sys::cuMemcpyHtoDAsync_v2(address, source, bytes.len(), std::ptr::null_mut());
        copied.result().unwrap();
        sys::cuCtxPopCurrent_v2(&mut context).result().unwrap();
    }
    address
}

/// Noise in a format, whose rows have gaps between them.
pub struct Noise {
    bytes: Vec<u8>,
    size: Size,
    stride: usize,
    format: PixelFormat,
    is_bottom_up: bool,
}

impl Noise {
    pub fn new(size: Size, format: PixelFormat, is_bottom_up: bool) -> Self {
        let stride = format.plane_size(0, size).width + 5;
        let mut bytes = vec![0; 3 * stride * (size.height + 1)];
        fastrand::Rng::with_seed(size.area() as u64).fill(&mut bytes);
        Self {
            bytes,
            size,
            stride,
            format,
            is_bottom_up,
        }
    }

    pub fn pixels(&self) -> Pixels<'_> {
        let pixels = Pixels::new(&self.bytes, self.size, self.stride, self.format);
        pixels.unwrap().bottom_up(self.is_bottom_up)
    }

    fn on_card(&self) -> Arc<dyn DeviceImage> {
        let first = on_card(&self.bytes);
        let mut planes = [CardPlane::default(); 3];
        for (plane, start) in planes
            .iter_mut()
            .zip(self.format.consecutive_planes(self.size, self.stride))
        {
            plane.address = first + start.offset as u64;
            plane.stride = start.stride;
        }
        let frame = CardFrame {
            format: self.format,
            size: self.size,
            planes,
            is_bottom_up: self.is_bottom_up,
        };
        Arc::new(ForeignFrame::new(frame, CudaStream::DEFAULT).unwrap())
    }
}

fn rgb(pixels: Pixels<'_>) -> Vec<u8> {
    let Size { width, height } = pixels.size();
    let places = ndarray::indices((height, width)).into_iter();
    places.flat_map(|(y, x)| pixels.pixel(x, y)).collect()
}

fn run(program: &GpuProgram, image: Image<'_>, plan: &Plan) -> Option<Searched> {
    let treatment = Treatment {
        keeps_image: true,
        ..Treatment::plain(plan)
    };
    program
        .run_in_place(&[DeviceJob { image, treatment }], ALL)
        .unwrap()?
        .pop()
}

/// The windows start at odd and at even places.
fn assert_has_pixels(image: &dyn DeviceImage, expected: Pixels<'_>) {
    let Size { width, height } = expected.size();
    let windows = [0, 1, 2].map(|skipped| Window {
        columns: skipped.min(width - 1)..width,
        rows: skipped.min(height - 1)..height - usize::from(height > 4),
    });
    let mut visited = 0;
    let mut visit = |number: usize, pixels: Pixels<'_>| {
        assert!(
            rgb(pixels) == rgb(expected.window(&windows[number])),
            "{image:?}"
        );
        visited += 1;
    };
    image.read(&windows, &mut visit).unwrap();
    assert_eq!(visited, windows.len());
}

impl Subject {
    pub fn reads_frames_of_each_format(self, sizes: &[(usize, usize)]) {
        let program = self.showing_each_pixel(None);
        for (&(width, height), format) in sizes.iter().flat_map(|size| FORMATS.map(|it| (size, it)))
        {
            let size = Size::new(width, height);
            let plan = &Plan::new(size, 0, Pyramid::default());
            for noise in [false, true].map(|is_bottom_up| Noise::new(size, format, is_bottom_up)) {
                let converted = rgb(noise.pixels());
                let pixels = Pixels::rgb(&converted, size).unwrap();
                let expected = listed(&program.run(&[Job { pixels, plan }], ALL).unwrap()[0]);
                let from_host = run(&program, Image::Host(noise.pixels()), plan).unwrap();
                assert!(
                    !expected.is_empty() && listed(&from_host.cells) == expected,
                    "{format:?}"
                );

                for image in [noise.on_card(), from_host.kept.unwrap()] {
                    let in_place = run(&program, Image::Device(&image), plan).unwrap();
                    assert!(listed(&in_place.cells) == expected, "{image:?}");
                    assert_has_pixels(&*image, pixels);
                }
            }
        }
    }

    pub fn keeps_images_while_there_is_room(self) {
        // A quarter of this budget holds two small images.
        let program = self.showing_each_pixel(Some(28));
        let case = Case::new(30, 20, 0);
        let Job { pixels, plan } = case.job();
        let keep = || run(&program, Image::Host(pixels), plan).unwrap().kept;
        let mut kept = vec![keep().unwrap(), keep().unwrap()];
        assert!(keep().is_none());
        kept.pop();
        assert!(keep().is_some());

        let image = &kept[0];
        assert!(run(&self.showing_each_pixel(None), Image::Device(image), plan).is_none());
        assert_has_pixels(&**image, pixels);
        drop(program);
        assert!(
            image
                .read(&[Window::whole(image.size())], &mut |_, _| {})
                .is_err()
        );
    }

    /// Other pixels, another size and another network all come between the replays.
    pub fn replays_searches(self, size: Size) {
        let gpu = super::subject::gpu(None);
        let Size { width, height } = size;
        let searches = [
            (
                testing::separable_graph(64, 1),
                Case::quartered(width, height, 0),
            ),
            (
                testing::network(&FACE, 1),
                Case::new(width / 4, height / 2 + 1, 0),
            ),
        ];
        let programs = searches
            .each_ref()
            .map(|(graph, _)| self.load(&gpu, graph).unwrap());
        let mut first_runs = Vec::new();
        for round in 0..6 {
            for (number, (program, (_, case))) in programs.iter().zip(&searches).enumerate() {
                let mut job = case.job();
                let other = Noise::new(job.pixels.size(), FORMATS[5], false);
                if round % 2 == 1 {
                    job.pixels = other.pixels();
                }
                let cells = listed(&program.run(&[job], ALL).unwrap()[0]);
                if round < 2 {
                    assert!(!first_runs.contains(&cells));
                    first_runs.push(cells);
                } else {
                    assert!(cells == first_runs[round % 2 * 2 + number], "round {round}");
                }
            }
        }
        testing::assert_agree(
            &[("after replays", &programs[0], self.tolerance())],
            &searches[0].0,
            &[Case::quartered(33, 9, 0)],
        );
    }
}
