//! A graph on a card, once its kernels have passed their self-test.

use std::sync::OnceLock;

use faceloc_cpu::CpuProgram;
use faceloc_cuda::{Gpu, GpuProgram, JpegDecoder, Options};
use faceloc_tensor::{BackendError, Cells, Graph, Plan, Runtime};

use super::choice::GpuOption;
use super::{Request, self_test};
use crate::error::with_fix;
use crate::{Decoder, ImageFile};

pub struct Trusted {
    /// `None` once it has turned out to be missing.
    nvjpeg: OnceLock<Option<JpegDecoder>>,
    pub program: GpuProgram,
    gpu: Gpu,
    pub option: GpuOption,
}

/// The cards that have been opened in one search for a tier. Starting a context for each would take a second each time.
#[derive(Clone, Default)]
pub struct OpenCards(Vec<(usize, Gpu)>);

impl OpenCards {
    pub fn of(trusted: &Trusted) -> Self {
        Self(vec![(trusted.option.card.ordinal, trusted.gpu.clone())])
    }

    /// Loads a graph on a tier, and tests it against the same graph on the `cpu`.
    pub fn try_tier(
        &mut self,
        option: &GpuOption,
        graph: &Graph,
        request: Request,
        cpu: &CpuProgram,
    ) -> Result<Trusted, BackendError> {
        faceloc_cuda::check(&option.choice, graph)?;
        let gpu = match self.0.iter().find(|(ordinal, _)| *ordinal == option.card.ordinal) {
            Some((_, gpu)) => gpu.clone(),
            None => {
                let gpu = Gpu::open(&option.card, Options { memory: request.gpu_memory, threads: request.threads })?;
                self.0.push((option.card.ordinal, gpu.clone()));
                gpu
            }
        };
        let program = gpu.on_tier(&option.choice).load(graph)?;
        self_test::check(graph, &program, cpu, option.choice.half)?;
        Ok(Trusted { nvjpeg: OnceLock::new(), program, gpu, option: option.clone() })
    }
}

impl Trusted {
    /// Decodes a JPEG where the card can read it, and runs it. A file that cannot be decoded that way gives `None`.
    pub fn run_file(
        &self,
        file: &ImageFile,
        decoder: Decoder,
        plan: &Plan,
        threshold: f32,
    ) -> Result<Option<Cells>, BackendError> {
        let Some((bytes, stored, orientation)) = file.as_whole_jpeg() else { return Ok(None) };
        if let Some(nvjpeg) = self.nvjpeg(decoder) {
            match nvjpeg.decode(bytes, stored) {
                Ok(image) => return self.program.run_decoded(image.decoded(orientation), plan, threshold).map(Some),
                Err(refusal) => log::debug!("{refusal}"),
            }
        }
        let Ok(mut image) = self.gpu.pinned_image(stored) else { return Ok(None) };
        if file.decode_jpeg_into(image.cleared()).is_err() {
            return Ok(None);
        }
        self.program.run_decoded(image.decoded(orientation), plan, threshold).map(Some)
    }

    fn nvjpeg(&self, decoder: Decoder) -> Option<&JpegDecoder> {
        if decoder != Decoder::Nvjpeg {
            return None;
        }
        let warn = |error: &BackendError| log::warn!("decoding on the CPU: {}", with_fix(error));
        self.nvjpeg.get_or_init(|| self.gpu.jpeg_decoder().inspect_err(warn).ok()).as_ref()
    }
}
