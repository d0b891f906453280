//! A graph on a card, once its kernels have passed their self-test.

use std::sync::OnceLock;

use faceloc_cpu::CpuProgram;
use faceloc_cuda::{Gpu, GpuProgram, JpegDecoder, Options};
use faceloc_tensor::{BackendError, Cells, Graph, Plan, Runtime};

use super::choice::GpuOption;
use super::{Request, self_test};
use crate::error::with_fix;
use crate::once::Once;
use crate::{Decoder, ImageFile};

/// A core decodes a smaller JPEG in less time than the card's launches take.
const LEAST_JPEG_AREA: usize = 128 * 128;

pub struct Trusted {
    /// Whether the kernels that decode JPEGs have passed their own self-test, which the first such file starts.
    decodes_jpegs: Once<bool>,
    /// The search of that test's image.
    jpeg_plan: Option<Plan>,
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
        let gpu = match self
            .0
            .iter()
            .find(|(ordinal, _)| *ordinal == option.card.ordinal)
        {
            Some((_, gpu)) => gpu.clone(),
            None => {
                let gpu = Gpu::open(
                    &option.card,
                    Options {
                        memory: request.gpu_memory,
                        threads: request.threads,
                    },
                )?;
                self.0.push((option.card.ordinal, gpu.clone()));
                gpu
            }
        };
        let program = gpu.on_tier(&option.choice).load(graph)?;
        self_test::check(graph, &program, cpu, option.choice.half)?;
        let decodes_jpegs = Once::new();
        let jpeg_plan = self_test::jpeg_plan(graph);
        Ok(Trusted {
            decodes_jpegs,
            jpeg_plan,
            nvjpeg: OnceLock::new(),
            program,
            gpu,
            option: option.clone(),
        })
    }
}

impl Trusted {
    /// Decodes a JPEG where the card can read it, and runs it. A file that cannot be decoded that way gives `None`.
    pub fn run_file(
        &self,
        file: &ImageFile,
        decoder: Option<Decoder>,
        plan: &Plan,
        threshold: f32,
    ) -> Result<Option<Cells>, BackendError> {
        let Some(faceloc_formats::WholeJpeg {
            bytes,
            size: stored,
            orientation,
        }) = file.as_whole_jpeg()
        else {
            return Ok(None);
        };
        if decoder.is_none() && stored.area() >= LEAST_JPEG_AREA && self.decodes_jpegs()? {
            if let Some(cells) = self.program.run_jpeg(bytes, orientation, plan, threshold)? {
                return Ok(Some(cells));
            }
            log::debug!(
                "{}: the GPU leaves this JPEG to be decoded on the CPU",
                file.path().display()
            );
        }
        if let Some(nvjpeg) = self.nvjpeg(decoder) {
            match nvjpeg.decode(bytes, stored) {
                Ok(image) => {
                    return self
                        .program
                        .run_decoded(image.decoded(orientation), plan, threshold)
                        .map(Some);
                }
                Err(refusal) => log::debug!("{refusal}"),
            }
        }
        let Ok(mut image) = self.gpu.pinned_image(stored) else {
            return Ok(None);
        };
        if file.decode_jpeg_into(image.cleared()).is_err() {
            return Ok(None);
        }
        self.program
            .run_decoded(image.decoded(orientation), plan, threshold)
            .map(Some)
    }

    fn decodes_jpegs(&self) -> Result<bool, BackendError> {
        let Some(plan) = &self.jpeg_plan else {
            return Ok(false);
        };
        let test = || {
            let passes = self_test::decodes_jpeg(&self.program, plan)?;
            if !passes {
                warn(&self_test::failure("a JPEG has other pixels on the GPU"));
            }
            Ok(passes)
        };
        self.decodes_jpegs.get_or_make(test).copied()
    }

    fn nvjpeg(&self, decoder: Option<Decoder>) -> Option<&JpegDecoder> {
        if decoder != Some(Decoder::Nvjpeg) {
            return None;
        }
        self.nvjpeg
            .get_or_init(|| self.gpu.jpeg_decoder().inspect_err(warn).ok())
            .as_ref()
    }
}

fn warn(error: &BackendError) {
    log::warn!("decoding on the CPU: {}", with_fix(error));
}
