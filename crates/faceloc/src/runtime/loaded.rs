//! A graph on a device, once its kernels have passed their self-test.

use std::sync::{Arc, Weak};

use faceloc_cpu::CpuProgram;
use faceloc_tensor::{
    BackendError, DeviceJob, Graph, Image, Jpeg, KernelChoice, OpenDevice, Program, RunOptions,
    Searched, Treatment,
};

use super::candidate::TierOnDevice;
use super::device_tests::{Ability, DeviceTests, Subject};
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
    tests: DeviceTests,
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
            tests: DeviceTests::new(graph),
            _device: device.clone(),
        })
    }

    /// Runs images where they are, if the device can do all that is asked. Otherwise the result is
    /// `None`.
    pub fn run_in_place(
        &self,
        jobs: &[DeviceJob<'_>],
        options: RunOptions<'_>,
    ) -> Result<Option<Vec<Searched>>, BackendError> {
        let Some(subject) = self.subject() else {
            return Ok(None);
        };
        let mut trusted = Vec::with_capacity(jobs.len());
        for &DeviceJob {
            image,
            mut treatment,
        } in jobs
        {
            treatment.keeps_image &= matches!(image, Image::Host(_));
            let Some(treatment) = self.trusted_part(subject, treatment)? else {
                return Ok(None);
            };
            trusted.push(DeviceJob { image, treatment });
        }
        subject.input.run_in_place(&trusted, options)
    }

    /// Runs a JPEG that has not been decoded yet, if the device has a faster way for that than to
    /// take its pixels. Otherwise the result is `None`.
    pub fn run_file(
        &self,
        file: &ImageFile,
        decoder: Option<Decoder>,
        treatment: Treatment<'_>,
        options: RunOptions<'_>,
    ) -> Result<Option<Searched>, BackendError> {
        let Some(subject) = self.subject() else {
            return Ok(None);
        };
        let Some(input) = subject.input.jpeg_input() else {
            return Ok(None);
        };
        let Some(whole) = file.as_whole_jpeg() else {
            return Ok(None);
        };
        let Some(treatment) = self.trusted_part(subject, treatment)? else {
            return Ok(None);
        };
        let jpeg = Jpeg {
            bytes: whole.bytes,
            size: whole.size,
            orientation: whole.orientation,
        };
        let suits_device = decoder.is_none() && jpeg.size.area() >= LEAST_JPEG_AREA;
        if suits_device && self.tests.passes(subject, Ability::DecodingJpegs)? {
            if let Some(searched) = input.run_coded(jpeg, treatment, options)? {
                return Ok(Some(searched));
            }
            let path = file.path().display();
            log::debug!("{path}: the GPU leaves this JPEG to be decoded on the CPU");
        }
        let decode = |pixels: &mut [u8]| file.decode_jpeg_into(pixels).is_ok();
        input.run_decoded_by(jpeg, &decode, treatment, options)
    }

    /// Whether the device has any way to take a JPEG that has not been decoded.
    pub fn takes_jpegs(&self) -> bool {
        let input = self.program.device_input();
        input.is_some_and(|input| input.jpeg_input().is_some())
    }

    fn subject(&self) -> Option<Subject<'_>> {
        Some(Subject {
            candidate: &self.candidate,
            program: &*self.program,
            input: self.program.device_input()?,
        })
    }

    /// A treatment that keeps the image only if the device does that rightly. It is `None` if the
    /// device cannot be trusted with the cut.
    fn trusted_part<'a>(
        &self,
        subject: Subject<'_>,
        mut treatment: Treatment<'a>,
    ) -> Result<Option<Treatment<'a>>, BackendError> {
        if let Some(cut) = treatment.cut
            && !self.tests.passes(subject, Ability::to_make(cut))?
        {
            return Ok(None);
        }
        if treatment.keeps_image {
            treatment.keeps_image = self.tests.passes(subject, Ability::KeepingImages)?;
        }
        Ok(Some(treatment))
    }
}
