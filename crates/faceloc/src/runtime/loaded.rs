//! A graph on a device, once its kernels have passed their self-test.

use std::sync::{Arc, Weak};

use faceloc_cpu::CpuProgram;
use faceloc_tensor::{
    BackendError, Cells, Graph, Jpeg, JpegInput, KernelChoice, OpenDevice, Plan, Program,
    RunOptions,
};
use once_cell::sync::OnceCell;

use super::candidate::TierOnDevice;
use super::list::Decoder;
use super::self_test;
use crate::files::ImageFile;

/// A core decodes a smaller JPEG in less time than a card's launches take.
const LEAST_JPEG_AREA: usize = 128 * 128;

/// A device that is open.
pub struct Opened {
    device: Box<dyn OpenDevice>,
    /// Fields are dropped in order, so this goes only after the device has been freed.
    alive: Arc<()>,
}

impl Opened {
    pub fn new(device: Box<dyn OpenDevice>) -> Self {
        Self {
            device,
            alive: Arc::default(),
        }
    }

    /// A handle that has no owner left once the device has been freed.
    pub fn until_freed(&self) -> Weak<()> {
        Arc::downgrade(&self.alive)
    }
}

pub struct Loaded {
    pub program: Arc<dyn Program>,
    pub candidate: TierOnDevice,
    /// Whether the kernels that decode JPEGs have passed their own self-test, which the first such
    /// file starts.
    decodes_jpegs: OnceCell<bool>,
    /// How that test's image is searched.
    jpeg_test_plan: Option<Plan>,
    /// This is the last field, so that the program is freed before its device.
    _device: Arc<Opened>,
}

impl Loaded {
    /// Loads a graph on a candidate's open device, and tests it against the `reference`, which is
    /// the same graph on the CPU.
    pub fn new(
        candidate: &TierOnDevice,
        device: &Arc<Opened>,
        graph: &Graph,
        reference: &Arc<CpuProgram>,
    ) -> Result<Self, BackendError> {
        let program: Arc<dyn Program> = if candidate.is_reference() {
            reference.clone()
        } else {
            let program = device
                .device
                .load(&candidate.tier, graph, KernelChoice::Fastest)?;
            self_test::check(candidate, graph, &*program, reference)?;
            program.into()
        };
        Ok(Self {
            program,
            candidate: candidate.clone(),
            decodes_jpegs: OnceCell::new(),
            jpeg_test_plan: self_test::jpeg_plan(graph),
            _device: device.clone(),
        })
    }

    /// Runs a JPEG that has not been decoded yet, if the device has a faster way for that than to
    /// take its pixels. Otherwise the result is `None`.
    pub fn run_file(
        &self,
        file: &ImageFile,
        decoder: Option<Decoder>,
        plan: &Plan,
        options: RunOptions<'_>,
    ) -> Result<Option<Cells>, BackendError> {
        let Some(input) = self.program.jpeg_input() else {
            return Ok(None);
        };
        let Some(whole) = file.as_whole_jpeg() else {
            return Ok(None);
        };
        let jpeg = Jpeg {
            bytes: whole.bytes,
            size: whole.size,
            orientation: whole.orientation,
        };
        if decoder.is_none() && jpeg.size.area() >= LEAST_JPEG_AREA && self.decodes_jpegs(input)? {
            if let Some(cells) = input.run_coded(jpeg, plan, options)? {
                return Ok(Some(cells));
            }
            let path = file.path().display();
            log::debug!("{path}: the GPU leaves this JPEG to be decoded on the CPU");
        }
        let decode = |pixels: &mut [u8]| file.decode_jpeg_into(pixels).is_ok();
        input.run_decoded_by(jpeg, &decode, plan, options)
    }

    fn decodes_jpegs(&self, input: &dyn JpegInput) -> Result<bool, BackendError> {
        let Some(plan) = &self.jpeg_test_plan else {
            return Ok(false);
        };
        let test = || {
            let passes = self_test::decodes_jpeg(&*self.program, input, plan)?;
            if !passes {
                let error =
                    self_test::failure(&self.candidate, "a JPEG has other pixels on the GPU");
                log::warn!("decoding on the CPU: {}", error.with_fix());
            }
            Ok(passes)
        };
        self.decodes_jpegs.get_or_try_init(test).copied()
    }
}
